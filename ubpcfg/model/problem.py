"""What is fixed before sampling: the training utterances, their inventory, and the base measure over it."""

import copy
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ubpcfg.model.base import compute_log_base
from ubpcfg.model.draw import Draw
from ubpcfg.model.priors import Hyperprior, SignPrior
from ubpcfg.model.settings import CONCENTRATION_SHAPE, LOG_CONCENTRATION_SD, Settings
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.inventory import Inventory, Sentence
from ubpcfg.signs.ragged import compute_offsets, unpack_rows

CENTRE_PER_WORD_TYPE = 3.0
"""The default centre of the concentrations' prior. One category for all slots learns 5 to 10 times the vocabulary."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A model and its data. A type is a distinct utterance, and tokens are kept in the order of their types."""

    settings: Settings
    sentences: Sequence[Sentence]
    inventory: Inventory
    log_base: np.ndarray  # by sign: log P0, unless it varies by draw; see `condition_on_draw`
    sign_prior: SignPrior | None = None
    custom_hyperpriors: Mapping[str, Hyperprior] = field(default_factory=dict)

    @classmethod
    def of(cls, sentences: Sequence[Sentence], settings: Settings) -> Problem:
        """Find the candidate signs of the training utterances, and their base measure.

        Parameters
        ----------
        sentences
            The training utterances, each a tuple of words.
        settings
            The model.

        Returns
        -------
        Problem
        """
        inventory = _build_inventory(sentences, settings)
        return cls(settings, sentences, inventory, compute_log_base(inventory, sorted(set(sentences)), settings))

    @property
    def concentration(self) -> float:
        """The fixed concentration, or the centre of the prior over learned ones."""
        return self.settings.concentration or CENTRE_PER_WORD_TYPE * len(self.inventory.words)

    @property
    def hyperparameters(self) -> dict[str, float]:
        """`Settings.hyperparameters`, with a number for `concentration`."""
        return self.settings.hyperparameters | {"concentration": self.concentration}

    @property
    def hyperpriors(self) -> dict[str, Hyperprior]:
        """By site of the Pyro model: the prior of each learned concentration and discount."""
        defaults = {}
        if self.settings.learns_category_concentrations:
            rate = CONCENTRATION_SHAPE * self.concentration
            defaults["concentrations"] = Hyperprior("InverseGamma", (CONCENTRATION_SHAPE, rate))
        for name in self.settings.learned_hyperparameters:
            if name.endswith("discount"):
                defaults[name] = Hyperprior("Beta", (1.0, 1.0))
            else:
                defaults[name] = Hyperprior("LogNormal", (math.log(self.hyperparameters[name]), LOG_CONCENTRATION_SD))
        return defaults | dict(self.custom_hyperpriors)

    @property
    def site_shapes(self) -> dict[str, list[int]]:
        """The latent sites of the sign prior. If there are any, each draw has its own P0."""
        return self.sign_prior.site_shapes if self.sign_prior else {}

    @property
    def description(self) -> str:
        """The settings, and the priors that replace the model's own."""
        parts = [str(self.settings)]
        if self.sign_prior:
            parts.append(f"sign_prior={self.sign_prior.name}")
        parts += (f"{name}~{hyperprior}" for name, hyperprior in self.custom_hyperpriors.items())
        return " ".join(parts)

    def condition_on_draw(self, draw: Draw) -> Problem:
        """Return the problem with the base measure that a draw has."""
        return self.replace_log_base(draw.log_base) if len(draw.log_base) else self

    def replace_log_base(self, log_base: np.ndarray) -> Problem:
        """Return a copy with another log P0. It shares the cached tables, none of which depends on P0."""
        problem = copy.copy(self)
        vars(problem)["log_base"] = log_base.astype(float)
        return problem

    @cached_property
    def types(self) -> dict[Sentence, int]:
        """The distinct utterances in sorted order, each with its number of tokens."""
        return dict(sorted(Counter(self.sentences).items()))

    @cached_property
    def token_counts(self) -> np.ndarray:
        """By type: its number of tokens."""
        return np.array(list(self.types.values()))

    @cached_property
    def order(self) -> np.ndarray:
        """By token: its index in `sentences`."""
        return np.array(sorted(range(len(self.sentences)), key=self.sentences.__getitem__))

    @cached_property
    def starts(self) -> np.ndarray:
        """Token t has the words, and so the node indices, starts[t] to starts[t + 1] - 1."""
        return compute_offsets(np.repeat([len(words) for words in self.types], self.token_counts))

    @cached_property
    def modelled_sentences(self) -> Sequence[Sentence]:
        """The utterances that have trees of their own. In the anchored family, the tokens of a type share one."""
        return list(self.types) if self.settings.anchored else self.sentences

    @cached_property
    def tree_counts(self) -> np.ndarray:
        """By type: its number of trees."""
        counts = Counter(self.modelled_sentences)
        return np.array([counts[words] for words in self.types])

    @cached_property
    def first_token_nodes(self) -> np.ndarray:
        """The node indices of each type's first token."""
        is_first_token = np.zeros(len(self.sentences), bool)
        is_first_token[compute_offsets(self.token_counts)[:-1]] = True
        return np.flatnonzero(np.repeat(is_first_token, np.diff(self.starts)))

    @cached_property
    def whole_signs(self) -> np.ndarray:
        """By type, in the anchored family: the index of the concrete sign that has the same words."""
        sign_indices = {sign: index for index, sign in enumerate(unpack_rows(self.inventory.signs))}
        return np.array([sign_indices[words] for words in self.inventory.encode_sentences(self.types)])

    @cached_property
    def forests(self) -> Forests:
        """By type: its packed forest."""
        return self.inventory.forests(list(self.types))

    @cached_property
    def candidate_counts(self) -> np.ndarray:
        """By slot count: the number of candidate signs."""
        return np.bincount(self.inventory.slots, minlength=self.inventory.max_slots + 1)

    @property
    def base_mass(self) -> np.ndarray:
        """By slot count: the factor of `concentration`. A flat Dirichlet prior gives it to each candidate."""
        if self.settings.base == "flat" and self.settings.prior == "dirichlet":
            return np.maximum(self.candidate_counts, 1.0)
        return np.ones(len(self.candidate_counts))


def _build_inventory(sentences: Sequence[Sentence], settings: Settings) -> Inventory:
    if settings.anchored:
        return Inventory.aligned(sentences, settings.max_slots, refuse_early=False).restrict_to_anchored(sentences)
    inventory = Inventory.aligned(sentences, settings.max_slots, refuse_early=True)
    return inventory.add_single_word_signs() if settings.every_word else inventory
