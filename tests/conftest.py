import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The directory of real transcripts, which cannot be shipped with the project."""
    directory = Path(os.environ.get("UBPCFG_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("real transcripts not found: set UBPCFG_DATA")
    return directory


@pytest.fixture(scope="session")
def cases(data):
    """The directory of reference cases, beside the transcripts."""
    return data.parent / "cases"


@pytest.fixture(scope="session")
def read_sample(data):
    """Return a function that reads a sample's training utterances, and the test utterances with only their words."""

    def read(name):
        train, test = (
            [tuple(line.split()) for line in (data / "text" / f"{name}.{part}.txt").read_text("utf-8").splitlines()]
            for part in ("train", "test")
        )
        known = {word for sentence in train for word in sentence}
        return train, [sentence for sentence in test if known.issuperset(sentence)]

    return read
