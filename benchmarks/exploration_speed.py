"""CPU seconds of each question about a run, each asked of a freshly loaded run, and as a multiple of reading its trees.

    python -m benchmarks.exploration_speed RUN.nc [OTHER.nc]

The run needs a test set and parts of speech. OTHER.nc, by default the same run, is what `changes` compares it with.
"""

import sys
import time
from collections.abc import Callable

import ubpcfg
from ubpcfg.run import Run


def measure_cpu_seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def list_queries(run: Run, other: str) -> dict[str, Callable[[Run], object]]:
    frame = run.signs(frames=True)["sign"][0]
    scored = run.surprisal(draws=5).sort_values("words")
    new = scored[(scored["parsed"] == 1) & ~scored["attested"]]["utterance"].iloc[-1]
    return {
        "signs": lambda run: run.signs(),
        "signs with a pattern": lambda run: run.signs("want _"),
        "examples": lambda run: run.examples(frame),
        "timeline": lambda run: run.timeline(frame),
        "slots": lambda run: run.slots(),
        "fillers": lambda run: run.fillers(frame),
        "categories": lambda run: run.categories().groups,
        "parts_of_speech": lambda run: run.parts_of_speech(),
        "parse, training utterance": lambda run: run.parse(max(run.train.sentences, key=len)),
        "parse, new utterance": lambda run: run.parse(new),
        "parse, unknown word": lambda run: run.parse(f"{new} zzz"),
        "surprisal": lambda run: run.surprisal(),
        "generate": lambda run: run.generate(),
        "changes, with loading the other": lambda run: run.changes(ubpcfg.load(other)),
    }


def main(path: str, other: str | None = None) -> None:
    run = ubpcfg.load(path)
    print(f"{run.train}; {run.shape[0] * run.shape[1]:,} draws")
    reading_seconds = measure_cpu_seconds(lambda: sum(1 for _ in run.blocks()))
    print(
        f"{'load':<34}{measure_cpu_seconds(ubpcfg.load, path):6.2f} s\n{'read all trees':<34}{reading_seconds:6.2f} s"
    )
    for name, query in list_queries(run, other or path).items():
        query(run)  # imports and compiles
        seconds = measure_cpu_seconds(query, ubpcfg.load(path))
        print(f"{name:<34}{seconds:6.2f} s {seconds / reading_seconds:5.1f}x")


if __name__ == "__main__":
    main(*sys.argv[1:])
