"""`ubpcfg.compare_with_input`: a child's frames and grammar beside the speech that the child heard."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.sampling import check_count
from ubpcfg.errors import InputError
from ubpcfg.presentation.formats import format_cells
from ubpcfg.productivity import defaults
from ubpcfg.productivity.caregiver.frame_uses import list_frequent_frames, summarize_frames, tabulate_frames
from ubpcfg.productivity.frames import parse_frame
from ubpcfg.productivity.serialization import convert_for_json

_SHOWN_FRAMES = 15


@dataclass(frozen=True, eq=False, repr=False)
class InputComparison:
    """The tables of `compare_with_input`, which defines their columns.

    Attributes
    ----------
    frames
        By frame: its uses and fillers in both speakers' speech, who used it first, and the share of echoes.
    scores
        By grammar and test set: the perplexity of each speaker's grammar on each speaker. None without models.
    models
        `best` and a Kneser-Ney n-gram, each without and with the input, and ratios of their perplexities.
    """

    frames: pd.DataFrame
    scores: pd.DataFrame | None
    models: pd.DataFrame | None

    @property
    def summary(self) -> dict[str, Any]:
        """The columns of `frames`, over all frames."""
        return summarize_frames(self.frames)

    def to_dict(self) -> dict[str, Any]:
        """Return everything, for strict JSON."""
        return convert_for_json({"summary": self.summary} | vars(self))

    def _format_tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "All frames": pd.DataFrame([self.summary]),
            f"The first {min(_SHOWN_FRAMES, len(self.frames))} frames": self.frames.head(_SHOWN_FRAMES),
            "Each speaker's grammar on each speaker's later utterances": self.scores,
            "The child's later utterances; ratio is the model's perplexity over the baseline's": self.models,
        }
        return {title: format_cells(table) for title, table in tables.items() if table is not None and len(table)}

    def __repr__(self) -> str:
        return "\n\n".join(f"{title}\n{table.to_string(index=False)}" for title, table in self._format_tables().items())

    def _repr_html_(self) -> str:
        tables = self._format_tables().items()
        return "".join(f"<p>{html.escape(title)}</p>{table.to_html(index=False, border=0)}" for title, table in tables)


def compare_with_input(
    child: Corpus,
    caregiver: Corpus,
    frames: Sequence[str] | None = None,
    *,
    min_uses: int = defaults.MIN_FRAME_USES,
    window: int = defaults.ECHO_WINDOW,
    models: bool = True,
    words: int = defaults.CHILD_WORDS,
    input_words: int = defaults.INPUT_WORDS,
    seed: int = 0,
) -> InputComparison:
    """Compare a child's frames and grammar with the input.

    Parameters
    ----------
    child, caregiver
        The two speakers' speech. Echoes and first uses need both to be read from the same transcripts.
    frames
        Frames with one slot, such as `i want _`. By default `word _` for each of the child's frequent words.
    min_uses
        The fewest uses by the child of a default frame.
    window
        The number of turns, of any speaker, in which a caregiver's use makes the child's an echo.
    models
        Whether to fit and score grammars.
    words, input_words
        The most words of the child and of the caregiver that a model learns from.
    seed
        Fixes the samples and the chains.

    Returns
    -------
    InputComparison

    Notes
    -----
    The columns of `frames`:

    - `uses`, `input_uses`, `per_1000`, `input_per_1000`: each speaker's uses, and those per 1,000 words.
    - `fillers`, `input_fillers`: each speaker's distinct fillers.
    - `shared_fillers`: the share of the child's distinct fillers that the caregiver also puts in this frame.
    - `child_first`: 1 if the child used the frame before the caregiver did, within the selected ages, and otherwise 0.
    - `child_first_chance`: the child's share of the utterances with the frame, which is that probability if their
      order is random.
    - `echo`: the share of the child's uses that the caregiver said, with the same filler, in the `window` turns
      before.
    - `echo_chance`: the same if each use were at a random one of the child's turns in its transcript.

    `summary` has the rank correlation of the two speakers' frequencies, the echoes over all uses, and the other
    columns' means.

    The models learn from random samples of the earlier speech. Perplexity is of distinct utterances of known words,
    given two or more words. Each grammar is the mean of eight draws from one chain of 100 sweeps of `best`. In
    `scores`, both grammars learn from equally many words and are scored on the utterances whose words both know;
    `ceiling` is the share of the held-out utterances whose words the one grammar knows.

    In `models`, `best + input` interpolates two grammars at every word and at the utterance's end, where h is all the
    earlier words of the utterance::

        P(w | h) = (1 − λ) · P_child(w | h) + λ · P_both(w | h)

    P_child is fitted to the child's speech, and P_both to the child's and the input pooled. λ, the `input_weight`, is
    a maximum-likelihood estimate: the same split is made again within the earlier speech, both grammars are fitted
    there, and λ is fitted to that inner held-out part. The final grammars are then fitted afresh. This is a mixture of
    two posterior predictive distributions, and not one hierarchical model.

    `n-gram + input` is the same interpolation of two Kneser-Ney models, with its own λ. Their order (2 to 4), and
    whether they count tokens or distinct utterances, are chosen on the inner split. Each `ratio` is a model's
    perplexity over its `baseline`'s, with a 95% t interval over the test utterances.
    """
    if not (isinstance(child, Corpus) and isinstance(caregiver, Corpus) and child and caregiver):
        raise InputError("child and caregiver must be corpora with utterances; ubpcfg.read(path) gives one")
    speakers = {(each.source, code) for each in child.transcripts for code in each.speakers or ("",)}
    if any((each.source, code) in speakers for each in caregiver.transcripts for code in each.speakers or ("",)):
        raise InputError("child and caregiver hold the same speaker in the same transcripts; choose another caregiver")
    check_count("min_uses", min_uses)
    check_count("window", window)
    check_count("words", words, defaults.MIN_WORDS)
    check_count("input_words", input_words, defaults.MIN_WORDS)
    check_count("seed", seed, 0)
    texts = [frames] if isinstance(frames, str) else frames
    parsed_frames = list_frequent_frames(child, min_uses) if texts is None else list(map(parse_frame, texts))
    table = tabulate_frames(child, caregiver, parsed_frames, window)
    if not models:
        return InputComparison(table, None, None)

    from ubpcfg.productivity.caregiver.scores import score_models

    return InputComparison(table, *score_models(child, caregiver, words, input_words, seed))
