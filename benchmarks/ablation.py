"""Turn each move and each warm-up stage of `paper` off in turn, and report the least ESS per CPU second.

python -m benchmarks.ablation [TRAIN.txt...] [--seconds N]

The first column is of simulated speech with known categories. Every row gets the same CPU time for each chain.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.tables import write_table
from ubpcfg import simulated
from ubpcfg.convergence import summarize_draws
from ubpcfg.fitting import defaults
from ubpcfg.model.draw import Draw
from ubpcfg.model.problem import Problem
from ubpcfg.model.quantities import compute_quantities
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.family import WarmupStage
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.families import get_family
from ubpcfg.sampler.starts import STARTS, create_initial_draw
from ubpcfg.sampler.warmup import run_stages
from ubpcfg.signs.inventory import Sentence

_REQUIRED_MOVES = ("resample_sticks", "resample_concentrations", "resample_hyperparameters")  # nothing else does these
_DRAWS_PER_CALL = 25
_THIN = 2


def warm_up_chains(tables: SamplerTables, stages: list[WarmupStage], chain_count: int) -> list[Draw]:
    sweep_count = sum(stage.sweep_count for stage in stages)
    draws = []
    for index, start in enumerate(STARTS[:chain_count]):
        rng = np.random.default_rng(index)
        draws.append(run_stages(tables, create_initial_draw(tables.problem, start, rng), rng, stages, 0, sweep_count))
    return draws


def sample_quantities(chain: Chain, seconds: float) -> Iterator[dict[str, float]]:
    """Yield the quantities of each draw, until the sweeps have taken `seconds` of CPU time."""
    while seconds > 0:
        start_time = time.process_time()
        trace = chain.run(_DRAWS_PER_CALL, _THIN)
        seconds -= time.process_time() - start_time
        for index, log_joint in enumerate(trace.log_joint):
            yield compute_quantities(chain.tables.problem, get_draw(trace, index), log_joint)


def measure_ess_rate(tables: SamplerTables, draws: list[Draw], rates: Mapping[str, float], seconds: float) -> str:
    """Return the least ESS per CPU second over the quantities, with the mean number of major categories."""
    chains = [Chain(tables, draw, np.random.default_rng([1, index]), rates) for index, draw in enumerate(draws)]
    rows = [list(sample_quantities(chain, seconds)) for chain in chains]
    draw_count = min(map(len, rows))
    values = {name: np.array([[row[name] for row in chain[:draw_count]] for chain in rows]) for name in rows[0][0]}
    total_seconds = sum(seconds * draw_count / len(chain) for chain in rows)
    ess_rate = summarize_draws(values)["ess_bulk"].min() / total_seconds
    return f"{float(f'{ess_rate:.2g}'):g} ({values['major_categories'].mean():.0f})"


def ablate_sampler(sentences: Sequence[Sentence], seconds: float, chain_count: int) -> Iterator[tuple[str, str]]:
    """Yield what was turned off, and the result."""
    tables = SamplerTables(Problem.of(sentences, Settings()))
    family = get_family(tables.problem.settings)
    stages = family.plan_warmup(tables.problem, defaults.warmup(anchored=False))
    draws = warm_up_chains(tables, stages, chain_count)
    yield "Nothing", measure_ess_rate(tables, draws, {}, seconds)
    for move in family.moves:
        if move.name not in _REQUIRED_MOVES:
            yield f"`{move.name}`", measure_ess_rate(tables, draws, {move.name: 0.0}, seconds)
    for index, stage in enumerate(stages[:-1]):
        other_stages = [*stages[:index], WarmupStage(stage.sweep_count), *stages[index + 1 :]]
        other_draws = warm_up_chains(tables, other_stages, chain_count)
        yield f"Stage {index + 1}", measure_ess_rate(tables, other_draws, {}, seconds)


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seconds", default=10.0, help="CPU time of each chain, after its warm-up.")
@click.option("--chains", "chain_count", default=2, type=click.IntRange(2, len(STARTS)))
def main(paths: tuple[Path, ...], seconds: float, chain_count: int) -> None:
    samples = {"Simulated": simulated.corpus().sentences}
    for path in paths:
        lines = path.read_text(encoding="utf-8").splitlines()
        samples[path.name.split(".")[0]] = [tuple(line.split()) for line in lines if line.split()]
    rows: dict[str, dict[str, str]] = {}
    for name, sentences in samples.items():
        for label, result in ablate_sampler(sentences, seconds, chain_count):
            click.echo(f"{name}, {label}: {result}", err=True)
            rows.setdefault(label, {"Turned off": label})[name] = result
    method = (
        f"The least bulk ESS per CPU second, from {chain_count} chains of {seconds:g} seconds, and in brackets the "
        "number of major categories. The simulated child has two."
    )
    write_table("ablation", rows.values(), method)


if __name__ == "__main__":
    main()
