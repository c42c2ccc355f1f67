"""CHAT transcripts of a group of simulated children, who become more productive with age, and of their mothers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ubpcfg.corpus import Age, Utterance
from ubpcfg.corpus.sampling import check_count
from ubpcfg.errors import InputError
from ubpcfg.simulated.language import FIRST_MONTH, LAST_MONTH
from ubpcfg.simulated.speakers import simulate_speaker
from ubpcfg.storage.atomic_writes import make_directory, write_atomically

_MIDDLE_SHARE = 0.65  # of the fillers that come from shared categories, for the average child at the middle age
_CHILD_SD = 0.06  # of that share
_WORDS_PER_CATEGORY = 10  # small enough for a thousand training words to show the categories


def write_group(
    directory: str | Path,
    children: int = 6,
    *,
    utterances: int = 300,
    growth: float = 0.05,
    echo: float = 0.0,
    seed: int = 0,
    overwrite: bool = False,
) -> list[Path]:
    """Write a subdirectory for each child, with one transcript a month from 2;0 to 2;11.

    Both speakers are as in `simulate_speaker`, and take turns. The mother's slots all share categories. No utterance
    grows longer with age.

    Parameters
    ----------
    directory
        It is created if it does not exist.
    children
        The number of children, who are called Child01, Child02 and so on.
    utterances
        The number of each speaker's utterances in a transcript.
    growth
        The monthly rise in the share of a child's fillers that come from shared categories.
    echo
        The probability that the child repeats the mother's last utterance.
    seed
        Fixes the transcripts.
    overwrite
        Whether to replace existing files.

    Returns
    -------
    list of pathlib.Path
        The files.
    """
    check_count("children", children)
    check_count("seed", seed, 0)
    if not 0 <= echo <= 1:
        raise InputError(f"echo must be from 0 to 1, not {echo}")
    paths = []
    for number in range(1, children + 1):
        name = f"Child{number:02}"
        rng = np.random.default_rng([seed, number])
        middle_share = rng.normal(_MIDDLE_SHARE, _CHILD_SD)
        make_directory(Path(directory, name))
        for month in range(FIRST_MONTH, LAST_MONTH + 1):
            age = Age(*divmod(month, 12), int(rng.integers(1, 28)))
            share = float(np.clip(middle_share + growth * (month - (FIRST_MONTH + LAST_MONTH) / 2), 0, 1))
            mother, child = (_simulate_turns(each, utterances, number, rng) for each in (1.0, share))
            child = [heard if rng.random() < echo else own for heard, own in zip(mother, child, strict=True)]
            paths.append(Path(directory, name, "{:02}{:02}{:02}.cha".format(*age.first_day)))
            with write_atomically(paths[-1], overwrite) as temporary_path:
                temporary_path.write_text("\n".join(_generate_lines(name, age, mother, child)) + "\n", encoding="utf-8")
    return paths


def _simulate_turns(share: float, count: int, grammar_seed: int, rng: np.random.Generator) -> list[Utterance]:
    seed = int(rng.integers(2**32))
    speech = simulate_speaker(
        share, count, words_per_category=_WORDS_PER_CATEGORY, seed=seed, grammar_seed=grammar_seed
    )
    return speech.utterances


def _generate_lines(name: str, age: Age, mother: list[Utterance], child: list[Utterance]) -> Iterator[str]:
    yield from ("@UTF8", "@Begin", "@Languages:\teng", f"@Participants:\tCHI {name} Target_Child, MOT Mother")
    yield "@ID:\teng|Simulated|CHI|{};{:02}.{:02}||||Target_Child|||".format(*age.first_day)
    yield from ("@ID:\teng|Simulated|MOT|||||Mother|||", "@Comment:\tSimulated by ubpcfg. No child said this.")
    for pair in zip(mother, child, strict=True):
        for code, utterance in zip(("MOT", "CHI"), pair, strict=True):
            items = (f"{tag}|{word}" for word, tag in zip(utterance.words, utterance.tags or (), strict=True))
            yield f"*{code}:\t{' '.join(utterance.words)} .\n%mor:\t{' '.join(items)} ."
    yield "@End"
