"""Print pip constraints that hold each dependency at the lowest version in pyproject.toml."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in [*project["dependencies"], *project["optional-dependencies"]["cluster"]]:
    versions = requirement.partition(";")[0]
    if "<" not in versions:  # an upper bound is a requirement of its own
        name, lowest = versions.split(">=")
        print(f"{name}=={lowest}")
