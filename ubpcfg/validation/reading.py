"""From a path to a treebank."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from ubpcfg.corpus.exclusion import Exclusions, PathLike
from ubpcfg.corpus.files import Document, FileFinder
from ubpcfg.corpus.filters import Filters
from ubpcfg.corpus.formats import chat, conllu
from ubpcfg.corpus.messages import format_counts
from ubpcfg.corpus.reading import read
from ubpcfg.corpus.records import compute_file_digest
from ubpcfg.corpus.words import is_unintelligible
from ubpcfg.errors import InputError
from ubpcfg.validation import bracketed
from ubpcfg.validation.dependencies import ConlluAnnotation, GraAnnotation
from ubpcfg.validation.treebank import GoldTree, Treebank

_SUFFIX_GROUPS = (chat.SUFFIXES, conllu.SUFFIXES, bracketed.SUFFIXES)
_SELECTION_OPTIONS = ("child", "speaker", "age")


def read_gold(path: PathLike, **options: Any) -> Treebank:
    """Read annotated utterances.

    Parameters
    ----------
    path
        CoNLL-U, bracketed trees, or CHAT with `%gra` tiers: a file, or a directory or zip of one of those formats.
    **options
        Keywords of `ubpcfg.read`, such as `child`, `speaker` and `age`. By default the speaker is the target child.
        Bracketed trees cannot be selected from, and take `max_words` alone.

    Returns
    -------
    Treebank
    """
    name = os.fspath(path)
    if options.get("tokens", "words") != "words":
        raise InputError(f"gold trees are over words, so they cannot be read with tokens = {options['tokens']}")
    finder = FileFinder(_SUFFIX_GROUPS, Exclusions(options.get("exclude")))
    files = finder.iterate_files([Path(path).expanduser()])
    documents = {compute_file_digest(file.content): file.decode_text() for file in files}
    formats = {_detect_format(document): document.label for document in documents.values()}
    if len(formats) > 1:
        raise InputError(f"{' and '.join(formats.values())} have different formats; give gold trees of one format")
    if "bracketed" in formats:
        annotation = "phrase structure"
        results = _read_phrase_structure(name, documents, options)
    else:
        reader = ConlluAnnotation if "conllu" in formats else GraAnnotation
        annotation = reader.name
        results = _read_dependencies(name, documents, reader, options)
    trees = [result for result in results if isinstance(result, GoldTree)]
    excluded = dict(Counter(result for result in results if isinstance(result, str)))
    if not trees:
        raise InputError(f"{name}: no utterance has a usable tree (left out: {format_counts(excluded) or 'none'})")
    return Treebank(name, annotation, trees, excluded)


def _detect_format(document: Document) -> str:
    if chat.is_chat(document.text):
        return "chat"
    if conllu.is_conllu(document.text) or document.name.lower().endswith(conllu.SUFFIXES):
        return "conllu"
    if bracketed.is_bracketed(document.text):
        return "bracketed"
    raise InputError(f"{document.label}: not gold trees; expected CoNLL-U, bracketed trees, or CHAT with %gra tiers")


def _read_phrase_structure(name: str, documents: dict[str, Document], options: dict[str, Any]) -> list[GoldTree | str]:
    """Return each utterance's tree, or the reason for its exclusion."""
    for option in _SELECTION_OPTIONS:
        if options.get(option):
            raise InputError(f"{name}: bracketed trees give no {option}, so --{option} cannot select from them")
    filters = Filters(max_words=options.get("max_words"))
    return [
        filters.get_exclusion_reason(tree.words, unintelligible=any(map(is_unintelligible, tree.words))) or tree
        for document in documents.values()
        for tree in bracketed.read_bracketed_trees(document)
    ]


def _read_dependencies(
    name: str, documents: dict[str, Document], reader: type[ConlluAnnotation | GraAnnotation], options: dict[str, Any]
) -> list[GoldTree | str]:
    """Return each selected utterance's tree, or the reason for its exclusion."""
    corpus = read(name, **options)
    annotations = {}
    results: list[GoldTree | str] = list(Counter(corpus.excluded).elements())
    for transcript in corpus.transcripts:
        assert transcript.origin  # only a data frame has none
        digest = transcript.origin.digest
        if digest not in documents:
            raise InputError(f"{name}: {transcript.name} has no trees; give the path of the gold trees alone")
        if digest not in annotations:
            annotations[digest] = reader(documents[digest])
        results += map(annotations[digest].build_tree, transcript.utterances)
    return results
