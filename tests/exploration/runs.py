"""Small runs that several test files share."""

from dataclasses import replace
from functools import cache

import ubpcfg
from ubpcfg import simulated
from ubpcfg.storage.draw_store import DrawStore, pack_draw

SERIAL_OPTIONS = {"jobs": 1, "progress": False}


@cache
def fit_without_warmup(variant="paper"):
    """Few data and no warm-up, so that the draws differ in their trees and categories."""
    train, test = simulated.corpus(age="2;4-2;8", utterances=30).hold_out(1)
    return ubpcfg.fit(train, test, variant=variant, chains=3, warmup=0, draws=12, **SERIAL_OPTIONS)


@cache
def fit_to_recovery(age="2;0-2;11", utterances=100):
    corpus = simulated.corpus(age=age, utterances=utterances)
    return ubpcfg.fit(corpus, learn=True, chains=2, warmup=400, draws=50, **SERIAL_OPTIONS)


def map_draws(run, change):
    chains = [
        [pack_draw(change(run.draw(chain, draw))) for draw in range(run.shape[1])] for chain in range(run.shape[0])
    ]
    return replace(run, store=DrawStore.create_empty(run.draw(), run.shape[0]).append_draws(chains))


def list_all_trees(run):
    """By draw and training utterance."""
    return [run.trees(*position) for position in run.positions()]
