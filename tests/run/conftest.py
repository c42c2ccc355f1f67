import pytest

from tests.run.runs import get_shared_run


@pytest.fixture
def run():
    return get_shared_run()
