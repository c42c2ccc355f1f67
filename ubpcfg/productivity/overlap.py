"""`ubpcfg.measure_overlap`: whether two frames take the same fillers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ubpcfg.corpus import CLASSES, Corpus
from ubpcfg.corpus.sampling import check_count
from ubpcfg.errors import InputError
from ubpcfg.productivity import defaults
from ubpcfg.productivity.frames import Frame, count_fillers, parse_frame_pair
from ubpcfg.productivity.serialization import convert_for_json

if TYPE_CHECKING:
    from ubpcfg.productivity.meylan import MeylanFit

ANY_PART_OF_SPEECH = "any"

_YANG_BIAS = 2 / 3  # the share of a noun's tokens that have its commoner determiner, in Yang (2013)
_MIN_CONTROL_FILLERS = 10  # with fewer, the t interval of the caregiver control is not valid
_MIN_MODEL_DRAWS = 4  # split R-hat needs two draws in each half of a chain


class CaregiverControl(NamedTuple):
    """Overlap on the fillers that both use twice or more, at equal numbers of tokens for each (Pine et al. 2013)."""

    fillers: int
    tokens: int
    speaker: float
    caregiver: float
    difference: float  # speaker less caregiver
    low: float  # the 95% confidence interval of the difference, over fillers
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Overlap:
    """Overlap is the share of filler types that occur in both frames, among those that occur in either.

    Attributes
    ----------
    frames, part_of_speech
        What was counted.
    counts
        By filler: its tokens in each frame, and the caregiver's.
    observed
        The speaker's overlap.
    expected
        Yang's (2013) expectation for a productive grammar, from the numbers of tokens and types.
    expected_if_independent
        The mean overlap when the observed tokens are assigned to the two frames at random.
    caregiver
        The caregiver control, if there is a caregiver.
    model
        The posterior of Meylan et al.'s (2017) model, if it was fitted.
    """

    frames: tuple[str, str]
    part_of_speech: str
    counts: pd.DataFrame
    observed: float
    expected: float
    expected_if_independent: float
    caregiver: CaregiverControl | None
    model: MeylanFit | None

    @property
    def tokens(self) -> int:
        return int(self.counts[["first", "second"]].to_numpy().sum())

    def to_dict(self) -> dict[str, Any]:
        """Return all but `counts`, for strict JSON."""
        values = {name: value for name, value in vars(self).items() if name != "counts"}
        sizes = {"tokens": self.tokens, "types": len(self.counts)}
        return convert_for_json(values | sizes | {"model": self.model and self.model.to_dict()})

    def __repr__(self) -> str:
        lines = [
            f"Fillers of '{self.frames[0]}' and '{self.frames[1]}' (part of speech: {self.part_of_speech}): "
            f"{self.tokens:,} tokens of {len(self.counts):,} types.",
            f"Observed overlap: {self.observed:.1%}",
            f"Expected of a productive grammar (Yang 2013): {self.expected:.1%}",
            f"Expected if frame and filler were independent: {self.expected_if_independent:.1%}",
        ]
        if (control := self.caregiver) and control.fillers:
            interval = "" if math.isnan(control.low) else f" (95% interval {control.low:+.1%} to {control.high:+.1%})"
            lines.append(
                f"On {control.fillers:,} shared fillers at equal tokens (Pine et al. 2013): speaker "
                f"{control.speaker:.1%}, caregiver {control.caregiver:.1%}, "
                f"difference {control.difference:+.1%}{interval}"
            )
        elif control:
            lines.append("No caregiver control: the speaker and the caregiver share no filler with two tokens.")
        if self.model:
            verdict = "Converged." if self.model.converged else "NOT CONVERGED; try more --draws."
            lines += [
                "",
                "Meylan et al. (2017): nu is productivity, eta imitation, and mu the first frame's share.",
                self.model.summary.round(3).round({"ess_bulk": 0}).to_string(),
                verdict,
            ]
        return "\n".join(lines)


def measure_overlap(
    speech: Corpus,
    frames: Sequence[str],
    caregiver: Corpus | None = None,
    *,
    part_of_speech: str | None = None,
    model: bool = True,
    draws: int = defaults.MODEL_DRAWS,
    seed: int = 0,
) -> Overlap:
    """Measure how far two frames take the same fillers.

    Parameters
    ----------
    speech
        The speaker's corpus.
    frames
        Two frames with one slot each, such as `["a|an _", "the _"]`. A filler is the one word in the slot.
    caregiver
        The speech that the speaker heard.
    part_of_speech
        Count only fillers with this tag, or `any`. By default the fillers' commonest tag, or `any` without tags.
    model
        Whether to fit the model of Meylan et al.
    draws
        The draws of each of its four chains.
    seed
        Fixes those draws.

    Returns
    -------
    Overlap
    """
    if not isinstance(speech, Corpus) or not isinstance(caregiver, Corpus | None):
        raise InputError("speech and caregiver must be corpora; ubpcfg.read(path) gives one")
    check_count("draws", draws, _MIN_MODEL_DRAWS)
    check_count("seed", seed, 0)
    first, second = parse_frame_pair(frames)
    part_of_speech = _choose_part_of_speech(speech, (first, second), part_of_speech)
    table = _tabulate_fillers(speech, (first, second), part_of_speech)
    for frame, total in zip((first, second), table.sum(), strict=True):
        if total == 0:
            restriction = "" if part_of_speech == ANY_PART_OF_SPEECH else f" with a filler tagged {part_of_speech}"
            raise InputError(f"the frame '{frame}' never occurs{restriction}")
    counts = table.to_numpy()

    input_counts = None
    if caregiver:
        try:
            input_table = _tabulate_fillers(caregiver, (first, second), part_of_speech)
        except InputError as error:
            raise InputError(f"the caregiver: {error}; give --part-of-speech any, or --caregiver none") from None
        input_table = input_table.reindex(table.index, fill_value=0)
        input_counts = input_table.to_numpy()
        table = table.join(input_table.add_prefix("caregiver_"))
    fit = None
    if model:
        from ubpcfg.productivity.meylan import fit_meylan_model

        fit = fit_meylan_model(counts, input_counts, draws, seed)
    return Overlap(
        frames=(str(first), str(second)),
        part_of_speech=part_of_speech,
        counts=table,
        observed=float((counts > 0).all(1).mean()),
        expected=compute_yang_expectation(int(counts.sum()), len(counts)),
        expected_if_independent=float(_compute_overlap_probability(counts.sum(0), counts.sum(1)).mean()),
        caregiver=None if input_counts is None else _compare_with_caregiver(counts, input_counts),
        model=fit,
    )


def compute_yang_expectation(token_count: int, type_count: int) -> float:
    """The expected overlap of `token_count` tokens of `type_count` fillers that have Zipf's distribution."""
    probabilities = 1 / np.arange(1, type_count + 1)
    probabilities /= probabilities.sum()
    never_used, never_first, never_second = (
        (1 - share * probabilities) ** token_count for share in (1, _YANG_BIAS, 1 - _YANG_BIAS)
    )
    return float(np.mean(1 + never_used - never_first - never_second))


