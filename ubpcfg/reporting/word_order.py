"""The word-order task, as tables and as a section of a run's or a study's page."""

from collections.abc import Mapping

import pandas as pd

from ubpcfg.comparison.order.entries import MAX_ORDER_WORDS
from ubpcfg.comparison.order.ranking import OrderComparison
from ubpcfg.presentation.formats import format_number, mark_unconverged
from ubpcfg.reporting.page import Picture, Section, Table
from ubpcfg.reporting.scores import format_with_error, mark_pairs, pivot_scores

TABLE_NAMES = ("order", "order_differences", "order_by_kind", "order_by_length")
TITLE = "Word order"

_TASK = (
    "Each model gets the words of a test utterance, unordered, and is right if the order that it prefers is the true "
    "one. Unlike coverage, this punishes a permissive grammar. Ties are broken at random. An utterance with an unknown "
    f"word, or of more than {MAX_ORDER_WORDS} words, scores chance. After ± is one standard error. 'Exact search' is "
    "the share of utterances whose best order is certain, and 'Undecided' counts those whose score an exact search "
    "could change."
)


def tabulate_order(comparison: OrderComparison) -> dict[str, pd.DataFrame]:
    """Return the tables of `TABLE_NAMES`, each with a column `converged`."""
    ranking = comparison.table

    def mark_models(table: pd.DataFrame) -> pd.DataFrame:
        return table.drop(columns="not_converged", errors="ignore").merge(ranking[["model", "converged"]])

    return {
        "order": ranking.assign(chance=comparison.chance),
        "order_differences": mark_pairs(comparison.pairs(), ranking),
        "order_by_kind": mark_models(comparison.by_kind()),
        "order_by_length": mark_models(comparison.by_length()),
    }


def build_order_section(tables: Mapping[str, pd.DataFrame], picture: Picture | None = None) -> Section:
    if (table := tables.get("order")) is None:
        return Section(TITLE, [])
    ranking = table.filter(["sample"]).assign(
        model=list(map(mark_unconverged, table["model"], table["converged"], strict=True)),
        accuracy=list(map(format_with_error, table["accuracy"], table["se"], strict=True)),
        difference=list(map(format_with_error, table["difference"], table["difference_se"], strict=True)),
        chance=[format_number(share, "share") for share in table["chance"]],
        exact_search=[format_number(share, "share") for share in table["exact"]],
        undecided=table["undecided"],
    )
    by_length = tables["order_by_length"].query(f"words <= {MAX_ORDER_WORDS}")
    return Section(
        TITLE,
        [
            _TASK,
            *([picture] if picture else []),
            Table("Accuracy, and its paired difference from the best model's", ranking),
            Table(
                "Accuracy by kind of utterance", pivot_scores(tables["order_by_kind"], ["model"], "kind", "accuracy")
            ),
            Table("Accuracy by number of words", pivot_scores(by_length, ["model"], "words", "accuracy"), folded=True),
        ],
    )
