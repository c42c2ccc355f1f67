import pytest


@pytest.fixture(scope="session")
def write_file(tmp_path_factory):
    """Write one file into a new directory and return its path."""

    def write(content, name="sample.cha"):
        path = tmp_path_factory.mktemp("input") / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def write_directory(tmp_path):
    """Write files, given by relative path, into the test's directory and return it."""

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write
