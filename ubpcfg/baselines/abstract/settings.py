"""The size and prior of an abstract PCFG.

Rule probabilities, counts and pseudo-counts all share one layout: a row for each of the K nonterminals and a last row
for the root, which is never a child; column ``B · K + C`` for the rule A → B C and column ``K² + w`` for A → word w.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from ubpcfg.baselines.sentences import Sentences
from ubpcfg.errors import InputError

# Below this, all the gamma variates of an unused nonterminal's row could underflow together.
_MIN_CONCENTRATION = 0.1
MAX_NONTERMINALS = 256
"""A chain keeps 12 K³ bytes of counts."""


@dataclass(frozen=True)
class AbstractSettings:
    """The size of an abstract PCFG, and the Dirichlet prior on the rules of each nonterminal and of the root.

    Parameters
    ----------
    nonterminals : int
        K, not counting the root, which is never a child. At most 256.
    pair_concentration : float
        The total pseudo-count of the K² rules A → B C, which share it equally.
    word_concentration : float
        The total pseudo-count of the rules A → word.
    frequency_power : float
        Words share their pseudo-count in proportion to this power of their count in the distinct training utterances.
    """

    nonterminals: int = 64
    pair_concentration: float = 10.0
    word_concentration: float = 20.0
    frequency_power: float = 0.5

    def __post_init__(self) -> None:
        check_integer("nonterminals", self.nonterminals, 1)
        if self.nonterminals > MAX_NONTERMINALS:
            raise InputError(f"nonterminals must be at most {MAX_NONTERMINALS}, not {self.nonterminals}")
        for name in ("pair_concentration", "word_concentration"):
            if not _MIN_CONCENTRATION <= getattr(self, name) < math.inf:
                raise InputError(
                    f"{name} must be finite and at minimum {_MIN_CONCENTRATION}, not {getattr(self, name)}"
                )
        if not 0 <= self.frequency_power <= 1:
            raise InputError(f"frequency_power must be between 0 and 1, not {self.frequency_power}")

    def compute_pseudo_counts(self, train: Sentences, vocabulary: dict[str, int]) -> np.ndarray:
        """Return the pseudo-count of each column of rules."""
        word_counts = Counter(word for sentence in set(train) for word in sentence)
        weights = np.array([word_counts[word] for word in vocabulary], dtype=float) ** self.frequency_power
        pairs = np.full(self.nonterminals**2, self.pair_concentration / self.nonterminals**2)
        return np.concatenate([pairs, self.word_concentration * weights / weights.sum()])


def check_integer(name: str, value: int, minimum: int) -> None:
    if not isinstance(value, int | np.integer) or value < minimum:
        raise InputError(f"{name} must be an integer of at minimum {minimum}, not {value!r}")
