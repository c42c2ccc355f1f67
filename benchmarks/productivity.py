"""The figures of docs/productivity.md.

python -m benchmarks.productivity sharing          category gain by the share of fillers from shared categories
python -m benchmarks.productivity coverage         how often the intervals hold the long-run value
python -m benchmarks.productivity children DATA    Thomas's curve and Eleanor's two ages
python -m benchmarks.productivity shuffled DATA    real speech with its words shuffled
python -m benchmarks.productivity changes DATA     `changes` between random halves, without and with planted frames
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

import ubpcfg
from benchmarks.tables import DOCS_DIRECTORY, write_table
from ubpcfg import Corpus
from ubpcfg.corpus import Utterance
from ubpcfg.productivity.estimates import Gain
from ubpcfg.productivity.results import Productivity
from ubpcfg.simulated.speakers import simulate_speaker

_DATA = click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
_THOMAS_AGES = ["2;0-2;3", "2;4-2;5", "2;6-2;8", "2;9-2;11", "3;0-3;2"]
_COVERAGE_CASES = [(0, 5, 500), (0.8, 5, 500), (1, 5, 500), (1, 12, 1000)]  # share, category size, training words
_UTTERANCES_PER_TRAINING_WORD = 0.52
_REPORTED_CHANGES = ["gained", "lost", "more productive", "less productive"]
_PLANTED_FRAMES = {"wug _": 20, "dax _": 40}  # with their numbers of uses


def print_gains(result: Productivity) -> None:
    tables = result.format_tables()
    click.echo(result.caption)
    for title in ("Gains", "Samples"):
        click.echo(tables[title].to_string(index=False))


def format_gain(gain: Gain, decimals: int = 2) -> str:
    """The t interval is symmetric, so its half-width describes it."""
    return f"{gain.mean:z.{decimals}f} ± {gain.high - gain.mean:.{decimals}f}"


def tabulate_gains(result: Productivity) -> Iterator[dict[str, str]]:
    for sample in result.samples:
        by_tag = sample.by_part_of_speech.set_index("part_of_speech")[list(Gain._fields)]
        yield {
            "Sample": f"{sample.speaker} {sample.age}",
            "Category gain (null)": f"{format_gain(sample.category_gain)} ({sample.category_gain.null:z.2f})",
            **{f"On {tag}s": format_gain(Gain(*by_tag.loc[tag])) for tag in ("noun", "verb")},
            "Order gain (null)": f"{format_gain(sample.order_gain)} ({sample.order_gain.null:z.2f})",
        }


def simulate_zipfian_speaker(utterance_count: int, vocabulary_size: int = 300) -> Corpus:
    """Each slot takes a random sixth of the words, scaled so that word frequencies follow Zipf's law."""
    rng = np.random.default_rng(0)
    frequencies = 1 / np.arange(3, vocabulary_size + 3)
    frequencies /= frequencies.sum()
    joint = (rng.random((vocabulary_size, vocabulary_size)) < 1 / 6) + 1e-4
    for _ in range(300):  # Sinkhorn's iteration
        joint *= (frequencies / joint.sum(1))[:, None]
        joint *= frequencies / joint.sum(0)
    transitions = joint / joint.sum(1, keepdims=True)
    sentences = []
    for length in rng.integers(2, 5, utterance_count):
        words = [rng.choice(vocabulary_size, p=frequencies)]
        while len(words) < length:
            words.append(rng.choice(vocabulary_size, p=transitions[words[-1]]))
        sentences.append([f"w{word}" for word in words])
    return Corpus.from_sentences(sentences)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
def sharing() -> None:
    speakers = {str(share): simulate_speaker(share, 4000) for share in (0, 0.25, 0.5, 0.75, 1)}
    speakers["0, with Zipfian words"] = simulate_zipfian_speaker(4000)
    result = ubpcfg.measure_productivity(speakers, words=4000, jobs=1)
    gains = {sample.speaker: sample.category_gain for sample in result.samples}
    write_table(
        "sharing",
        [
            {"Share": share, "Category gain": format_gain(gain, 3), "Null": f"{gain.null:z.3f}"}
            for share, gain in gains.items()
        ],
        "Simulated speakers who draw a share of their fillers from shared categories, with 4,000 training words. All "
        "but the last have equal vocabulary, word frequencies and lengths.",
    )


