import pytest


@pytest.fixture(scope="session")
def read_training_sample(data):
    """Return a function that reads the training utterances of a real sample."""

    def read(name):
        return [tuple(line.split()) for line in (data / "text" / f"{name}.train.txt").read_text("utf-8").splitlines()]

    return read
