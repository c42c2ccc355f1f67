"""Time aligning and sampling ever larger parts of one child's corpus, with the peak memory so far.

python -m benchmarks.scale CHILDES/Thomas
"""

import resource
import time
from collections.abc import Sequence

import click
import numpy as np

import ubpcfg
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.chain import Chain
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw
from ubpcfg.signs.inventory import Sentence

_CATEGORY_COUNT = 16
_WARMUP_SWEEPS = 15
_TIMED_SWEEPS = 10


def measure_sample(sentences: Sequence[Sentence]) -> dict[str, object]:
    rng = np.random.default_rng(0)
    start_time = time.process_time()
    problem = Problem.of(sentences, Settings.of(max_categories=_CATEGORY_COUNT))
    edge_count = len(problem.forests.signs)
    alignment_seconds = time.process_time() - start_time
    chain = Chain(SamplerTables(problem), create_initial_draw(problem, STARTS[2], rng), rng)
    chain.run(1, _WARMUP_SWEEPS)
    start_time = time.process_time()
    chain.run(1, _TIMED_SWEEPS)
    return {
        "Utterances": len(sentences),
        "Signs": len(problem.inventory),
        "Edges": edge_count,
        "Aligning, s": alignment_seconds,
        "A sweep, ms": 1e3 * (time.process_time() - start_time) / _TIMED_SWEEPS,
        "Peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


@click.command(help=__doc__)
@click.argument("directory", type=click.Path(exists=True))
def main(directory: str) -> None:
    start_time = time.process_time()
    sentences = ubpcfg.read(directory).sentences
    reading_seconds = time.process_time() - start_time
    measure_sample(sentences[::1000])  # compiles
    rows = [measure_sample(sentences[::step]) for step in (16, 4, 1)]

    from benchmarks.tables import write_table  # last, since pandas would add to the peak memory

    method = (
        f"Every 16th, every 4th and all of a child's utterances, with {_CATEGORY_COUNT} categories. "
        f"Times are CPU times. Reading all the transcripts takes {reading_seconds:.1f} s."
    )
    write_table("scale", rows, method)


if __name__ == "__main__":
    main()
