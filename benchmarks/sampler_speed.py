"""Time the sampler against ``py-cfg`` on the same one-category model: sweeps, or effective samples per second.

python -m benchmarks.sampler_speed PATH/TO/py-cfg TRAIN.txt... [--ess SWEEPS]
"""

import time
from pathlib import Path

import click
import numpy as np

from benchmarks.pycfg import PeerRun, Rule, run_pycfg
from benchmarks.tables import write_table
from ubpcfg.convergence import summarize_draws
from ubpcfg.fitting import defaults
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw
from ubpcfg.sampler.warmup import run_warmup

ONE_CATEGORY = Settings.of(max_categories=1, base="flat", concentration=0.01)
_MODELS = {"One category": ONE_CATEGORY, "`paper`": Settings.of("paper"), "`best`": Settings.of("best")}
_LENGTH_FACTOR = 15  # our chains make this many times the sweeps of the peer's
_DRAWS_PER_CALL = 100
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def build_peer_rules(problem: Problem) -> list[Rule]:
    """σ and Φ as rules. No word has a space, so none is taken for a nonterminal."""
    inventory = problem.inventory
    rules: list[Rule] = []
    for category in ("the root", "a slot"):
        rules += [(1.0, category, [f"{category} {slot_count}"]) for slot_count in np.unique(inventory.slots)]
        for sign, slot_count in enumerate(inventory.slots):
            symbols = [word or "a slot" for word in inventory.get_symbols(sign)]
            rules.append((problem.settings.concentration, f"{category} {slot_count}", symbols))
    return rules


def read_tables(path: Path, settings: Settings) -> SamplerTables:
    sentences = [words for line in path.read_text(encoding="utf-8").splitlines() if (words := tuple(line.split()))]
    return SamplerTables(Problem.of(sentences, settings))


def create_warm_chain(tables: SamplerTables, start_index: int) -> Chain:
    """Return a chain after the default warm-up."""
    rng = np.random.default_rng(start_index)
    draw = create_initial_draw(tables.problem, STARTS[start_index], rng)
    return Chain(tables, run_warmup(tables, draw, rng, defaults.warmup(tables.problem.settings.anchored)), rng)


def time_chain(chain: Chain, draw_count: int, thin: int) -> PeerRun:
    """Return the log joints, and the CPU seconds of a sweep."""
    start_time = time.process_time()
    log_joints = [
        chain.run(min(_DRAWS_PER_CALL, draw_count - done_count), thin).log_joint
        for done_count in range(0, draw_count, _DRAWS_PER_CALL)
    ]
    return PeerRun(np.concatenate(log_joints), (time.process_time() - start_time) / (draw_count * thin))


def measure_sweeps(binary: Path, path: Path, sweep_count: int) -> dict[str, PeerRun]:
    """Return a timed run by row label, the peer's first."""
    problem = read_tables(path, ONE_CATEGORY).problem
    runs = {"`py-cfg`, one category": run_pycfg(binary, build_peer_rules(problem), problem.sentences, sweep_count, 0)}
    for name, settings in _MODELS.items():
        chain = create_warm_chain(read_tables(path, settings), 1)
        draw = get_draw(chain.run(1), 0)
        trees_only = {move: float(move in ("resample_trees", "resample_sticks")) for move in chain.rates}
        for moves, rates in {"trees only": trees_only, "all moves": {}}.items():
            runs[f"{name}, {moves}"] = time_chain(Chain(chain.tables, draw, chain.rng, rates), 10, 20)
    return runs


def compare_sweeps(binary: Path, paths: tuple[Path, ...], sweep_count: int) -> None:
    rows: dict[str, dict[str, object]] = {}
    log_joints = []
    for path in paths:
        runs = measure_sweeps(binary, path, sweep_count)
        peer = next(iter(runs.values()))
        sample = path.name.split(".")[0]
        for label, run in runs.items():
            ratio = peer.seconds_per_sweep / run.seconds_per_sweep
            rows.setdefault(label, {"Sampler": label})[sample] = f"{run.seconds_per_sweep * 1e3:.3g} ms, {ratio:.1f}×"
        our_mean = runs["One category, all moves"].log_joint.mean()
        log_joints.append(f"{peer.log_joint[sweep_count // 2 :].mean():,.0f} and {our_mean:,.0f} on {sample}")
    method = (
        "CPU time of a sweep, and how many times faster that is than `py-cfg`'s. Trees only redraws every multiword "
        "token's tree, which is all that `py-cfg` does. Ours are timed after the default warm-up from split trees. "
        f"With one category, its mean log joint and ours are {', and '.join(log_joints)}."
    )
    write_table("sampler_speed", rows.values(), method.replace(" -", " −"))


def compare_mixing(binary: Path, path: Path, sweep_count: int) -> None:
    tables = read_tables(path, ONE_CATEGORY)
    rules = build_peer_rules(tables.problem)
    seeds = range(len(STARTS))
    samplers = {
        "`py-cfg`": [run_pycfg(binary, rules, tables.problem.sentences, sweep_count, seed) for seed in seeds],
        "`ubpcfg`": [time_chain(create_warm_chain(tables, seed), _LENGTH_FACTOR * sweep_count, 1) for seed in seeds],
    }
    rows = []
    for name, runs in samplers.items():
        length = len(runs[0].log_joint)
        summary = summarize_draws({"": np.array([run.log_joint[length // 2 :] for run in runs])}).iloc[0]
        ess_rate = summary["ess_bulk"] / sum(run.seconds_per_sweep * length / 2 for run in runs)
        row = {"Sampler": name, "Sweeps": length, "Mean": f"{summary['mean']:,.0f}".replace("-", "−")}
        rows.append(row | {"R-hat": f"{summary['r_hat']:.3f}", "ESS": summary["ess_bulk"], "ESS a second": ess_rate})
    rows[1]["Ratio"] = rows[1]["ESS a second"] / rows[0]["ESS a second"]
    method = (
        f"Bulk ESS of the log joint per CPU second, with one category on {len(tables.problem.sentences):,} utterances, "
        "from the second halves of four chains."
    )
    write_table("sampler_mixing", rows, method)


@click.command(help=__doc__)
@click.argument("binary", type=_FILE)
@click.argument("paths", nargs=-1, required=True, type=_FILE)
@click.option("--sweeps", default=60, type=click.IntRange(min=2), help="Of py-cfg, to time it.")
@click.option("--ess", type=click.IntRange(min=8), help="Compare mixing on one file, over this many sweeps of py-cfg.")
def main(binary: Path, paths: tuple[Path, ...], sweeps: int, ess: int | None) -> None:
    if ess and len(paths) > 1:
        raise click.UsageError("--ess takes one file")
    if ess:
        compare_mixing(binary, paths[0], ess)
    else:
        compare_sweeps(binary, paths, sweeps)


if __name__ == "__main__":
    main()
