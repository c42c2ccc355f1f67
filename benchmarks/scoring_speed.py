"""Time the scoring of a test set under many draws against NLTK's ViterbiParser on the same grammars.

python -m benchmarks.scoring_speed TRAIN.txt TEST.txt

Our time covers the forests, each draw's grammar (support = rules), the total probability and the best parse. NLTK's
covers the best parse alone, on a random sample of the pairs of draw and utterance.
"""

import math
import time
from pathlib import Path

import click
import numpy as np
from nltk import ViterbiParser

from benchmarks.tables import write_table
from ubpcfg.evaluation.measures import evaluate
from ubpcfg.evaluation.scoring import Scorer
from ubpcfg.grammar import Grammar, grammar_of
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.sampler.chain import Chain, get_draw
from ubpcfg.sampler.core.tables import SamplerTables
from ubpcfg.sampler.starts import STARTS, create_initial_draw
from ubpcfg.signs.inventory import Sentence

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def read_sentences(path: Path) -> list[Sentence]:
    return [words for line in path.read_text(encoding="utf-8").splitlines() if (words := tuple(line.split()))]


def time_nltk(grammar: Grammar, sentences: list[Sentence]) -> list[float]:
    """Seconds by utterance. Stops if NLTK's best parse has another probability than ours."""
    parser = ViterbiParser(grammar.to_nltk(), max_time=None)
    seconds = []
    for words, ours in zip(sentences, grammar.log_prob(sentences, best=True), strict=True):
        start = time.process_time()
        try:
            theirs = sum(tree.prob() for tree in parser.parse(words))
        except ValueError:  # an unknown word
            theirs = 0.0
        seconds.append(time.process_time() - start)
        if not math.isclose(math.exp(ours), theirs, rel_tol=1e-9):
            raise click.ClickException(f"NLTK gives {theirs} and ubpcfg {math.exp(ours)} for {' '.join(words)!r}")
    return seconds


@click.command(help=__doc__)
@click.argument("train", type=_FILE)
@click.argument("test", type=_FILE)
@click.option("--draws", default=1000, type=click.IntRange(min=1))
@click.option("--grammars", default=4, type=click.IntRange(min=1), help="The draws that NLTK is timed on.")
@click.option("--utterances", default=20, type=click.IntRange(min=2), help="The utterances for each of them.")
def main(train: Path, test: Path, draws: int, grammars: int, utterances: int) -> None:
    problem = Problem.of(read_sentences(train), Settings.of())
    sentences = read_sentences(test)
    rng = np.random.default_rng(0)
    chain = Chain(SamplerTables(problem), create_initial_draw(problem, STARTS[0], rng), rng)
    chain.run(1, 100)
    trace = chain.run(draws)
    evaluate(problem, [get_draw(trace, 0)], sentences)  # Compiles.

    start = time.process_time()
    Scorer(problem, sentences, "rules").score_draws((get_draw(trace, index) for index in range(draws)), inserts=True)
    ours = (time.process_time() - start) / draws / len(sentences)

    theirs = []
    for index in rng.integers(draws, size=grammars):
        sample = [sentences[position] for position in rng.integers(len(sentences), size=utterances)]
        theirs += time_nltk(grammar_of(problem, get_draw(trace, index), "rules"), sample)
    mean = np.mean(theirs)
    error = np.std(theirs, ddof=1) / math.sqrt(len(theirs))
    write_table(
        "scoring_speed",
        [{"NLTK": f"{mean * 1e6:,.0f} ± {error * 1e6:,.0f}", "`ubpcfg`": ours * 1e6, "Ratio": mean / ours}],
        f"CPU microseconds to score an utterance under one draw, for {len(sentences):,} utterances and {draws:,} "
        "draws. Ours includes each draw's grammar, the total probability and the best parse. NLTK's `ViterbiParser` "
        f"finds the best parse alone, for {len(theirs)} random pairs (± one standard error).",
    )


if __name__ == "__main__":
    main()
