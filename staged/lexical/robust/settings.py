"""The priors of the robust unit. `python -m benchmarks.staged_lexicons settings` compares them on simulated speech."""

from typing import NamedTuple


class Settings(NamedTuple):
    """A word is a value's main name, one of its synonyms, its associate ("moo" for a cow), or unrelated to it."""

    main_name_odds: float = 4.0
    """The prior odds that a value has a main name."""
    synonym_count: float = 0.5
    """The expected number of synonyms of a value."""
    associate_count: float = 4.0
    """The prior mean number of associates of a value, with the weight of one value; the corpus updates it."""
    synonym_rate: float = 0.4
    """The expected frequency of a synonym, relative to that of a main name."""
    rate_shape: float = 1.5
    """The shape of the gamma prior on a name's frequency; a smaller value allows more variation between names."""
    name_specificity: float = 0.5
    """The prior on a name's background share b, the share of uses that ignore the scene, is b ** -name_specificity."""
    attention_exponent: float = 1.0
    """A value in an event of n values is mentioned in proportion to n ** -attention_exponent."""
    repeat_discount: float = 0.6
    """The share of its weight that an occurrence loses if it directly repeats an earlier one in the same scene."""
    repeat_span: float = 8.0
    """The number of pairs over which that discount decays by a factor of e."""
    variant_share: float = 0.6
    """The share of synonyms that have the stem of another name of the value."""
    noun_share: float = 0.3
    """The share of non-names whose neighbours resemble those of names. It bounds the evidence from neighbours."""
    atypical_name_share: float = 0.1
    """The share of names whose neighbours are those of any word. It bounds the evidence against a name."""
    context_weight: float = 0.85
    """The exponent of the likelihood ratio from neighbours."""


DEFAULT_SETTINGS = Settings()
