"""How numbers and the names of measures are written for readers."""

from typing import Any

import pandas as pd

LABELS = {
    "signs": "Signs",
    "categories": "Categories",
    "major_categories": "Categories with 1% of the slots",
    "inserts": "Inserts per training utterance",
    "test_inserts": "Inserts per parsed test utterance",
    "log_joint": "Log joint",
    "mlu": "Words per training utterance",
    "coverage": "Coverage",
    "perplexity": "Perplexity",
    "ceiling": "All words known",
    "repeats": "Verbatim repeats",
    "in_order": "In order",
    "reversed": "Reversed",
    "scrambled": "Scrambled",
    "prefers_order": "Real order preferred",
    "coverage_rules": "Coverage, rules",
    "coverage_candidates": "Coverage, candidates",
    "predictive_perplexity": "Predictive perplexity",
    "ngram_perplexity": "n-gram perplexity",
    "gain": "Gain in coverage",
    "ratio": "UB-PCFG ÷ abstract",
    "mlu_morphemes": "Morphemes per utterance",
    "category_gain": "Category gain",
    "order_gain": "Order gain",
    "beyond_input_gain": "Category gain beyond the input",
    "overlap": "Overlap",
    "overlap_difference": "Overlap less the caregiver's",
}
SHARES = {"coverage", "ceiling", "repeats", "in_order", "reversed", "scrambled", "prefers_order", "gain", "scores"}
SHARES |= {"coverage_rules", "coverage_candidates", "share", "rate", "overlap"}
SHARES |= {"shared_fillers", "child_first", "child_first_chance", "echo", "echo_chance"}
_FORMATS = dict.fromkeys(SHARES, ".1%") | {
    "r_hat": ".3f",
    "max_r_hat": ".3f",
    "min_ess": ",.0f",
    "signs": ",.0f",
    "ess_bulk": ",.0f",
    "ess_tail": ",.0f",
}
_FORMATS |= dict.fromkeys(["categories", "major_categories", "log_prob", "difference", "se"], ",.1f")
_FORMATS |= dict.fromkeys(["perplexity", "predictive_perplexity", "ngram_perplexity", "log_joint"], ",.1f")
_FORMATS |= dict.fromkeys(["inserts", "test_inserts", "mlu", "ratio", "informedness"], ".2f")
_FORMATS |= dict.fromkeys(["category_gain", "order_gain", "input_weight", "frequency_correlation"], "z.2f")
_FORMATS |= {"age_months": ".1f", "f1": "z.3f"}
_HEADINGS = {"max_r_hat": "Largest R-hat", "min_ess": "Smallest ESS", "r_hat": "R-hat", "se": "SE", "sd": "SD"}
_HEADINGS |= {"not_converged": "Quantities that fail", "mlu": "MLU"}
_HEADINGS |= {"ess_bulk": "Bulk ESS", "ess_tail": "Tail ESS", "mcse": "MCSE", "log_prob": "Log probability"}

DAGGER = "†"
UNCONVERGED = f"{DAGGER} NOT CONVERGED: the chains disagree, or are too short."


def format_number(value: Any, measure: str = "") -> str:
    """A cell's text. A value that does not exist is a dash."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return "-"
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    whole = pd.api.types.is_integer(value) or abs(value) >= 1000
    return format(value, _FORMATS.get(measure, ",.0f" if whole else ".3g"))


def format_interval(low: float, high: float, measure: str = "") -> str:
    return "-" if not low < high else f"{format_number(low, measure).rstrip('%')} to {format_number(high, measure)}"


def format_with_interval(mean: float, low: float, high: float, measure: str = "") -> str:
    """`82.0% (80.4 to 83.1%)`, or the mean alone if there is no spread."""
    return format_number(mean, measure) + (f" ({format_interval(low, high, measure)})" if low < high else "")


def mark_unconverged(text: str, converged: bool | None) -> str:
    return text if converged is None or converged else f"{text} {DAGGER}"


def format_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Every cell as text, in the format of its column."""
    return pd.DataFrame({name: [format_number(value, name) for value in table[name]] for name in table})


def format_heading(column: str) -> str:
    return _HEADINGS.get(column, column.replace("_", " ").capitalize())
