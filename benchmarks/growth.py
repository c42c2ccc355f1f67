"""Whether the growth model's intervals are calibrated: `python -m benchmarks.growth [CELL_MEASURES.csv]`."""

import sys

import numpy as np
import pandas as pd

from benchmarks.tables import write_table
from ubpcfg.studies.groups.growth import fit_growth

REPLICATES = 100
PERMUTATIONS = 40


def simulate_cells(slope: float, slope_sd: float, children: int, rng: np.random.Generator) -> pd.DataFrame:
    """Simulate three cells a child, with the sizes of effects and errors that category gains have."""
    child = np.repeat(np.arange(children), 3)
    months = np.tile([26.0, 29.5, 33.0], children) + rng.normal(0, 0.5, len(child))
    errors = rng.uniform(0.015, 0.04, len(child))
    lines = rng.normal(0.1, 0.03, children)[child] + rng.normal(slope, slope_sd, children)[child] * (months - 30)
    values = lines + rng.normal(0, np.hypot(errors, 0.01))
    return pd.DataFrame({"child": child, "age_months": months, "mean": values, "se": errors})


def report_calibration() -> None:
    rows = []
    rng = np.random.default_rng(0)
    for children, slope, slope_sd in ((6, 0.01, 0.005), (12, 0.01, 0.005), (12, 0, 0.01), (6, 0, 0)):
        fits = [fit_growth(simulate_cells(slope, slope_sd, children, rng), seed=seed) for seed in range(REPLICATES)]
        mean, low, high = np.transpose([fit.slope for fit in fits])
        print(f"mean estimate {mean.mean():.4f}; {sum(fit.converged for fit in fits)} converged", flush=True)
        rows.append(
            {
                "Children": children,
                "Slope": str(slope),
                "Its SD": str(slope_sd),
                "Intervals that hold it": f"{np.mean((low <= slope) & (slope <= high)):.0%}",
                "That exclude zero": f"{np.mean((low > 0) | (high < 0)):.0%}",
            }
        )
    write_table(
        "growth",
        rows,
        f"95% intervals in {REPLICATES} simulated groups a row, with three cells a child and errors as large as the "
        "category gain's.",
    )


def report_permutations(path: str) -> None:
    """Permute the ages within each child of a study's table, which leaves no slope."""
    table = pd.read_csv(path).query("is_child")
    rng = np.random.default_rng(0)
    for measure in ("category_gain", "inserts"):
        cells = table[table["measure"] == measure]
        ages = cells.groupby("child")["age_months"]
        permuted = (cells.assign(age_months=ages.transform(rng.permutation)) for _ in range(PERMUTATIONS))
        _, low, high = np.transpose([fit_growth(each).slope for each in permuted])
        print(f"{measure}: {np.sum((low > 0) | (high < 0))} of {PERMUTATIONS} permutations exclude 0")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        report_permutations(sys.argv[1])
    else:
        report_calibration()
