"""Tabulate how far finished runs have converged.

python -m benchmarks.convergence RUN.nc...

A run's row is named by its file, as in `thomas-2.paper.nc`.
"""

from pathlib import Path

import click

import ubpcfg
from benchmarks.tables import write_table
from ubpcfg.convergence import summarize_draws


def describe_run(path: Path) -> dict[str, object]:
    run = ubpcfg.load(path)
    summary = summarize_draws(run.quantities)

    def format_worst(names: list[str]) -> str:
        return f"{summary.loc[names, 'r_hat'].max():.3f}; {summary.loc[names, 'ess_bulk'].min():,.0f}"

    chain_coverage = 100 * run.quantities["coverage"].mean(axis=1)
    return {
        "Run": path.stem.replace(".", ", "),
        "Words": run.train.n_words,
        "Sweeps": run.length,
        "All quantities": format_worst(list(summary.index)),
        "Test scores": format_worst(["coverage", "perplexity"]),
        "Coverage": f"{chain_coverage.min():.1f}–{chain_coverage.max():.1f}%",
    }


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(paths: tuple[Path, ...]) -> None:
    method = (
        "The largest R-hat and the least bulk ESS, of all quantities and of `coverage` and `perplexity` alone. "
        "Sweeps are those after the warm-up, and coverage runs from the lowest chain's mean to the highest."
    )
    write_table("convergence", map(describe_run, paths), method, command="python -m benchmarks.convergence RUN.nc...")


if __name__ == "__main__":
    main()
