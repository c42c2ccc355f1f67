"""Time a sweep of the abstract PCFG against ``py-cfg`` on the same model and utterances.

python -m benchmarks.abstract_speed PATH/TO/py-cfg TRAIN.txt
"""

import time
from itertools import product
from pathlib import Path

import click
import numpy as np

from benchmarks.pycfg import Rule, run_pycfg
from benchmarks.tables import write_table
from ubpcfg.baselines.abstract import AbstractSettings
from ubpcfg.baselines.abstract.chain import Chain, index_training_data
from ubpcfg.baselines.abstract.rules import compute_log_joint

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def peer_rules(size: int, words: list[str], prior: np.ndarray) -> list[Rule]:
    """Every rule with its pseudo-count, the root's first. No word has a space, so none is taken for a nonterminal."""
    names = [f"nonterminal {number}" for number in range(size)]
    right_sides = [*product(names, repeat=2), *((word,) for word in words)]
    return [
        (count, parent, right)
        for parent in ("the root", *names)
        for count, right in zip(prior, right_sides, strict=True)
    ]


@click.command(help=__doc__)
@click.argument("binary", type=_FILE)
@click.argument("train", type=_FILE)
@click.option("--nonterminals", default=16, type=click.IntRange(min=1))
@click.option("--sweeps", default=10, type=click.IntRange(min=1))
def main(binary: Path, train: Path, nonterminals: int, sweeps: int) -> None:
    data = index_training_data(
        [words for line in train.read_text(encoding="utf-8").splitlines() if (words := tuple(line.split()))]
    )
    prior = AbstractSettings(nonterminals).compute_pseudo_counts(data.sentences, data.vocabulary)
    peer = run_pycfg(binary, peer_rules(nonterminals, list(data.vocabulary), prior), data.sentences, sweeps, seed=0)

    def sample(sweeps: int) -> tuple[float, float]:
        chain = Chain(data, nonterminals, prior, np.random.default_rng(0))
        start = time.process_time()
        for _ in range(sweeps):
            chain.redraw_trees()
            chain.update_nodes()
        return (time.process_time() - start) / sweeps, compute_log_joint(chain.count_rules(), prior)

    sample(1)  # Compiles.
    seconds, reached = sample(sweeps)
    click.echo(f"Log joint: py-cfg {peer.log_joint[-1]:,.0f}, ubpcfg {reached:,.0f}")
    row = {"`py-cfg`": peer.seconds_per_sweep * 1000, "`ubpcfg`": seconds * 1000}
    write_table(
        "abstract_speed",
        [row | {"Ratio": peer.seconds_per_sweep / seconds}],
        f"CPU milliseconds a sweep of {len(data.sentences):,} utterances, with {nonterminals} nonterminals.",
    )


if __name__ == "__main__":
    main()
