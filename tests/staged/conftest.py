import pytest

import staged


@pytest.fixture(scope="session")
def english():
    return staged.read_language("english")


@pytest.fixture(scope="session")
def pairs(english):
    return staged.training_set(english, 65)


@pytest.fixture(scope="session")
def grammar(pairs):
    return staged.Learner(pairs).grammar()
