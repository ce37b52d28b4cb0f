"""Print pip constraints that hold each dependency at the lowest version in pyproject.toml."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in [*project["dependencies"], *project["optional-dependencies"]["cluster"]]:
    name, lowest = requirement.partition(";")[0].split(">=")
    print(f"{name}=={lowest}")
