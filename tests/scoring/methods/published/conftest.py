import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """As in a worker. More threads only slow these small matrices down."""
    with threadpool_limits(1):
        yield
