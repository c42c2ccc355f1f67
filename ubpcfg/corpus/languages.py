"""Selecting utterances by language, so that one grammar is not fitted to two languages."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ubpcfg.corpus.filters import split_list
from ubpcfg.corpus.recording import Content, Recording
from ubpcfg.corpus.selection import Notes
from ubpcfg.errors import InputError

_OTHER_LANGUAGE_REASON = "other language"


def select_language(
    recordings: Sequence[Recording],
    contents: list[Content],
    language: str | Iterable[str] | None,
    notes: Notes,
    input_label: str,
) -> list[Content]:
    """Exclude the utterances that are not in `language`, which by default is the main language of most transcripts."""
    selected = {code.lower() for code in split_list(language or "")}
    if "all" in selected:
        return contents
    main_languages = Counter(recording.language for recording in recordings if recording.language)
    present = {parsed.language for content in contents for parsed in content.utterances} - {""} | set(main_languages)
    if main_languages and (absent := selected - present):
        raise InputError(
            f"{input_label}: no language {', '.join(sorted(absent))}; the languages are {', '.join(sorted(present))}"
        )
    if selected and not present:
        notes.add_note("No languages are marked: every utterance is used.")
    # Unmarked utterances are in the selected language, unless that language is marked where it occurs.
    unmarked = set() if selected and selected <= present and not main_languages else {""}
    selected = selected or {code for code, _ in main_languages.most_common(1)}
    if not present - selected and unmarked:
        return contents
    results = [
        _exclude_languages(content, recording.language, selected | unmarked)
        for recording, content in zip(recordings, contents, strict=True)
    ]
    if not language and results != contents:
        others = ", ".join(sorted(present - selected))
        notes.add_note(
            f"Left out the utterances in {others}: choose languages with --language, or give --language all."
        )
    return results


def _exclude_languages(content: Content, main_language: str, selected: set[str]) -> Content:
    utterances = [
        parsed
        if (parsed.language or main_language) in selected
        else parsed._replace(exclusion_reason=_OTHER_LANGUAGE_REASON)
        for parsed in content.utterances
    ]
    return content._replace(utterances=utterances)
