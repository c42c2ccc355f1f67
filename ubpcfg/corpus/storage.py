"""Transcripts as compact JSON. Run files hold this text, so a change other than an optional key needs a new `FORMAT`.

strings      every word, tag and clitic pattern, once
sequences    every list of words, of tags or of patterns, once, as indices into `strings`
utterances   every distinct utterance, as indices into `sequences` of its words, tags (or null) and patterns; and,
             optionally, the indices of those with guessed tags
transcripts  name, age, counts, source, span, and the utterances as indices into `utterances`; optionally speakers,
             tokens, origin (with a masked path), and each utterance's morpheme count, turn and line
"""

import itertools
import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ubpcfg.corpus.age import Age
from ubpcfg.corpus.locations import mask_path
from ubpcfg.corpus.records import Origin, Transcript, Utterance
from ubpcfg.errors import InputError

FORMAT = 1
_SCALAR_FIELDS = ("name", "replaced", "guessed", "source")
_OCCURRENCE_FIELDS = ("morpheme_count", "turn", "line")  # the last fields of `Utterance`, in order


def _create_index() -> dict[Any, int]:
    """Return a mapping that assigns each new key the next index."""
    return defaultdict(itertools.count().__next__)


def serialize_corpus(transcripts: Sequence[Transcript], notes: Sequence[str]) -> str:
    strings = _create_index()
    sequences = _create_index()
    utterances = _create_index()
    records = [_serialize_transcript(transcript, utterances) for transcript in transcripts]
    columns = {
        "words": [sequences[words] for words, _, _, _ in utterances],
        "tags": [None if tags is None else sequences[tags] for _, tags, _, _ in utterances],
        "clitics": [sequences[clitics] for _, _, clitics, _ in utterances],
    }
    if guessed := [index for (*_, has_guessed_tags), index in utterances.items() if has_guessed_tags]:
        columns["guessed"] = list(guessed)
    encoded_sequences = [[strings[string] for string in sequence] for sequence in sequences]
    content = {"strings": list(strings), "sequences": encoded_sequences, "utterances": columns, "transcripts": records}
    return json.dumps({"format": FORMAT, "notes": notes} | content, separators=(",", ":"))


def _serialize_transcript(transcript: Transcript, utterance_indices: dict[Any, int]) -> dict[str, Any]:
    record = {field: getattr(transcript, field) for field in _SCALAR_FIELDS}
    record["age"] = transcript.age and str(transcript.age)
    record["excluded"] = dict(transcript.excluded)
    record["span"] = transcript.span
    record["utterances"] = [
        utterance_indices[utterance.words, utterance.tags, utterance.clitics, utterance.has_guessed_tags]
        for utterance in transcript.utterances
    ]
    if transcript.speakers:
        record["speakers"] = transcript.speakers
    if transcript.tokens != "words":
        record["tokens"] = transcript.tokens
    if transcript.origin:
        record["origin"] = transcript.origin._replace(path=mask_path(transcript.origin.path))
    if any(utterance.turn for utterance in transcript.utterances):
        record["occurrences"] = [[getattr(each, name) for each in transcript.utterances] for name in _OCCURRENCE_FIELDS]
    return record


def deserialize_corpus(text: str) -> tuple[list[Transcript], list[str]]:
    try:
        content = json.loads(text)
        if content["format"] != FORMAT:
            raise ValueError(f"its format is {content['format']}, and this version reads format {FORMAT}")
        get_string = content["strings"].__getitem__
        sequences = [tuple(map(get_string, sequence)) for sequence in content["sequences"]]
        columns = content["utterances"]
        guessed = set(columns.get("guessed", ()))
        rows = zip(columns["words"], columns["tags"], columns["clitics"], strict=True)
        utterances = [
            Utterance(sequences[words], None if tags is None else sequences[tags], sequences[clitics], index in guessed)
            for index, (words, tags, clitics) in enumerate(rows)
        ]
        return [_deserialize_transcript(record, utterances) for record in content["transcripts"]], content["notes"]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"cannot read the stored corpus: {error}") from error


def _deserialize_origin(path: str, digest: str, recording_index: int, columns: list[str]) -> Origin:
    return Origin(path, digest, recording_index, tuple(columns))


def _deserialize_transcript(record: dict[str, Any], utterances: list[Utterance]) -> Transcript:
    selected = list(map(utterances.__getitem__, record["utterances"]))
    if "occurrences" in record:
        selected = [
            Utterance(each.words, each.tags, each.clitics, each.has_guessed_tags, *values)
            for each, *values in zip(selected, *record["occurrences"], strict=True)
        ]
    return Transcript(
        age=record["age"] and Age.parse(record["age"]),
        utterances=tuple(selected),
        excluded=tuple(record["excluded"].items()),
        span=record["span"] and tuple(record["span"]),
        speakers=tuple(record.get("speakers", ())),
        tokens=record.get("tokens", "words"),
        origin=_deserialize_origin(*record["origin"]) if "origin" in record else None,
        **{field: record[field] for field in _SCALAR_FIELDS},
    )
