"""Which frequent signs the chains disagree about."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ubpcfg.convergence import summarize_draws
from ubpcfg.errors import InputError
from ubpcfg.model.draw import EMPTY, ROOT
from ubpcfg.storage.run_data import RunData


def diagnose_signs(run: RunData, sign_count: int, max_r_hat: float, min_ess: float) -> pd.DataFrame:
    """Diagnose the `sign_count` signs that some chain uses most, with the worst agreement first.

    Each sign has two rows, neither of which depends on category labels:

    - `uses`: how often the trees use it.
    - `company`: the probability that one of its uses in a slot and any use in a slot have the same category, which is
      Σ_k (n_sk / n_s) (n_k / n); 0 if it fills no slot. It changes when the sign moves to another category.

    `lowest_chain` and `highest_chain` are the extremes of the chains' means.
    """
    if sign_count < 1:
        raise InputError(f"the number of signs must be at least 1, not {sign_count}")
    signs = find_frequent_signs(run, sign_count)
    traces = compute_sign_traces(run, signs)
    rows = [(sign, name, traces[name][..., index]) for index, sign in enumerate(signs.tolist()) for name in traces]
    table = summarize_draws({f"{sign} {name}": values for sign, name, values in rows}, max_r_hat, min_ess)
    table.insert(0, "sign", [run.problem.inventory.text(sign) for sign, _, _ in rows])
    table.insert(1, "quantity", [name for _, name, _ in rows])
    table.insert(3, "lowest_chain", [values.mean(1).min() for _, _, values in rows])
    table.insert(4, "highest_chain", [values.mean(1).max() for _, _, values in rows])
    disagreement = table["r_hat"].mask(table["verdict"] == "stuck", np.inf).fillna(0)
    return table.iloc[np.lexsort((-disagreement, table["passed"]))].reset_index(drop=True)


def find_frequent_signs(run: RunData, sign_count: int) -> np.ndarray:
    """Return the signs that some chain uses most. One that only one chain uses, but often, is among them."""
    candidate_count = len(run.problem.inventory)
    totals = np.zeros((run.store.shape[0], candidate_count))
    for chain, total in enumerate(totals):
        for sign in _read_field(run, "sign", chain):
            total += np.bincount(sign[sign != EMPTY], minlength=candidate_count)
    max_uses = totals.max(axis=0)
    return np.argsort(-max_uses, kind="stable")[: min(sign_count, np.count_nonzero(max_uses))]


def compute_sign_traces(run: RunData, signs: np.ndarray) -> dict[str, np.ndarray]:
    """Return `uses` and `company`, by chain, draw and sign."""
    size = len(signs)
    column = np.full(len(run.problem.inventory) + 1, size)  # one last column takes all other signs, and EMPTY
    column[signs] = np.arange(size)
    uses, company = np.zeros((2, *run.store.shape, size))
    for chain in range(len(uses)):
        trees = zip(_read_field(run, "sign", chain), _read_field(run, "category", chain), strict=True)
        for draw, (sign, category) in enumerate(trees):
            width = int(category.max()) + 1
            counts = np.bincount(column[sign] * width + category, minlength=(size + 1) * width).reshape(-1, width)
            slots = counts[:, ROOT + 1 :]
            uses[chain, draw] = counts[:size].sum(1)
            company[chain, draw] = slots[:size] @ slots.sum(0) / np.maximum(slots[:size].sum(1) * slots.sum(), 1)
    return {"uses": uses, "company": company}


def _read_field(run: RunData, field: str, chain: int) -> Iterator[np.ndarray]:
    return (run.store.read_field(field, chain, [draw])[0] for draw in range(run.store.shape[1]))
