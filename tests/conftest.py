import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """Real inputs and the original tools' outputs, which are not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the reference data is not at ../shared/data")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CONTACTBENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
