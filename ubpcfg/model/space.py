"""The shapes of σ, Φ and π for a problem and a finite number of categories, and the grammar that their values make."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ubpcfg.errors import InputError
from ubpcfg.grammar.grammar import Grammar, convert_to_sentences
from ubpcfg.grammar.tables import Contexts, Layer, Lexicon, Tables, assign_schema_families, build_contexts
from ubpcfg.grammar.tree import format_category
from ubpcfg.model.distributions import log_simplex
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import MAX_CATEGORIES
from ubpcfg.model.sign_program import SignProgram, load_program
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.inventory import Sentence
from ubpcfg.signs.ragged import compute_offsets

PADDING = -1
_CACHED_FOREST_SETS = 2  # the training utterances, and one other set
MAX_PARAMETERS = 50_000_000  # 400 MB in float64, before gradients


def check_parameter_count(parameter_count: int, advice: str) -> None:
    """Raise `InputError`, ending in `advice`, if a Pyro model would have more than MAX_PARAMETERS parameters."""
    if parameter_count > MAX_PARAMETERS:
        raise InputError(f"{parameter_count:,} parameters are past the limit of {MAX_PARAMETERS:,}; {advice}")


class Space:
    """The shapes of the parameters. With K slot categories they are these tensors, normalised along the last axis:

        log_sigma   [K + 1, len(slot_counts)]             row 0 is the root's
        log_phi     a list of [K + 1, len(signs[n])]      one for each n in `slot_counts`
        log_pi      [contexts, K]                         column j is category j + 1; see `context_names`

    Parameters
    ----------
    problem
        The model and its data.
    categories
        K. The default is the setting `max_categories`.
    """

    def __init__(self, problem: Problem, categories: int | None = None) -> None:
        if categories is None:
            categories = problem.settings.max_categories
        if categories is None or not 1 <= categories <= MAX_CATEGORIES:
            raise InputError(
                f"the Pyro model needs a number of categories from 1 to {MAX_CATEGORIES}, not {categories}"
            )
        slots = problem.inventory.slots
        self.problem = problem
        self.categories = categories
        self.slot_counts: list[int] = np.flatnonzero(problem.candidate_counts).tolist()
        self.signs = {slot_count: np.flatnonzero(slots == slot_count) for slot_count in self.slot_counts}
        self.log_base = {slot_count: torch.tensor(problem.log_base[signs]) for slot_count, signs in self.signs.items()}

        # The rows of π whose context has 0, 1, ... siblings, unless the context is the sign.
        max_slots = problem.inventory.max_slots
        context_depth = {"all": max_slots, "last": min(max_slots, 2)}.get(problem.settings.children, 1)
        self._row_counts = [(categories + 1) * categories**sibling_count for sibling_count in range(context_depth)]
        self.contexts = max(int(slots.sum()), 1) if problem.settings.children == "sign" else sum(self._row_counts)
        check_parameter_count((self.contexts + len(slots)) * (categories + 1), "use fewer categories")

        self._phi_columns = np.argsort(np.concatenate(list(self.signs.values())))  # by sign, in the concatenated Φ
        self._forest_cache: dict[tuple[bytes, int], tuple[Forests, np.ndarray]] = {}

    @cached_property
    def sign_program(self) -> SignProgram:
        """The function of the problem's sign prior, with its argument."""
        assert self.problem.sign_prior is not None
        return load_program(self.problem.sign_prior)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is rebuilt on demand. Plain pickle could not send a function that a notebook defines."""
        return {name: value for name, value in vars(self).items() if name != "sign_program"} | {"_forest_cache": {}}

    @property
    def context_names(self) -> list[tuple[str, ...]]:
        """By row of π: the parent and the siblings in the context, or the sign and the slot's number."""
        inventory = self.problem.inventory
        if self.problem.settings.children == "sign":
            return [
                (inventory.text(sign), str(slot + 1))
                for sign, slot_count in enumerate(inventory.slots)
                for slot in range(slot_count)
            ]
        return [
            (format_category(parent), *(format_category(sibling + 1) for sibling in siblings))
            for sibling_count in range(len(self._row_counts))
            for parent, *siblings in np.ndindex(self.categories + 1, *[self.categories] * sibling_count)
        ]

    @cached_property
    def observed(self) -> Tensor:
        """The encoded training utterances that have trees of their own: in the anchored family, the distinct ones."""
        return self.encode(self.problem.modelled_sentences)

    def encode(self, sentences: Sequence[Sentence | str], width: int | None = None) -> Tensor:
        """Convert utterances to the values of `Utterances`.

        Parameters
        ----------
        sentences
            Tuples of words, or strings.
        width
            The number of columns. The default is the length of the longest utterance.

        Returns
        -------
        torch.Tensor
            A row of word indices for each utterance, padded with PADDING.
        """
        rows = self.problem.inventory.encode_sentences(convert_to_sentences(sentences))
        width = width or max(map(len, rows), default=1)
        padded_rows = [[*row, *[PADDING] * (width - len(row))] for row in rows]
        return torch.tensor(padded_rows, dtype=torch.long).view(-1, width)

    def decode(self, utterances: Tensor) -> list[Sentence]:
        """Invert `encode`. A word that the inventory lacks becomes an empty string."""
        words = self.problem.inventory.words
        rows = utterances.reshape(-1, utterances.shape[-1]).tolist()
        return [tuple(words[word] if word >= 0 else "" for word in row if word != PADDING) for row in rows]

    def get_forests(self, utterances: Tensor) -> tuple[Forests, np.ndarray]:
        """Return the forests of the distinct encoded utterances, and the index of each utterance's forest."""
        key = utterances.long().numpy().tobytes(), utterances.shape[-1]
        if key not in self._forest_cache:
            if len(self._forest_cache) == _CACHED_FOREST_SETS:
                del self._forest_cache[next(iter(self._forest_cache))]
            self._forest_cache[key] = self._build_forests(*key)
        return self._forest_cache[key]

    def _build_forests(self, content: bytes, width: int) -> tuple[Forests, np.ndarray]:
        rows = np.frombuffer(content, np.int64).reshape(-1, width)
        distinct_rows, forest_indices = np.unique(rows, axis=0, return_inverse=True)
        return self.problem.inventory.forests(self.decode(torch.tensor(distinct_rows))), forest_indices.ravel()

    def check_parameters(self, log_sigma: Tensor, log_phi: Sequence[Tensor], log_pi: Tensor) -> None:
        """Raise `InputError` unless the parameters are log probabilities of the right shapes, after any batch axes."""
        if len(log_phi) != len(self.signs):
            raise InputError(f"log_phi must be a list with a tensor for each of the slot counts {self.slot_counts}")
        parent_count = self.categories + 1
        _check_log_probabilities("log_sigma", log_sigma, (parent_count, len(self.signs)))
        _check_log_probabilities("log_pi", log_pi, (self.contexts, self.categories))
        for (slot_count, signs), values in zip(self.signs.items(), log_phi, strict=True):
            _check_log_probabilities(f"log_phi for {slot_count} slots", values, (parent_count, len(signs)))

    def compute_log_weights(self, log_sigma: Tensor, log_phi: Sequence[Tensor]) -> Tensor:
        """Return log σ · Φ by sign and category, after any batch axes."""
        blocks = [log_sigma[..., column, None].double() + values for column, values in enumerate(log_phi)]
        row_shape = torch.broadcast_shapes(*(block.shape[:-1] for block in blocks))
        return torch.cat([block.expand(*row_shape, -1) for block in blocks], -1).mT[..., self._phi_columns, :]

    def build_grammar(self, log_sigma: Tensor, log_phi: Sequence[Tensor], log_pi: Tensor) -> Grammar:
        """Return the grammar with these parameters, over all the candidates."""
        self.check_parameters(log_sigma, log_phi, log_pi)
        return self.build_grammar_from_weights(self.compute_log_weights(log_sigma, log_phi), log_pi)

    def build_grammar_from_weights(self, log_weights: Tensor, log_pi: Tensor) -> Grammar:
        """Return the grammar for a result of `compute_log_weights`, without checking the parameters."""
        log_values = log_weights.detach().numpy()
        sign_count, parent_count = log_values.shape
        log_scale = np.stack([log_values[:, 0], log_values[:, 1:].max(1)], 1)
        scale_columns = np.minimum(np.arange(parent_count), 1)
        log_divisors = np.where(log_scale == -np.inf, 0, log_scale)[:, scale_columns]
        weight = np.exp(log_values - log_divisors, order="C")
        lexicon = Lexicon(np.arange(sign_count, dtype=np.int32), weight, log_scale, 0, self.problem.log_base)

        contexts, pi_rows = self.automaton
        prob = np.zeros_like(contexts.prob)
        prob[:, 1:] = np.exp(log_pi.detach().double().numpy())[pi_rows]
        return Grammar(self.problem.inventory, np.arange(parent_count), Tables(lexicon, contexts._replace(prob=prob)))

    @cached_property
    def automaton(self) -> tuple[Contexts, np.ndarray]:
        """The states of the contexts, whose probabilities are placeholders, and the row of π for each state."""
        inventory = self.problem.inventory
        layers = []
        pi_rows = []
        for slot in range(inventory.max_slots):
            state_families, state_rows = self._list_states(slot)
            layers.append(self._build_layer(state_families))
            pi_rows.append(state_rows)
        has_sign_families = self.problem.settings.children == "sign"
        sign_families = assign_schema_families(inventory.slots) if has_sign_families else np.zeros(0)
        return build_contexts(layers, np.zeros(self.categories + 1), sign_families), np.concatenate(pi_rows)

    def _list_states(self, slot: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the family and the row of π of each state at a slot."""
        if self.problem.settings.children == "sign":
            slot_counts = self.problem.inventory.slots
            schemas = np.flatnonzero(slot_counts)
            schema_rows = compute_offsets(slot_counts)[schemas] + np.minimum(slot, slot_counts[schemas] - 1)
            return np.arange(len(schemas) + 1), np.append(0, schema_rows)
        sibling_count = min(slot, len(self._row_counts) - 1)
        families = np.repeat(np.arange(self.categories + 1), self.categories**sibling_count)
        return families, sum(self._row_counts[:sibling_count]) + np.arange(len(families))

    def _build_layer(self, families: np.ndarray) -> Layer:
        context_kind = self.problem.settings.children
        shape = (len(families), self.categories + 1)
        prefixes = np.arange(len(families)) if context_kind == "all" else families  # what the next context retains
        next_states = np.broadcast_to(prefixes[:, None], shape)
        if context_kind in ("all", "last"):
            child_offsets = np.maximum(np.arange(-1, self.categories), 0)
            next_states = next_states * self.categories + child_offsets
        is_slot_category = np.arange(self.categories + 1) > 0
        return Layer(families, np.broadcast_to(is_slot_category, shape), next_states)


def _check_log_probabilities(name: str, values: Tensor, expected_shape: tuple[int, int]) -> None:
    if values.shape[-2:] != expected_shape:
        raise InputError(f"{name} must have the shape {expected_shape}, not {tuple(values.shape)}")
    if (values.detach().logsumexp(-1).abs() > log_simplex.tolerance).any():
        raise InputError(f"{name} must hold log probabilities that sum to 1 in each row; try .log_softmax(-1)")
