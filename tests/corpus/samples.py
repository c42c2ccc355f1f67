"""Invented transcripts for the tests of reading."""

from pathlib import Path

from hypothesis import strategies as st

CASES_DIRECTORY = Path(__file__).parent / "cases"


def build_chat(*lines, age="2;03.15", code="CHI", name="Ada", corpus="Toy", language="eng"):
    """Return the text of a transcript. A line that does not start with *, % or @ is the child's."""
    body = [line if line.startswith(("*", "%", "@")) else f"*{code}:\t{line}" for line in lines]
    head = [
        "@UTF8",
        "@Begin",
        f"@Languages:\t{language}",
        f"@Participants:\t{code} {name} Target_Child, MOT Mother".replace("  ", " "),
        f"@ID:\t{language}|{corpus}|{code}|{age}||||Target_Child|||",
        f"@ID:\t{language}|{corpus}|MOT|||||Mother|||",
    ]
    return "\n".join([*head, *body, "@End", ""])


def list_texts(corpus):
    return [" ".join(words) for words in corpus.sentences]


def build_distinct_lines(topic, length=40):
    """Return enough distinct main lines for a partial copy to be recognized."""
    return [f"{topic} number n{index} ." for index in range(length)]


words = st.text("abdeikmoñéßжд猫ש", min_size=1, max_size=5)
sentences = st.lists(st.lists(words, min_size=1, max_size=6).map(tuple), min_size=1, max_size=8)
