"""The signs that set each of one draw's categories apart from the others."""

import numpy as np
import pandas as pd

from ubpcfg.corpus.sampling import check_count
from ubpcfg.exploration.posterior_view import PosteriorView
from ubpcfg.grammar import format_category
from ubpcfg.model.draw import EMPTY, ROOT


def tabulate_distinctive_members(run: PosteriorView, chain: int, draw: int, n: int) -> pd.DataFrame:
    """Signs are ranked by uses · log(P(sign | category) / P(sign)), their term in the mutual information."""
    check_count("n", n)
    state = run.draw(chain, draw)
    is_filler = (state.sign != EMPTY) & (state.category != ROOT)
    fillers = pd.DataFrame({"category": state.category[is_filler], "sign": state.sign[is_filler]})
    pairs = fillers.value_counts().sort_index().rename("uses").reset_index()
    category_uses = pairs.groupby("category")["uses"].transform("sum")
    sign_uses = pairs.groupby("sign")["uses"].transform("sum")
    pairs["score"] = pairs["uses"] * np.log(pairs["uses"] * len(fillers) / (category_uses * sign_uses))
    ranked = pairs[pairs["score"] >= 0].sort_values(["score", "uses"], ascending=False, kind="stable")
    rows = [
        (
            format_category(int(category)),
            len(members),
            members["uses"].sum() / len(fillers),
            ", ".join(map(run.problem.inventory.text, ranked.loc[ranked["category"] == category, "sign"].head(n))),
        )
        for category, members in pairs.groupby("category")
    ]
    table = pd.DataFrame(rows, columns=["category", "signs", "share", "distinctive"])
    return table.sort_values("share", ascending=False, kind="stable")