@main.command()
@click.option("--repeats", default=40, show_default=True)
@click.option("--case", "cases", type=(float, int, int), multiple=True, default=_COVERAGE_CASES)
def coverage(repeats: int, cases: list[tuple[float, int, int]]) -> None:
    """Each split uses nearly all of a sample, so the splits alone would understate the variance most."""
    for share, words_per_category, words in cases:
        utterance_count = round(_UTTERANCES_PER_TRAINING_WORD * words)
        results = []
        for seed in range(repeats):
            corpus = simulate_speaker(share, utterance_count, words_per_category=words_per_category, seed=seed)
            results.append(ubpcfg.measure_productivity(corpus, words=words, seed=seed, jobs=1))
        for name in ("order_gain", "category_gain"):
            mean, low, high, null = np.transpose([getattr(result, name) for result in results])
            click.echo(
                f"share {share}, {words} words, {name}: long-run value {mean.mean():.3f}, "
                f"SD {mean.std(ddof=1):.3f}, half-width {np.mean(high - mean):.3f}; "
                f"of {repeats} intervals, {np.sum((low <= mean.mean()) & (mean.mean() <= high))} hold that value "
                f"and {np.sum((low <= null) & (null <= high))} their null"
            )


@main.command()
@_DATA
def children(data: Path) -> None:
    """Also redraws Thomas's curve."""
    thomas = ubpcfg.read(data / "childes/Thomas")
    eleanor = ubpcfg.read(data / "childes/MPI-EVA-Manchester/Eleanor")
    thomas_result = ubpcfg.measure_productivity({"Thomas": thomas}, ages=_THOMAS_AGES, jobs=1)
    start = time.process_time()  # Everything is compiled by now.
    eleanor_result = ubpcfg.measure_productivity({"Eleanor": eleanor}, ages=["2;0", "3;0"], jobs=1)
    seconds = (time.process_time() - start) / len(eleanor_result.samples)
    thomas_result.plot().figure.savefig(DOCS_DIRECTORY / "figures/productivity-thomas.png", dpi=130)
    write_table(
        "productivity",
        [*tabulate_gains(thomas_result), *tabulate_gains(eleanor_result)],
        "Bits per word with 95% intervals, by default settings and with one call for each child. A sample takes about "
        f"{seconds:.0f} CPU seconds.",
    )


@main.command()
@_DATA
def shuffled(data: Path) -> None:
    rng = np.random.default_rng(0)
    corpus = ubpcfg.read(data / "childes/Thomas", age="3;0-3;2")
    sentences = [rng.permutation(sentence).tolist() for sentence in corpus.sentences]
    print_gains(ubpcfg.measure_productivity(Corpus.from_sentences(sentences), jobs=1))


@main.command()
@_DATA
def changes(data: Path) -> None:
    """Five tries divide the utterances at random, and five the transcripts. The variants alternate."""
    corpus = ubpcfg.read(data / "childes/Thomas", age="2;6.0-2;6.20")
    click.echo(corpus)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        by_transcript = seed >= 5
        first, second = split_at_random(corpus, by_transcript, rng)
        options = {"variant": ("paper", "best")[seed % 2], "chains": 2, "warmup": 80, "draws": 20, "thin": 2}
        before, after = (ubpcfg.fit(half, jobs=1, progress=False, **options) for half in (first, second))
        reported = before.changes(after).query("slots > 0 and change in @_REPORTED_CHANGES")
        line = f"{options['variant']}, by {'transcript' if by_transcript else 'utterance'}: {reported['sign'].tolist()}"
        if seed in (0, 1, 8, 9):
            planted = ubpcfg.fit(plant_frames(second, rng), jobs=1, progress=False, **options)
            found = before.changes(planted).query("slots > 0 and change in @_REPORTED_CHANGES")
            line += f"; with planted frames: {found['sign'].tolist()}"
        click.echo(line)


def split_at_random(corpus: Corpus, by_transcript: bool, rng: np.random.Generator) -> tuple[Corpus, Corpus]:
    if by_transcript:
        transcripts = [corpus.transcripts[index] for index in rng.permutation(len(corpus.transcripts))]
        return Corpus(transcripts[::2]), Corpus(transcripts[1::2])
    sentences = corpus.sentences
    rng.shuffle(sentences)
    return Corpus.from_sentences(sentences[::2]), Corpus.from_sentences(sentences[1::2])


def plant_frames(corpus: Corpus, rng: np.random.Generator) -> Corpus:
    """Add each frame to random transcripts, filled by words that the child says alone."""
    fillers = sorted({sentence[0] for sentence in corpus.sentences if len(sentence) == 1})
    utterances = [list(transcript.utterances) for transcript in corpus.transcripts]
    for frame, use_count in _PLANTED_FRAMES.items():
        for filler in rng.choice(fillers, use_count).tolist():
            utterances[rng.integers(len(utterances))].append(Utterance(tuple(frame.replace("_", filler).split())))
    pairs = zip(corpus.transcripts, utterances, strict=True)
    return Corpus(replace(transcript, utterances=tuple(speech)) for transcript, speech in pairs)


if __name__ == "__main__":
    main()
