"""Transcripts, treebanks, tables and text, read into utterances that are selected, filtered and in order of age."""

from ubpcfg.corpus.age import Age, AgeRange
from ubpcfg.corpus.collection import Corpus
from ubpcfg.corpus.filters import DEFAULT_POSTCODES, Filters
from ubpcfg.corpus.overlap import check_disjoint
from ubpcfg.corpus.reading import list_speakers, read
from ubpcfg.corpus.records import Transcript, Utterance
from ubpcfg.corpus.tags import CLASSES
from ubpcfg.corpus.words import split_words

__all__ = [
    "CLASSES",
    "DEFAULT_POSTCODES",
    "Age",
    "AgeRange",
    "Corpus",
    "Filters",
    "Transcript",
    "Utterance",
    "check_disjoint",
    "list_speakers",
    "read",
    "split_words",
]
