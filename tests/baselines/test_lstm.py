import math
from itertools import product

import numpy as np
import pytest
import torch

from ubpcfg.baselines import lstm


@pytest.fixture(autouse=True)
def small_network(monkeypatch):
    monkeypatch.setattr(lstm, "HIDDEN_SIZE", 16)
    monkeypatch.setattr(lstm, "_MAX_EPOCHS", 10)


def test_probabilities_sum_to_one_given_two_or_more_words():
    model = lstm.choose_lstm([("a",), ("a", "a"), ("a", "a", "a")] * 4)
    strings = [("a",) * length for length in range(1, 150)]
    assert np.exp(model.log_prob(strings, given_two_or_more=True)).sum() == pytest.approx(1, abs=1e-5)
    assert model.log_prob([("a", "new")]) == [-math.inf]


def test_shared_prefixes_give_the_training_loss_without_dropout(monkeypatch):
    monkeypatch.setattr(lstm, "_DROPOUT", 0.0)
    sentences = [words for length in (1, 3, 2) for words in product("ab", repeat=length)]
    model = lstm.choose_lstm(sentences[:5]).model
    losses = [
        model._network.compute_training_loss(lstm._encode_sentences([sentence], model.vocabulary)).item()
        for sentence in sentences
    ]
    assert -model.log_prob(sentences) == pytest.approx(losses, abs=1e-4)


def test_it_learns_word_order_and_follows_its_seed_alone():
    *train, new = product("abc", "klm", "xyz")
    state = torch.get_rng_state()
    log_probs = lstm.choose_lstm(train, seed=1).log_prob([new, new[::-1]])
    assert log_probs[0] > log_probs[1] + 1
    assert torch.equal(state, torch.get_rng_state())
    torch.rand(1)
    assert lstm.choose_lstm(train, seed=1).log_prob([new, new[::-1]]).tolist() == log_probs.tolist()
