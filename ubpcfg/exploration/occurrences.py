"""Where and when the child used a sign."""

from pathlib import Path

import numpy as np
import pandas as pd

from ubpcfg.corpus.concordance import Citation, cite_utterances
from ubpcfg.corpus.sampling import check_count
from ubpcfg.exploration.dispersion import estimate_dispersion
from ubpcfg.exploration.intervals import summarise_draws
from ubpcfg.exploration.posterior_view import PosteriorView, count_draws, iterate_blocks
from ubpcfg.exploration.queries import find_sign
from ubpcfg.exploration.slots import FrameSlots

ALREADY_PRESENT = "already present"
_SIGNIFICANCE = 0.05
_EARLY_SHARE = 0.1  # the first transcripts are those with at most this share of the utterances before them


def tabulate_examples(
    run: PosteriorView, sign: str, n: int | None, turns: int, transcripts: str | Path | None
) -> pd.DataFrame:
    check_count("turns", turns, 0)
    if n is not None:
        check_count("n", n)
    draws, utterances = _find_uses(run, sign)
    utterance_count = len(run.train)
    distinct_uses = np.unique(draws * utterance_count + utterances)
    draw_counts = np.bincount(distinct_uses % utterance_count, minlength=utterance_count)
    table = run.train.to_frame()[["utterance", "transcript", "age", "months"]]
    table.insert(1, "probability", draw_counts / count_draws(run))
    table = table[draw_counts > 0]
    if n is not None:
        rounded = table["probability"].round(1).sort_values(ascending=False, kind="stable")
        table = table.loc[rounded.index].drop_duplicates("utterance").head(n).sort_index()
    located = [(transcript, utterance) for transcript in run.train.transcripts for utterance in transcript.utterances]
    citations = cite_utterances([located[index] for index in table.index], turns, transcripts)
    columns = pd.DataFrame(citations, columns=list(Citation._fields)).astype({"line": "Int64"})
    return table.reset_index(drop=True).join(columns)


def tabulate_timeline(run: PosteriorView, sign: str) -> pd.DataFrame:
    draws, utterances = _find_uses(run, sign)
    table = run.train.summary()[["transcript", "age", "months", "utterances"]]
    uses = _count_by_transcript(run, draws, _map_utterances_to_transcripts(run)[utterances])
    is_first = (uses > 0) & (uses.cumsum(1) == uses)
    return table.assign(
        probability=(uses > 0).mean(0),
        first=is_first.mean(0),
        **summarise_draws("uses", uses),
        per_1000=1000 * uses.mean(0) / table["utterances"],
    )


def tabulate_onset(run: PosteriorView, sign: str, min_fillers: int) -> pd.DataFrame:
    check_count("min_fillers", min_fillers, 2)
    timeline = tabulate_timeline(run, sign)
    rows = np.flatnonzero(timeline["first"] > 0)
    table = timeline[["transcript", "age", "months"]].assign(
        probability=timeline["first"], by_then=timeline["first"].cumsum().clip(upper=1)
    )
    table = table.iloc[rows].reset_index(drop=True)
    table.insert(3, "status", [_classify_onset(timeline, row) for row in rows.tolist()])
    sign_index = find_sign(run.problem.inventory, sign)
    if not run.problem.inventory.slots[sign_index]:
        return table

    filler_counts = _count_fillers_so_far(run, sign_index)
    productive_rows = np.flatnonzero((filler_counts >= min_fillers).mean(0) >= 0.5)
    table["fillers_so_far"] = filler_counts.mean(0)[rows]
    if not len(productive_rows):
        return table.assign(
            productive_status="not reached", productive_transcript=None, productive_age=None, productive_months=np.nan
        )
    row = productive_rows[0]
    is_censored = _is_early(timeline, row) and table["status"].iloc[0] == ALREADY_PRESENT
    table["productive_status"] = ALREADY_PRESENT if is_censored else "reached"
    return table.assign(**{f"productive_{name}": timeline[name].iloc[row] for name in ("transcript", "age", "months")})


def _classify_onset(timeline: pd.DataFrame, row: int) -> str:
    """A sign is new only if, at a constant rate, its uses would hardly all have come from this transcript on."""
    sizes = timeline["utterances"].to_numpy()
    uses = timeline["uses"].to_numpy()[row:]
    effective_uses = uses.sum() / estimate_dispersion(uses, sizes[row:])
    if (sizes[row:].sum() / sizes.sum()) ** effective_uses < _SIGNIFICANCE:
        return "new"
    return ALREADY_PRESENT if _is_early(timeline, row) else "too rare to date"


def _is_early(timeline: pd.DataFrame, row: int) -> bool:
    return bool(timeline["utterances"].iloc[:row].sum() <= _EARLY_SHARE * timeline["utterances"].sum())


def _count_fillers_so_far(run: PosteriorView, sign_index: int) -> np.ndarray:
    """By draw and transcript: the distinct fillers up to and including it, in the frame's most varied slot."""
    slots = FrameSlots.from_run(run, np.array([sign_index]))
    uses = slots.list_uses()
    uses["transcript"] = _map_utterances_to_transcripts(run)[_map_words_to_utterances(run)[uses["word"]]]
    first_uses = uses.groupby(["pair", "draw"], as_index=False)["transcript"].min()
    counts = []
    for slot in range(run.problem.inventory.slots[sign_index]):
        in_slot = first_uses[first_uses["pair"] // len(slots.substrings) == slot]
        counts.append(_count_by_transcript(run, in_slot["draw"].to_numpy(), in_slot["transcript"].to_numpy()))
    return np.cumsum(counts, axis=2).max(0)


def _count_by_transcript(run: PosteriorView, draws: np.ndarray, transcripts: np.ndarray) -> np.ndarray:
    shape = (count_draws(run), len(run.train.transcripts))
    return np.bincount(draws * shape[1] + transcripts, minlength=np.prod(shape)).reshape(shape)


def _find_uses(run: PosteriorView, sign: str) -> tuple[np.ndarray, np.ndarray]:
    """For each use in any draw: the draw, and the utterance's index in the training corpus."""
    sign_index = find_sign(run.problem.inventory, sign)
    flat_indices = []
    offset = 0
    for block in iterate_blocks(run):
        flat_indices.append(offset + np.flatnonzero(block == sign_index))
        offset += block.size
    draws, nodes = np.divmod(np.concatenate(flat_indices), run.store.word_count)
    return draws, _map_words_to_utterances(run)[nodes]


def _map_words_to_utterances(run: PosteriorView) -> np.ndarray:
    return np.repeat(run.problem.order, np.diff(run.problem.starts))


def _map_utterances_to_transcripts(run: PosteriorView) -> np.ndarray:
    sizes = [len(transcript) for transcript in run.train.transcripts]
    return np.repeat(np.arange(len(sizes)), sizes)
