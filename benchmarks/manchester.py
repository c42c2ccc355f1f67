"""Write the results of `ubpcfg study studies/manchester.toml -o OUT` into the manual.

python -m benchmarks.manchester OUT
"""

from pathlib import Path

import click
import pandas as pd

from benchmarks.tables import write_table
from ubpcfg.productivity.caregiver.frame_uses import summarize_frames
from ubpcfg.studies.groups.sections import pivot_slopes

COMMAND = "ubpcfg study studies/manchester.toml -o OUT && python -m benchmarks.manchester OUT"
GROWTH_MEASURES = ["category_gain", "order_gain", "overlap", "inserts", "mlu", "coverage"]
CELL_KEYS = ["child", "band"]


def write_growth(growth: pd.DataFrame) -> None:
    table = pivot_slopes(growth[growth["measure"].isin(GROWTH_MEASURES)], "age_months")
    table.columns = ["Measure", "Children", "Mothers"]
    write_table("manchester_growth", table, "Change per month, with its 95% interval.", command=COMMAND)


def write_input(frames: pd.DataFrame, models: pd.DataFrame) -> None:
    means = pd.DataFrame(summarize_frames(cell) for _, cell in frames.groupby(CELL_KEYS)).mean()
    values = {
        "Rank correlation of the frames' frequencies": f"{means.frequency_correlation:.2f}",
        "Shared fillers": f"{means.shared_fillers:.0%}",
        "Child first (chance)": f"{means.child_first:.0%} ({means.child_first_chance:.0%})",
        "Echoes (chance)": f"{means.echo:.1%} ({means.echo_chance:.1%})",
    }
    for (model, baseline), ratios in models.groupby(["model", "baseline"])["ratio"]:
        values[f"Perplexity of `{model}` over `{baseline}`"] = f"{ratios.mean():.2f}"
    write_table(
        "manchester_input",
        [{"Measure": name, "Mean": value} for name, value in values.items()],
        f"Over {models.groupby(CELL_KEYS).ngroups} cells, whose models have {models['words'].max():,} words of the "
        f"child and {models['input_words'].max():,} of the mother.",
        command=COMMAND,
    )


@click.command(help=__doc__)
@click.argument("output_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(output_directory: Path) -> None:
    growth, frames, models = (
        pd.read_csv(output_directory / "tables" / f"{name}.csv") for name in ("growth", "input_frames", "input_models")
    )
    write_growth(growth)
    write_input(frames, models)


if __name__ == "__main__":
    main()