def _choose_part_of_speech(speech: Corpus, frames: Sequence[Frame], requested: str | None) -> str:
    if requested is not None:
        if requested.lower() not in (*CLASSES, ANY_PART_OF_SPEECH):
            raise InputError(f"no part of speech {requested!r}; choose from {', '.join(CLASSES)} or any")
        return requested.lower()
    if not speech.has_reliable_tags:
        return ANY_PART_OF_SPEECH
    tag_counts = Counter(tag for frame in frames for _, tag in count_fillers(speech, frame).elements())
    return max(CLASSES, key=tag_counts.__getitem__) if tag_counts else ANY_PART_OF_SPEECH


def _tabulate_fillers(corpus: Corpus, frames: Sequence[Frame], part_of_speech: str) -> pd.DataFrame:
    """By filler, most frequent first: its tokens in the `first` and the `second` frame."""
    if part_of_speech != ANY_PART_OF_SPEECH:
        corpus.require_tags()
    columns = {}
    for name, frame in zip(("first", "second"), frames, strict=True):
        tokens = count_fillers(corpus, frame).elements()
        columns[name] = Counter(word for word, tag in tokens if part_of_speech in (tag, ANY_PART_OF_SPEECH))
    fillers = [word for word, _ in (columns["first"] + columns["second"]).most_common()]
    values = {name: [counts[word] for word in fillers] for name, counts in columns.items()}
    return pd.DataFrame(values, pd.Index(fillers, name="filler", dtype=str), dtype=int)


def _compute_overlap_probability(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The probability that `sizes` tokens, drawn without replacement from `counts` by frame, include both frames."""
    first_count = stats.hypergeom(counts.sum(-1), counts[..., 0], sizes)
    return np.clip(1 - first_count.pmf(0) - first_count.pmf(sizes), 0, 1)


def _compare_with_caregiver(counts: np.ndarray, input_counts: np.ndarray) -> CaregiverControl:
    """The exact mean over all ways to subsample whoever has more tokens of a filler."""
    sizes = np.minimum(counts.sum(1), input_counts.sum(1))
    is_shared = sizes >= 2
    filler_count = int(is_shared.sum())
    if filler_count == 0:
        return CaregiverControl(0, 0, *[math.nan] * 5)
    speaker = _compute_overlap_probability(counts[is_shared], sizes[is_shared])
    caregiver = _compute_overlap_probability(input_counts[is_shared], sizes[is_shared])
    difference = float(np.mean(speaker - caregiver))
    half_width = math.nan
    if filler_count >= _MIN_CONTROL_FILLERS:
        half_width = float(stats.t.ppf(0.975, filler_count - 1) * stats.sem(speaker - caregiver))
    return CaregiverControl(
        fillers=filler_count,
        tokens=int(sizes[is_shared].sum()),
        speaker=float(speaker.mean()),
        caregiver=float(caregiver.mean()),
        difference=difference,
        low=difference - half_width,
        high=difference + half_width,
    )
