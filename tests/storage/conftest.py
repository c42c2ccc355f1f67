import pytest

from tests.run.runs import get_shared_run


@pytest.fixture(scope="session")
def run():
    return get_shared_run()


@pytest.fixture
def saved(run, tmp_path):
    run.save(tmp_path / "run.nc")
    return tmp_path / "run.nc"
