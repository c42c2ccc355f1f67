"""The read-only tables that all the chains of one problem share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ubpcfg.model.problem import Problem
from ubpcfg.sampler.core.records import SIGN
from ubpcfg.signs.limits import MAX_WORDS
from ubpcfg.signs.phrases import Phrases, find_phrases

_MAX_LOG_WORD_SCALE = 290 * np.log(10) / MAX_WORDS  # so that the longest utterance cannot overflow
_MOBILE_PSEUDO_COUNT = 0.003  # from this pseudo-count on, `resample_trees` adds and drops a sign often enough


@dataclass(frozen=True, eq=False)
class SamplerTables:
    problem: Problem

    def replace_log_base(self, log_base: np.ndarray) -> SamplerTables:
        """Return the tables for another P0. Those that do not depend on it are shared."""
        shared_tables = {name: getattr(self, name) for name in ("phrases", "word_counts", "log_scales")}
        tables = SamplerTables(self.problem.replace_log_base(log_base))
        vars(tables).update(shared_tables)
        return tables

    @cached_property
    def phrases(self) -> Phrases:
        problem = self.problem
        return find_phrases(problem.inventory, problem.forests, problem.tree_counts, self.word_counts)

    @cached_property
    def word_counts(self) -> np.ndarray:
        """By word: its uses in the trees that are sampled."""
        problem = self.problem
        words = np.concatenate(problem.inventory.encode_sentences(problem.types))
        tree_counts = np.repeat(problem.tree_counts, list(map(len, problem.types)))
        return np.bincount(words, tree_counts, len(problem.inventory.words))

    @cached_property
    def log_scales(self) -> np.ndarray:
        """By sign: the log of its `scale` in SIGN."""
        log_word_scales = np.log(2 * self.word_counts.sum() / np.maximum(self.word_counts, 1))
        return self.problem.inventory.sum_over_words(np.minimum(log_word_scales, _MAX_LOG_WORD_SCALE))

    @cached_property
    def signs(self) -> np.ndarray:
        """SIGN by sign, with no uses."""
        inventory = self.problem.inventory
        signs = np.zeros(len(inventory), SIGN)
        signs["slot_count"] = inventory.slots
        signs["scale"] = np.exp(self.log_scales)
        signs["scaled_base"] = np.exp(self.problem.log_base + self.log_scales)
        return signs

    @cached_property
    def block_move_rates(self) -> np.ndarray:
        """By sign: how much it needs moves on blocks of tokens. It falls below 1 as the sign's pseudo-count grows."""
        problem = self.problem
        concentrations = problem.concentration * problem.base_mass[problem.inventory.slots]
        log_pseudo_counts = problem.log_base + np.log(concentrations)
        return np.exp(np.minimum(np.log(_MOBILE_PSEUDO_COUNT) - log_pseudo_counts, 0)).astype(np.float32)
