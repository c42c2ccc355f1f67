"""The learner: training pairs in, a grammar at any epoch out."""

from collections.abc import Iterable
from os import PathLike

from staged.core.pairs import MAX_ROBUST_TUPLES, MAX_TUPLES, FeatureTuple, Pair, make_pair
from staged.errors import InputError, prefix_errors
from staged.learning.grammar import Grammar
from staged.lexical.items import LexicalUnit
from staged.lexical.paper import PaperUnit
from staged.lexical.store import Store
from staged.syntax.substitution import DEFAULT_LEVEL, check_level

MAX_PAIRS = {"paper": 2_000, "robust": 50_000}
LEXICAL_UNITS = tuple(MAX_PAIRS)


def check_lexical_unit(lexical_unit: str) -> str:
    """Return `lexical_unit`, or raise `InputError` if it is unknown."""
    if lexical_unit not in LEXICAL_UNITS:
        raise InputError(f"lexical_unit must be {' or '.join(LEXICAL_UNITS)}, not {lexical_unit!r}")
    return lexical_unit


class Learner:
    """The staged model. It is deterministic: its state follows from its training pairs. One epoch is one pair.

    Parameters
    ----------
    pairs
        The first (event, description) pairs.
    substitution
        Which phrasal categories substitute for one another: "none", "one-step", "chains" or "overlap".
    lexical_unit
        "paper", or "robust", an extension for noisy and natural speech.

    Notes
    -----
    The paper can be read in several ways. Where it is silent, this is the reading:

    - Comparison: common strings are the contiguous runs that lie in no longer common run. Identifiers count towards a
      stored pair's identity.
    - A string's meaning: only training pairs are counted, repeats included, and identifiers are ignored. Ties go to
      more values, then alphabetically. Identifiers are united over the stored variants: (1) and (2) give (1, 2).
    - Mutual exclusivity: ties go to more co-occurrences, then fewer syllables, then alphabetically.
    - Rules: (1, 2) is one symbol. A start point with several end points maps to their union. Lexicon and rules follow
      from the current store alone.
    - Substitution: under "chains", categories substitute when a chain of subset or superset links joins their strings.
      "one-step" allows one link, "overlap" chains of any shared string, and "none" equal categories only.
    - Comprehension: look-up needs no phrasal category. A derived part has its rule's root category. A rule applies
      only if every identifier has a start point.
    """

    def __init__(
        self,
        pairs: Iterable[tuple[str | Iterable[FeatureTuple], str]] = (),
        substitution: str = DEFAULT_LEVEL,
        lexical_unit: str = "paper",
    ) -> None:
        if isinstance(pairs, str | PathLike):
            raise InputError("a learner takes pairs, not a file: use Learner(read_pairs(path)) or load(path)")
        self.substitution = check_level(substitution)
        self._lexical_unit = check_lexical_unit(lexical_unit)
        self._pairs: list[Pair] = []
        self._cached_unit: tuple[LexicalUnit, int] | None = None  # with the number of pairs added to it
        for pair_number, (event, description) in enumerate(pairs, start=1):
            with prefix_errors(f"pair {pair_number}"):
                self.learn(event, description)

    def __repr__(self) -> str:
        extension = ", lexical unit: robust (an extension)" if self.lexical_unit == "robust" else ""
        return f"Learner at epoch {self.epoch}, substitution: {self.substitution}{extension}"

    @property
    def lexical_unit(self) -> str:
        return self._lexical_unit

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return tuple(self._pairs)

    @property
    def epoch(self) -> int:
        return len(self._pairs)

    @property
    def store(self) -> Store:
        """All given and derived pairs of the paper's unit."""
        unit = self._advance_unit(self.epoch)
        if not isinstance(unit, PaperUnit):
            raise AttributeError("only the paper's lexical unit has a store")
        return unit.store

    def learn(self, event: str | Iterable[FeatureTuple], description: str) -> None:
        """Add one training pair. It is analysed when a grammar that includes it is first requested.

        Parameters
        ----------
        event
            Feature tuples, or text such as `red:1 circle:1`.
        description
            Syllables separated by white space.
        """
        is_paper = self.lexical_unit == "paper"
        if self.epoch >= MAX_PAIRS[self.lexical_unit]:
            hint = f"; --lexical-unit robust takes {MAX_PAIRS['robust']:,}" if is_paper else ""
            limit = f"at most {MAX_PAIRS[self.lexical_unit]:,} training pairs"
            raise InputError(f"the {self.lexical_unit} lexical unit takes {limit}{hint}")
        self._pairs.append(make_pair(event, description, MAX_TUPLES if is_paper else MAX_ROBUST_TUPLES))

    def grammar(self, epoch: int | None = None, substitution: str | None = None) -> Grammar:
        """Build the grammar at an epoch. Returning to an earlier epoch replays the pairs.

        Parameters
        ----------
        epoch
            The number of pairs learned from; by default all.
        substitution
            The level of substitution; by default the learner's.

        Returns
        -------
        Grammar
        """
        epoch = self.epoch if epoch is None else epoch
        if not 0 <= epoch <= self.epoch:
            raise InputError(f"there is no epoch {epoch}: the learner has had {self.epoch} training pairs")
        lexicon = self._advance_unit(epoch).build_lexicon()
        return Grammar(lexicon, self._pairs[:epoch], substitution or self.substitution)

    def _advance_unit(self, epoch: int) -> LexicalUnit:
        if self._cached_unit is None or self._cached_unit[1] > epoch:
            self._cached_unit = self._create_unit(), 0
        unit, added_count = self._cached_unit
        self._cached_unit = None  # an interruption must not leave a partly updated unit in the cache
        for index in range(added_count, epoch):
            with prefix_errors(f"pair {index + 1}"):
                unit.add_pair(self._pairs[index])
        self._cached_unit = unit, epoch
        return unit

    def _create_unit(self) -> LexicalUnit:
        if self.lexical_unit == "paper":
            return PaperUnit()
        from staged.lexical.robust.unit import RobustUnit  # imports NumPy and SciPy

        return RobustUnit()
