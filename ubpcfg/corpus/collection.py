"""A corpus: transcripts in order of age, and the ways to divide them."""

from __future__ import annotations

import hashlib
import html
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from numbers import Integral
from typing import TYPE_CHECKING, Any

from ubpcfg.corpus import classes, storage
from ubpcfg.corpus.age import Age, Ages, describe_ages
from ubpcfg.corpus.messages import format_count, format_counts
from ubpcfg.corpus.records import Sentence, Transcript, Utterance, compute_fingerprint
from ubpcfg.corpus.selection import Notes, select_ages
from ubpcfg.corpus.words import split_words
from ubpcfg.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Corpus:
    """Transcripts in order of age, those without an age first. A corpus is immutable.

    Parameters
    ----------
    transcripts : iterable of Transcript
        For example some of another corpus's `transcripts`.
    notes : iterable of str
        What reading skipped or assumed.
    """

    def __init__(self, transcripts: Iterable[Transcript], notes: Iterable[str] = ()) -> None:
        ordered = sorted(transcripts, key=lambda t: t.age.first_day if t.age else ())
        self.transcripts = tuple(t for t in ordered if t.utterances)
        self._empty_transcripts = tuple(t for t in ordered if not t.utterances)
        self.notes = tuple(notes)

    @property
    def _all_transcripts(self) -> tuple[Transcript, ...]:
        """The transcripts, and those without usable utterances, which count only towards `excluded`."""
        return self.transcripts + self._empty_transcripts

    @classmethod
    def from_sentences(
        cls, sentences: Iterable[str | Sequence[str]], name: str = "sentences", age: Age | str | None = None
    ) -> Corpus:
        """Build a corpus of one unfiltered transcript.

        Parameters
        ----------
        sentences : iterable of str or of sequences of str
            A string is split like a line of text; a sequence of words is kept as it is.
        name : str
            The transcript's name.
        age : Age or str, optional
            The child's age.

        Returns
        -------
        Corpus
            The sentences that have a word, in order.
        """
        if isinstance(sentences, str):
            sentences = sentences.splitlines()
        word_tuples = (split_words(s) if isinstance(s, str) else tuple(s) for s in sentences)
        utterances = tuple(Utterance(words) for words in word_tuples if words)
        source = compute_fingerprint([str(age), *(" ".join(u.words) for u in utterances)])
        return cls([Transcript(name, Age.parse(age) if isinstance(age, str) else age, utterances, source=source)])

    @property
    def utterances(self) -> list[Utterance]:
        """Every utterance, in order."""
        return [utterance for transcript in self.transcripts for utterance in transcript.utterances]

    @property
    def sentences(self) -> list[Sentence]:
        """The words of every utterance, in order."""
        return [utterance.words for transcript in self.transcripts for utterance in transcript.utterances]

    @property
    def test_sentences(self) -> list[Sentence]:
        """The distinct utterances of two or more words, in the order first seen."""
        return self.distinct().sentences

    @property
    def n_words(self) -> int:
        """The number of word tokens."""
        return sum(map(len, self.sentences))

    @property
    def tokens(self) -> str:
        """What the utterances consist of: "words", "morphemes" or "lemmas"."""
        return next((transcript.tokens for transcript in self.transcripts), "words")

    @property
    def mlu_morphemes(self) -> float | None:
        """The mean length in morphemes of the utterances with a usable `%mor` tier, if most have one."""
        return _compute_mlu_morphemes(self.utterances)

    @property
    def excluded(self) -> dict[str, int]:
        """The number of excluded utterances by reason, in descending order."""
        total: Counter[str] = Counter()
        for transcript in self._all_transcripts:
            total.update(dict(transcript.excluded))
        return dict(total.most_common())

    @property
    def replaced(self) -> int:
        """The number of words that were replaced by their target forms."""
        return sum(transcript.replaced for transcript in self.transcripts)

    @property
    def guessed(self) -> int:
        """The number of utterances without usable tags, whose words got their most frequent tags in the corpus."""
        return sum(transcript.guessed for transcript in self.transcripts)

    @property
    def has_reliable_tags(self) -> bool:
        """Whether every transcript has parts of speech, and those of at most half the utterances are guessed."""
        return classes.find_tag_problem(self.transcripts) is None

    def require_tags(self) -> None:
        """Check that the corpus `has_reliable_tags`. Every analysis that needs parts of speech calls this.

        Raises
        ------
        InputError
            A transcript has no parts of speech, or those of most utterances are guessed.
        """
        classes.require_tags(self.transcripts)

    @property
    def digest(self) -> str:
        """The SHA-256 of the word sequences, in order."""
        return hashlib.sha256(json.dumps(self.sentences).encode()).hexdigest()

    def select(self, *, age: Ages) -> Corpus:
        """Select transcripts by age.

        Parameters
        ----------
        age : str or pair
            A range of ages, as for `ubpcfg.read`.

        Returns
        -------
        Corpus
            The transcripts that are certainly in the range.
        """
        notes = Notes(self.notes)
        selected = select_ages(self._all_transcripts, age, notes, "the corpus")
        return Corpus(selected, notes.lines)

    def slice(self, start: int, stop: int) -> Corpus:
        """Select a range of utterances.

        Parameters
        ----------
        start, stop : int
            Indices into `utterances`; `stop` is exclusive.

        Returns
        -------
        Corpus
            Those utterances, still in their transcripts.
        """
        if not 0 <= start <= stop <= len(self):
            raise InputError(f"cannot take utterances {start:,} to {stop:,} of {len(self):,}")
        offsets = accumulate(map(len, self.transcripts), initial=0)
        parts = (
            transcript.slice_utterances(start - offset, stop - offset)
            for transcript, offset in zip(self.transcripts, offsets, strict=False)
            if max(start, offset) < min(stop, offset + len(transcript))
        )
        return Corpus(parts, self.notes)

    def sample(
        self,
        utterances: int | None = None,
        *,
        words: int | None = None,
        lengths: Corpus | None = None,
        vocabulary: int | Corpus | None = None,
        seed: int = 0,
    ) -> Corpus:
        """Draw a random sample of utterances without replacement, matched to a size or to another corpus.

        Parameters
        ----------
        utterances, words : int, optional
            The sample's size; give one of them. A size in words may fall short by less than one utterance. By
            default, the number of utterances of `lengths` or `vocabulary`, if that is a corpus.
        lengths : Corpus, optional
            Match the distribution of this corpus's utterance lengths.
        vocabulary : int or Corpus, optional
            Match this number of distinct words, or this corpus's. Once the sample has so many, it takes only
            utterances without a further one.
        seed : int
            Fixes the sample.

        Returns
        -------
        Corpus
            The sampled utterances, in their order and in their transcripts.

        Raises
        ------
        InputError
            The corpus is too small. The message gives a size that it allows.
        """
        from ubpcfg.corpus.sampling import sample_indices  # NumPy is not needed for reading

        if not isinstance(lengths, Corpus | None):
            raise InputError("lengths must be a corpus; ubpcfg.read(path) gives one")
        if isinstance(vocabulary, Corpus):
            if utterances is None and words is None and lengths is None:
                utterances = len(vocabulary)
            vocabulary = len({word for sentence in vocabulary.sentences for word in sentence})
        reference = None if lengths is None else lengths.sentences
        selected = set(
            sample_indices(
                self.sentences, utterances=utterances, words=words, lengths=reference, vocabulary=vocabulary, seed=seed
            )
        )
        is_selected = (index in selected for index in range(len(self)))
        parts = [
            transcript.keep_utterances(each for each in transcript.utterances if next(is_selected))
            for transcript in self._all_transcripts
        ]
        total = format_count(len(self), "utterance")
        note = f"These are a random sample, with seed {seed}, of {len(selected):,} of {total}."
        return Corpus(parts, [*self.notes, note])

    def first(self, n: int) -> Corpus:
        """Select the first utterances.

        Parameters
        ----------
        n : int
            The number of utterances.

        Returns
        -------
        Corpus
            The first `n` utterances.
        """
        return self.slice(0, n)

    def last(self, n: int) -> Corpus:
        """Select the last utterances.

        Parameters
        ----------
        n : int
            The number of utterances.

        Returns
        -------
        Corpus
            The last `n` utterances.
        """
        return self.slice(len(self) - n, len(self))

    def hold_out(self, amount: float) -> tuple[Corpus, Corpus]:
        """Split the corpus into training data and the test data that follow them.

        Parameters
        ----------
        amount : int or float
            The number of transcripts to hold out or, between 0 and 1, the fraction of utterances.

        Returns
        -------
        train, test : Corpus
            The two parts.
        """
        if isinstance(amount, Integral) and amount >= 1:
            if amount >= len(self.transcripts):
                raise InputError(
                    f"cannot hold out {amount} of {format_count(len(self.transcripts), 'transcript')}: "
                    "none would be left to train on; hold out fewer, or a fraction of the utterances such as 0.05"
                )
            test_count = sum(map(len, self.transcripts[-int(amount) :]))
        elif 0 < amount < 1:
            test_count = round(amount * len(self))
            if not 0 < test_count < len(self):
                raise InputError(
                    f"holding out {amount} of {format_count(len(self), 'utterance')} leaves one part empty"
                )
        else:
            raise InputError(f"hold out a whole number of transcripts or a fraction between 0 and 1, not {amount}")
        train = self.first(len(self) - test_count)
        return Corpus(train.transcripts + self._empty_transcripts, self.notes), self.last(test_count)

    def distinct(self) -> Corpus:
        """Select the test set.

        Returns
        -------
        Corpus
            The first occurrence of each distinct utterance of two or more words, with its tags.
        """
        seen: set[Sentence] = set()

        def iterate_unseen(transcript: Transcript) -> Iterator[Utterance]:
            for utterance in transcript.utterances:
                if len(utterance.words) > 1 and utterance.words not in seen:
                    seen.add(utterance.words)
                    yield utterance

        return Corpus([t.keep_utterances(iterate_unseen(t)) for t in self._all_transcripts], self.notes)

    def replace_classes(self, names: str | Iterable[str]) -> Corpus:
        """Replace words by their classes: "mummy's ball" becomes "PROPN's NOUN".

        To fix a test set before replacing, score `test.distinct().replace_classes(...).sentences`.

        Parameters
        ----------
        names : str or iterable of str
            The `CLASSES` whose words are replaced.

        Returns
        -------
        Corpus
            The same utterances, with those words replaced.

        Notes
        -----
        The tags come from `%mor` (or `%umor` where there is none), a table's `part_of_speech`, or UPOS. In the older
        `%mor` style, `noun` is `n` and its compounds; `propn` is `n:prop`; `verb` is `v`, `part` and `n:gerund`; and
        `aux` is `aux`, `cop` and `mod`. Forms of "be" and words in "n't" count as `aux` even when tagged as verbs.

        A clitic stays on its tag: `NOUN's`, `l'NOUN`, and `VERB~to` for "wanna" where `%mor` splits it. An affix has
        the class `x`, so that morphemes give `NOUN -pl`.

        In a CHAT transcript with no proper-noun tag, every capitalized word but "I" and "OK" is `propn`. This relies
        on CHAT's rule that an utterance does not start with a capital, and is not applied to German.

        Where an utterance's `%mor` is missing or does not line up with its words, each word gets its commonest tag in
        the corpus, or `x` if it has none. `guessed` counts these utterances.
        """
        return Corpus(classes.replace_classes(self._all_transcripts, names), self.notes)

    def list_summary_rows(self) -> list[dict[str, Any]]:
        """Return the rows of `summary` as dictionaries of built-in types."""
        return [_summarize_transcript(transcript) for transcript in self.transcripts]

    def summary(self) -> pd.DataFrame:
        """Tabulate the transcripts.

        Returns
        -------
        pandas.DataFrame
            One row a transcript: its age, utterances, mean length of utterance in tokens, types and tokens.
            Given `%mor` tiers, there is also `mlu_morphemes`.
        """
        import pandas as pd

        columns = ["transcript", "age", "months", "utterances", "mlu", "types", "tokens"]
        return pd.DataFrame(self.list_summary_rows(), columns=columns + ["mlu_morphemes"] * bool(self.mlu_morphemes))

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the utterances.

        Returns
        -------
        pandas.DataFrame
            One row an utterance: its transcript, age, words, length and tags.
        """
        import pandas as pd

        rows = [
            (*_get_identifying_columns(t).values(), " ".join(u.words), len(u.words), u.tags and " ".join(u.tags))
            for t in self.transcripts
            for u in t.utterances
        ]
        return pd.DataFrame(rows, columns=["transcript", "age", "months", "utterance", "length", "tags"])

    def to_json(self) -> str:
        """Serialize the corpus as a run file stores it."""
        return storage.serialize_corpus(self._all_transcripts, self.notes)

    @classmethod
    def from_json(cls, text: str) -> Corpus:
        """Deserialize the result of `to_json`."""
        return cls(*storage.deserialize_corpus(text))

    def describe_changes(self) -> list[str]:
        """Return sentences for the user on what was excluded, replaced or guessed."""
        lines = []
        if excluded := self.excluded:
            lines.append(f"Left out {format_count(sum(excluded.values()), 'utterance')}: {format_counts(excluded)}.")
        if self.replaced:
            lines.append(f"Replaced {format_count(self.replaced, 'word')} by the transcriber's target form.")
        if self.guessed:
            lines.append(
                f"Guessed the parts of speech of {format_count(self.guessed, 'utterance')} "
                f"({self.guessed / len(self):.1%}), whose tags are missing or do not align with the words."
            )
        return lines

    def __len__(self) -> int:
        return sum(map(len, self.transcripts))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Corpus) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __str__(self) -> str:
        sizes = (
            format_count(len(self.transcripts), "transcript"),
            format_count(len(self), "utterance"),
            format_count(self.n_words, self.tokens.removesuffix("s")),
        )
        ages = [transcript.age for transcript in self.transcripts]
        return ", ".join(sizes) + (f", age {describe_ages(ages)}" if any(ages) else "")

    def __repr__(self) -> str:
        return f"<Corpus: {self}>"

    def _repr_html_(self) -> str:
        lines = "".join(
            f"<p>{html.escape(line)}</p>" for line in (f"Corpus: {self}.", *self.describe_changes(), *self.notes)
        )
        return lines + self.summary().to_html(index=False, max_rows=12, float_format="{:.2f}".format, na_rep="")


def _get_identifying_columns(transcript: Transcript) -> dict[str, Any]:
    age = transcript.age
    return {"transcript": transcript.name, "age": age and str(age), "months": age and age.months}


def _summarize_transcript(transcript: Transcript) -> dict[str, Any]:
    words = [word for utterance in transcript.utterances for word in utterance.words]
    sizes = {"utterances": len(transcript), "mlu": len(words) / len(transcript)}
    sizes |= {"types": len(set(words)), "tokens": len(words)}
    return (
        _get_identifying_columns(transcript) | sizes | {"mlu_morphemes": _compute_mlu_morphemes(transcript.utterances)}
    )


def _compute_mlu_morphemes(utterances: Sequence[Utterance]) -> float | None:
    counts = [utterance.morpheme_count for utterance in utterances if utterance.morpheme_count]
    return sum(counts) / len(counts) if len(counts) > classes.MAX_GUESSED_SHARE * len(utterances) else None
