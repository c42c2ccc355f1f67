"""What a user's sign prior is given: the features of the candidate signs, as tensors."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ubpcfg.errors import InputError
from ubpcfg.grammar.grammar import convert_to_sentences
from ubpcfg.model.base import assign_base_groups, compute_builtin_log_weights, normalize_log_weights
from ubpcfg.model.features import SignFeatures
from ubpcfg.model.problem import Problem
from ubpcfg.signs.inventory import Sentence

FEATURE_NAMES = (
    "word_count",
    "slot_count",
    "log_frequency",
    "log_first_word_frequency",
    "log_bigram_gain",
    "utterance_count",
)

Symbols = tuple[str | None, ...]


class Signs:
    """The candidate signs of a problem. Each of FEATURE_NAMES is an attribute: a float64 tensor by sign."""

    def __init__(self, problem: Problem) -> None:
        self._settings = problem.settings
        self._inventory = problem.inventory
        self._features = SignFeatures(problem.inventory, list(problem.types))
        self._tensors: dict[str, Tensor] = {}
        self._own_tensors: dict[str, Tensor] = {}

    def __len__(self) -> int:
        return len(self._inventory)

    def __getattr__(self, name: str) -> Tensor:
        if name not in FEATURE_NAMES:
            raise AttributeError(f"signs has no feature {name!r}; choose from {', '.join(FEATURE_NAMES)}, log_base")
        if name not in self._tensors:
            self._tensors[name] = torch.tensor(getattr(self._features, name), dtype=torch.double)
        return self._tensors[name]

    @cached_property
    def log_base(self) -> Tensor:
        """log P0 under the built-in base measure that the settings name."""
        log_weights = compute_builtin_log_weights(self, self._settings).numpy()
        return torch.tensor(normalize_log_weights(log_weights, assign_base_groups(self._inventory, self._settings)))

    @cached_property
    def text(self) -> list[str]:
        """Each sign, with `_` for a slot."""
        return [self._inventory.text(sign) for sign in range(len(self))]

    @cached_property
    def symbols(self) -> list[Symbols]:
        """Each sign's words, with None for a slot."""
        return [self._inventory.get_symbols(sign) for sign in range(len(self))]

    def get_feature(self, name: str, compute: Callable[[], Any]) -> Tensor:
        """Return a feature of the user's own, which is computed only once in a fit.

        Parameters
        ----------
        name
            Identifies the feature.
        compute
            Returns a number for each sign. It must not depend on a latent site.

        Returns
        -------
        torch.Tensor
        """
        if name not in self._own_tensors:
            values = torch.as_tensor(compute(), dtype=torch.double)
            if values.requires_grad:
                raise InputError(f"the feature {name!r} depends on a latent site, so it cannot be computed only once")
            if values.shape[:1] != (len(self),):
                raise InputError(f"the feature {name!r} has the shape {tuple(values.shape)}, not ({len(self)},)")
            self._own_tensors[name] = values
        return self._own_tensors[name]

    def count_matches(self, utterances: Sequence[Sentence | str]) -> Tensor:
        """Count, for each sign, the utterances that contain it, with one or more words in each slot.

        Parameters
        ----------
        utterances
            Strings or tuples of words, such as `Corpus.sentences`. Repeats count.

        Returns
        -------
        torch.Tensor
        """
        token_counts = Counter(convert_to_sentences(utterances))
        sentences_by_word = defaultdict(set)
        for sentence in token_counts:
            for word in sentence:
                sentences_by_word[word].add(sentence)
        counts = np.zeros(len(self))
        for sign, symbols in enumerate(self.symbols):
            sentence_sets = sorted((sentences_by_word[word] for word in symbols if word is not None), key=len)
            candidates = set.intersection(*sentence_sets)
            counts[sign] = sum(token_counts[words] for words in _select_matches(candidates, symbols))
        return torch.tensor(counts)


def _select_matches(sentences: Iterable[Sentence], symbols: Symbols) -> Iterable[Sentence]:
    runs = [tuple(run) for _, run in groupby(symbols, key=lambda symbol: symbol is None)]
    return (sentence for sentence in sentences if _contains_runs(sentence, runs))


def _contains_runs(sentence: Sentence, runs: list[Symbols]) -> bool:
    """Match each run of words as early as possible. A run of slots skips one word for each."""
    start = 0
    for run in runs:
        while run[0] is not None and start < len(sentence) and sentence[start : start + len(run)] != run:
            start += 1
        start += len(run)
    return start <= len(sentence)
