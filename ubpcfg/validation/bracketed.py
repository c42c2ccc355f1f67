"""Phrase-structure trees in the Penn Treebank's notation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ubpcfg.corpus.files import Document
from ubpcfg.corpus.words import normalize_token
from ubpcfg.validation.treebank import GoldTree

SUFFIXES = (".trees", ".tree", ".mrg", ".parsed", ".psd", ".ptb", ".txt")

_COMMENT_LINE = r"^[ \t]*[#;].*"
_FIRST_TREE = re.compile(rf"(?:\s|{_COMMENT_LINE})*+\(", re.MULTILINE)
_TOKEN = re.compile(rf"{_COMMENT_LINE}|\(\s*(?P<label>[^\s()]*)|(?P<close>\))|(?P<leaf>[^\s()]+)", re.MULTILINE)
_UNSPOKEN_LABEL = re.compile(r"-NONE-.*|ID|CODE")  # traces, and the Penn historical corpora's metadata
_UNSPOKEN_LEAF = re.compile(r"\*.*|-[LR][RCS]B-|[\W_]+")  # traces, escaped brackets and punctuation


@dataclass
class _OpenNode:
    label: str
    offset: int  # of its bracket in the text
    first_word: int
    child_count: int = 0


def is_bracketed(text: str) -> bool:
    return bool(_FIRST_TREE.match(text))


def read_bracketed_trees(document: Document) -> Iterator[GoldTree]:
    """Yield each tree, which may take several lines. A word's tag is the label of a node with no other child."""
    stack: list[_OpenNode] = []
    words: list[str] = []
    tags: list[str] = []
    constituents: list[range] = []
    follows_word = False
    for match in _TOKEN.finditer(document.text):
        if match.lastgroup is None:
            continue
        if cause := _find_syntax_error(match, stack):
            raise document.create_error(document.get_line_number(match.start()), cause)
        if match["close"]:
            node = stack.pop()
            constituents.append(range(node.first_word, len(words)))
            if follows_word and node.child_count == 1:
                tags[-1] = node.label
        elif stack:
            stack[-1].child_count += 1
        if match["label"] is not None:
            stack.append(_OpenNode(match["label"], match.start(), len(words)))
        word = _normalize_leaf(match["leaf"], stack[-1].label) if match["leaf"] else ""
        follows_word = bool(word)
        if word:
            words.append(word)
            tags.append("")
        if not stack:
            yield GoldTree.from_constituents(words, tags, constituents, [True] * len(words))
            words.clear()
            tags.clear()
            constituents.clear()
    if stack:
        raise document.create_error(document.get_line_number(stack[0].offset), "this tree's ( is never closed")


def _find_syntax_error(match: re.Match[str], stack: list[_OpenNode]) -> str | None:
    if not stack and match["label"] is None:
        return f"{match[0]!r} is outside any tree; check that the brackets before it are balanced"
    if stack and match["label"] == "":
        return "a node has no label, or the tree before it is not closed; write trees as (S (NP (PRP it)) (VP ...))"
    return None


def _normalize_leaf(leaf: str, label: str) -> str:
    """Return the leaf in the corpus's spelling, or "" if it is not a spoken word."""
    return "" if _UNSPOKEN_LABEL.fullmatch(label) or _UNSPOKEN_LEAF.fullmatch(leaf) else normalize_token(leaf)
