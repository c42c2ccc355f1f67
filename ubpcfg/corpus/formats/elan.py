"""ELAN annotation files, parsed by rustling. Each annotation of a speech tier is an utterance."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from ubpcfg.corpus.files import Document
from ubpcfg.corpus.tabular.columns import ColumnMapping
from ubpcfg.corpus.tabular.table import Table, TableOrigin, build_table
from ubpcfg.corpus.tags import split_mor_tier
from ubpcfg.errors import InputError

if TYPE_CHECKING:
    from rustling.elan import Tier

SUFFIXES = (".eaf",)

_ROOT_ELEMENT = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<ANNOTATION_DOCUMENT\b")
_SPEAKER_CODE = re.compile(r"[A-Z]{2}[A-Z\d]")
# In a tier's name or linguistic type.
_NON_SPEECH_TIER = re.compile(
    r"comment|gestur|gaze|pointing|context|activit|action|situation|translat|gloss|morph|phon|token|noise|event|coding"
    r"|(?<![a-z])(?:notes?|codes?|words?|ref|ft|pos|ipa|on_off)(?![a-z])",
    re.IGNORECASE,
)
_HEADER = ("utterance", "speaker", "tags", "child")


def is_elan(text: str) -> bool:
    return bool(_ROOT_ELEMENT.match(text))


def read_elan(document: Document, mapping: ColumnMapping) -> Table:
    """Read the speech tiers, or those that `mapping` names as `utterance`, in order of time."""
    tiers = _parse_tiers(document)
    speech_tiers = _select_speech_tiers(document, tiers, mapping)
    codes = _assign_speaker_codes(speech_tiers)
    child_name = next((tier.participant for tier in speech_tiers if tier.id == "CHI" != tier.participant), "")
    mor_tiers = [tier for tier in tiers if tier.parent_id in codes and re.match(r"%?mor\b", tier.id)]
    tags = {annotation.parent_id: annotation.value for tier in mor_tiers for annotation in tier.annotations}
    timed_rows = []
    for tier in speech_tiers:
        start_time = 0
        for annotation in tier.annotations:
            start_time = annotation.start_time or start_time  # an unaligned annotation follows the previous one
            items = " ".join(split_mor_tier(tags.get(annotation.id, "")))
            timed_rows.append((start_time, (annotation.value, codes[tier.id], items, child_name)))
    timed_rows.sort(key=lambda timed_row: timed_row[0])
    origin = TableOrigin(document.name, document.label, document.directory, "annotation at millisecond")
    table = build_table(origin, _HEADER, timed_rows, ColumnMapping())
    used_ids = {tier.id for tier in speech_tiers + mor_tiers}
    ignored_ids = [tier.id for tier in tiers if tier.id not in used_ids and tier.annotations]
    notes = (f"Ignored the tiers {', '.join(ignored_ids)} of {{names}}.",) if ignored_ids else ()
    return table._replace(columns={"utterance": "annotation"}, notes=notes)


def _parse_tiers(document: Document) -> list[Tier]:
    from rustling.elan import ELAN

    try:
        tiers = list(ELAN.from_strs([document.text], parallel=False).tiers()[0].values())
    except ValueError as error:
        raise InputError(f"{document.label}: cannot be read as ELAN ({error}); save it again from ELAN") from error
    # rustling merges concatenated documents, and keeps only the last of the tiers that share a name.
    if document.text.count("</ANNOTATION_DOCUMENT>") != 1:
        raise InputError(f"{document.label}: not one complete ELAN document; save it again from ELAN")
    if len(re.findall(r"<TIER\s[^>]*[^/]>", document.text)) > len(tiers):
        raise InputError(f"{document.label}: two tiers have the same TIER_ID; rename one")
    return tiers


def _select_speech_tiers(document: Document, tiers: list[Tier], mapping: ColumnMapping) -> list[Tier]:
    if names := mapping.names.get("utterance"):
        requested_ids = {name.strip().lower() for name in names.split(",")}
        selected = [tier for tier in tiers if tier.id.lower() in requested_ids]
    else:
        selected = [
            tier
            for tier in tiers
            if not tier.parent_id and not _NON_SPEECH_TIER.search(f"{tier.id} {tier.linguistic_type_ref}")
        ]
    selected = [tier for tier in selected if tier.annotations]
    if not selected:
        available = ", ".join(tier.id for tier in tiers) or "no tiers"
        raise InputError(
            f"{document.label}: no ELAN tier of utterances among {available}; "
            "name the tiers with --column utterance=TIER,TIER"
        )
    return selected


def _assign_speaker_codes(tiers: list[Tier]) -> dict[str, str]:
    """Return each tier's speaker: its participant, unless its name is a code or the participant has several tiers."""
    tier_counts = Counter(tier.participant for tier in tiers)
    return {
        tier.id: tier.participant
        if tier.participant and tier_counts[tier.participant] == 1 and not _SPEAKER_CODE.fullmatch(tier.id)
        else tier.id
        for tier in tiers
    }
