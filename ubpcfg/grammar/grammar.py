"""A probabilistic grammar of signs and slots."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from html import escape
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ubpcfg.errors import InputError
from ubpcfg.grammar import chart
from ubpcfg.grammar.export import Production, generate_factored_productions
from ubpcfg.grammar.tables import OUTSIDE, Tables
from ubpcfg.grammar.tree import Tree, format_category, read_trees
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.signs.forest import Forests
from ubpcfg.signs.inventory import Inventory, Sentence
from ubpcfg.signs.limits import MAX_WORDS

if TYPE_CHECKING:
    import nltk
    import pandas as pd

_MAX_REDRAWS = 10_000  # for one utterance
_DISPLAYED_SIGN_COUNT = 6  # for each category


class Generated(NamedTuple):
    """The result of `Grammar.generate`."""

    trees: list[Tree]
    redraws: int  # the attempts that were dropped because they passed the length limit

    @property
    def sentences(self) -> list[Sentence]:
        """The words of each tree."""
        return [tree.words for tree in self.trees]


def convert_to_sentences(sentences: Sequence[Sentence | str]) -> list[Sentence]:
    """Return each utterance as a tuple of words. A string is split at its spaces."""
    if isinstance(sentences, str):
        raise InputError(f"expected a list of utterances, such as [{sentences!r}], not one string")
    return [tuple(sentence.split() if isinstance(sentence, str) else sentence) for sentence in sentences]


@dataclass(frozen=True, eq=False, repr=False)
class Grammar:
    """A grammar, as `grammar_of` builds it from a draw, or `grammar_at` from the sites of a Pyro model."""

    inventory: Inventory
    categories: np.ndarray  # by column: ROOT, and then the slot categories
    tables: Tables

    @cached_property
    def signs(self) -> np.ndarray:
        """The indices of the signs in the support."""
        return np.flatnonzero(self.tables.lexicon.entry != OUTSIDE)

    def log_prob(self, sentences: Sequence[Sentence | str], best: bool = False) -> np.ndarray:
        """Compute the log probability of each utterance.

        Parameters
        ----------
        sentences
            Tuples of words, or strings.
        best
            Whether to take the most probable parse alone, instead of the sum over all parses.

        Returns
        -------
        numpy.ndarray
            Natural logs; -inf for an utterance without a parse.
        """
        return self.score_forests(self.inventory.forests(convert_to_sentences(sentences)), best)

    def score_forests(self, forests: Forests, best: bool = False) -> np.ndarray:
        """Return `log_prob` for utterances whose forests under this inventory are already built."""
        return self.parse_forests(forests, best, np.zeros((0, 0, 2))).log_prob

    def count_inserts(self, forests: Forests) -> np.ndarray:
        """Return by utterance the filled slots in its most probable parse, or -1 without a parse."""
        signs = self.parse_forests(forests, True, np.zeros((1, MAX_WORDS, 2))).sign
        return np.count_nonzero(signs[:, 0] != EMPTY, axis=1) - 1

    @property
    def prob_one_word(self) -> float:
        """The probability that an utterance has one word."""
        signs = self.signs[np.diff(self.inventory.signs.starts)[self.signs] == 1]
        return float(np.exp(self._compute_log_weights(signs, 1)).sum())

    def parse(self, sentence: Sentence | str) -> Tree | None:
        """Find the most probable labelled tree of an utterance.

        Parameters
        ----------
        sentence
            A tuple of words, or a string.

        Returns
        -------
        Tree or None
            None if there is no parse.
        """
        trees = self._choose_trees(sentence, 1, None)
        return trees[0] if trees else None

    def sample_trees(
        self, sentence: Sentence | str, n: int, rng: np.random.Generator | int | None = None
    ) -> list[Tree]:
        """Sample independent trees from the posterior over an utterance's parses.

        Parameters
        ----------
        sentence
            A tuple of words, or a string.
        n
            The number of trees.
        rng
            A generator or a seed.

        Returns
        -------
        list of Tree
            Empty if there is no parse.
        """
        return self._choose_trees(sentence, n, np.random.default_rng(rng))

    def sample_signs(self, forests: Forests, word_count: int, tree_count: int, rng: np.random.Generator) -> np.ndarray:
        """Sample trees from one utterance's forest, as signs by tree and node in preorder, padded with EMPTY."""
        return self.parse_forests(forests, False, rng.random((tree_count, word_count, 2))).sign[0]

    def parse_forests(self, forests: Forests, best: bool, uniforms: np.ndarray) -> chart.Parses:
        """Score utterances and choose trees for them, as `ubpcfg.grammar.chart.parse_forests` describes."""
        return chart.parse_forests(self.tables, forests, best, uniforms)

    def _choose_trees(self, sentence: Sentence | str, tree_count: int, rng: np.random.Generator | None) -> list[Tree]:
        """Sample trees, or without `rng` take the most probable one."""
        (words,) = convert_to_sentences([sentence])
        shape = (tree_count, len(words), 2)
        uniforms = np.zeros(shape) if rng is None else rng.random(shape)
        parses = self.parse_forests(self.inventory.forests([words]), rng is None, uniforms)
        categories = self.categories[parses.category]
        return read_trees(self.inventory, parses.sign.ravel().tolist(), categories.ravel().tolist())

    def generate(self, n: int, rng: np.random.Generator | int | None = None, max_words: int = 30) -> Generated:
        """Generate utterances with their trees.

        Parameters
        ----------
        n
            The number of utterances.
        rng
            A generator or a seed.
        max_words
            An utterance that passes this length is generated again, since some derivations would never end.

        Returns
        -------
        Generated
        """
        rng = np.random.default_rng(rng)
        trees = []
        redraws = 0
        for _ in range(n):
            for _ in range(_MAX_REDRAWS):
                if tree := self.try_generate_tree(rng, max_words):
                    trees.append(tree)
                    break
                redraws += 1
            else:
                raise InputError(f"{_MAX_REDRAWS:,} utterances in a row were longer than max_words = {max_words}")
        return Generated(trees, redraws)

    def try_generate_tree(self, rng: np.random.Generator, max_words: int) -> Tree | None:
        """Generate one tree, or return None as soon as it is certain to have more than `max_words` words."""
        if not 1 <= max_words <= MAX_WORDS:
            raise InputError(f"max_words must be from 1 to {MAX_WORDS}, not {max_words}")
        starts = self.inventory.signs.starts
        signs = []
        categories = []
        open_slots = [ROOT]
        min_word_count = 1  # each open slot needs a word
        while open_slots:
            sign, column, child_slots = self._expand_slot(open_slots.pop(), rng)
            min_word_count += starts[sign + 1] - starts[sign] - 1
            if min_word_count > max_words:
                return None
            signs.append(sign)
            categories.append(int(self.categories[column]))
            open_slots += reversed(child_slots)
        return read_trees(self.inventory, signs, categories)[0]

    def _expand_slot(self, slot: int, rng: np.random.Generator) -> tuple[int, int, list[int]]:
        """Sample a filler, and return its sign, its column and its own slots. A slot is identified by its column."""
        contexts = self.tables.contexts
        sign = int(self.signs[sample_index(self._cumulative_weights[slot], rng)])
        state = self._get_first_state(slot, sign)
        children = []
        for _ in range(self.inventory.slots[sign]):
            children.append(sample_index(contexts.prob[state].cumsum(), rng))
            state = contexts.next[state, children[-1]]
        return sign, slot, children

    def rules(self) -> pd.DataFrame:
        """Tabulate the probability σ · Φ with which each category gives each sign.

        Returns
        -------
        pandas.DataFrame
            The columns `category`, `sign`, `slots`, `probability` and `log_probability`.
        """
        import pandas as pd

        columns, signs, log_probs = self._list_rules()
        texts = np.array([self.inventory.text(sign) for sign in self.signs], object)
        return pd.DataFrame(
            {
                "category": np.array(self._category_names, object)[columns],
                "sign": texts[np.searchsorted(self.signs, signs)],
                "slots": self.inventory.slots[signs],
                "probability": np.exp(log_probs),
                "log_probability": log_probs,
            }
        )

    def to_nltk(self) -> nltk.PCFG:
        """Convert the grammar for NLTK.

        Returns
        -------
        nltk.PCFG
            It gives utterances the same probabilities. Its nonterminals `S…` choose the categories of slots.
        """
        from ubpcfg.grammar.pcfg import PCFG

        return PCFG.from_productions(self.generate_productions())

    def generate_productions(self) -> Iterator[Production]:
        """Yield the same grammar in factored form, root first. Rules less probable than 5e-324 are left out."""
        columns, signs, log_probs = self._list_rules()
        get_symbols = cache(self.inventory.get_symbols)
        rules = (
            (column, get_symbols(sign), self._get_first_state(column, sign), prob)
            for column, sign, prob in zip(columns.tolist(), signs.tolist(), np.exp(log_probs).tolist(), strict=True)
            if prob > 0
        )
        return generate_factored_productions(rules, self.tables.contexts, self._category_names)

    def __repr__(self) -> str:
        return "\n".join([self._title, *(f"{name:>6}  {signs}" for name, signs in self._format_top_signs())])

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{name}</th><td style='text-align: left'>{escape(signs)}</td></tr>"
            for name, signs in self._format_top_signs()
        )
        return f"<table><caption>{self._title}</caption>{rows}</table>"

    @property
    def _title(self) -> str:
        return (
            f"Grammar (signs: {len(self.signs):,}, slot categories: {len(self.categories) - 1}). The likeliest signs:"
        )

    def _format_top_signs(self) -> Iterator[tuple[str, str]]:
        """Yield each category's name, and its most probable signs as text."""
        for name, log_probs in zip(self._category_names, self._compute_log_weights(self.signs).T, strict=True):
            top_indices = np.argsort(-log_probs, kind="stable")[:_DISPLAYED_SIGN_COUNT]
            texts = [
                f"{self.inventory.text(self.signs[index])} ({np.exp(log_probs[index]):.2g})"
                for index in top_indices
                if log_probs[index] > -np.inf
            ]
            yield name, ", ".join(texts)

    @property
    def _category_names(self) -> list[str]:
        return [format_category(category) for category in self.categories.tolist()]

    def _list_rules(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the column, sign and log probability of each rule, by column and then by decreasing probability."""
        log_weights = self._compute_log_weights(self.signs)
        rows, columns = np.nonzero(log_weights > -np.inf)
        log_probs = log_weights[rows, columns]
        order = np.lexsort((-log_probs, columns))
        return columns[order], self.signs[rows[order]], log_probs[order]

    def _compute_log_weights(self, signs: np.ndarray, columns: int | None = None) -> np.ndarray:
        """Return log σ · Φ by sign and column, for signs in the support and the first `columns` columns."""
        lexicon = self.tables.lexicon
        entries = lexicon.entry[signs]
        log_shares = np.where(entries < lexicon.pooled, lexicon.log_share[signs], 0)
        log_scales = lexicon.log_scale[entries] + log_shares[:, None]
        scale_columns = np.minimum(np.arange(len(self.categories))[:columns], 1)
        with np.errstate(divide="ignore"):
            return np.log(lexicon.weight[entries, :columns]) + log_scales[:, scale_columns]

    @cached_property
    def _cumulative_weights(self) -> np.ndarray:
        return np.ascontiguousarray(np.exp(self._compute_log_weights(self.signs)).cumsum(0).T)

    def _get_first_state(self, column: int, sign: int) -> int:
        families = self.tables.contexts.family
        return int(families[self.tables.lexicon.entry[sign]]) if len(families) else column


def sample_index(cumulative_weights: np.ndarray, rng: np.random.Generator) -> int:
    """Sample an index in proportion to the weights whose cumulative sums are given."""
    return int(cumulative_weights.searchsorted((1 - rng.random()) * cumulative_weights[-1]))
