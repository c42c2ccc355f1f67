"""Traceback and the Chunk-Based Learner, as tables and as a section of a run's or a study's page."""

from collections.abc import Mapping

import pandas as pd

from ubpcfg.corpus import Corpus
from ubpcfg.reporting.page import Block, Section, Table
from ubpcfg.reporting.scores import pivot_scores, stack_tables
from ubpcfg.rivals.chunks.simulation import simulate_learner
from ubpcfg.rivals.scores import format_scores
from ubpcfg.rivals.traceback.analysis import derive_targets

TABLE_NAMES = ("traceback", "traceback_outcomes", "derivations", "chunk_scores", "chunks")
QUOTING_TABLE_NAMES = ("derivations", "chunks")

_TITLE = "Traceback and the Chunk-Based Learner"
_EXAMPLE_COUNT = 15  # derivations, and chunks, of each sample
_TRACEBACK = (
    "Traceback derives each distinct test utterance from fixed strings and frames that two training utterances hold. "
    "A 'free' slot takes any unit, and a 'pos' slot only a part of speech that it had before. The reversed control "
    "shows how much of its coverage owes nothing to word order. After ± is one standard error."
)
_CHUNKS = (
    "The Chunk-Based Learner learns here from the training utterances alone. It cuts a multiword utterance into known "
    "chunks and puts those in order, which is easier than ordering words: an utterance that is one chunk is always "
    "right."
)


def tabulate_rivals(train: Corpus, test: Corpus) -> dict[str, pd.DataFrame]:
    """Return the tables of `TABLE_NAMES`, or none if `test` has no multiword utterance."""
    test = test.distinct()
    if not test:
        return {}
    slot_kinds = ["free", "pos"] if train.has_reliable_tags and test.has_reliable_tags else ["free"]
    results = {slots: derive_targets(train, test, slots) for slots in slot_kinds}
    simulation = simulate_learner(train, Corpus([]), test.sentences)
    return {
        "traceback": stack_tables("slots", {slots: result.summary() for slots, result in results.items()}),
        "traceback_outcomes": stack_tables("slots", {slots: result.outcomes() for slots, result in results.items()}),
        "derivations": stack_tables("slots", {slots: result.to_frame() for slots, result in results.items()}),
        "chunk_scores": simulation.summary(),
        "chunks": simulation.chunks(min_words=2),
    }


def build_rival_section(tables: Mapping[str, pd.DataFrame]) -> Section:
    if "traceback" not in tables:
        return Section(_TITLE, [])
    traced = tables["derivations"].query("slots == 'free' and operations > 0")
    derivations = _select_examples(traced).filter(["sample", "utterance", "derivation"])
    blocks: list[Block] = [
        _TRACEBACK,
        Table("Traceback", pivot_scores(tables["traceback"], ["slots"], "measure", "share")),
        Table(
            "Traceback by operations, and its failures by kind",
            pivot_scores(tables["traceback_outcomes"], ["slots"], "outcome", "share"),
            folded=True,
        ),
        Table("The first derivations. A filler is in brackets, and + adds a unit.", derivations, folded=True),
        _CHUNKS,
        Table("Production by the Chunk-Based Learner", format_scores(tables["chunk_scores"])),
    ]
    if len(tables.get("chunks", ())):
        blocks.append(Table("The most frequent multiword chunks", _select_examples(tables["chunks"]), folded=True))
    return Section(_TITLE, blocks)


def _select_examples(table: pd.DataFrame) -> pd.DataFrame:
    return (table.groupby("sample", sort=False) if "sample" in table else table).head(_EXAMPLE_COUNT)
