"""Small simulated corpora and runs, and what it means for two runs to be the same."""

from functools import cache

import numpy as np

import ubpcfg
from ubpcfg.corpus import Corpus

NOUNS = ["ball", "cup", "dog", "my cup", "big dog", "juice", "más"]
FRAMES = ["{}", "{}", "more {}", "i want {}", "{} gone", "where's {} now", "{} and {}"]
SHORT = {"chains": 2, "warmup": 7, "draws": 12, "thin": 2, "jobs": 1, "progress": False}


def simulate_corpus(size, seed):
    rng = np.random.default_rng(seed)
    lines = [rng.choice(FRAMES).format(*rng.choice(NOUNS, 2)) for _ in range(size)]
    return Corpus.from_sentences(lines, f"simulated-{seed}")


TRAIN, TEST = simulate_corpus(60, 0), simulate_corpus(20, 1)


def short_fit(train=TRAIN, test=TEST, **options):
    return ubpcfg.fit(train, test, **SHORT | options)


@cache
def get_shared_run():
    return short_fit()


def assert_same_draws(one, other):
    assert one.shape == other.shape
    assert one.posterior.equals(other.posterior)
    assert list(one.quantities) == list(other.quantities)
    np.testing.assert_array_equal(one.draw_sweeps, other.draw_sweeps)
    assert one.acceptance == other.acceptance
    for a, b in zip(one.draws(), other.draws(), strict=True):
        assert_same_draw(a, b)


def assert_same_draw(one, other):
    for a, b in zip(one, other, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)


def assert_same_run(one, other):
    assert_same_draws(one, other)
    for name in ("train", "test", "plan", "settings", "version", "verdict", "completed_sweeps", "next_check"):
        assert getattr(one, name) == getattr(other, name), name
    assert one.problem.inventory.words == other.problem.inventory.words
    for a, b in zip(one.problem.inventory.signs, other.problem.inventory.signs, strict=True):
        np.testing.assert_array_equal(a, b, strict=True)
    np.testing.assert_array_equal(one.problem.log_base, other.problem.log_base, strict=True)
    for a, b in zip(one.states, other.states, strict=True):
        assert_same_draw(a.draw, b.draw)
        assert (a.rng, a.acceptance) == (b.rng, b.acceptance)
