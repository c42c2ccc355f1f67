import random

import pytest

from tests.corpus.samples import build_chat, build_distinct_lines, list_texts
from ubpcfg import InputError, read
from ubpcfg.corpus import check_disjoint
from ubpcfg.corpus.copies import find_shared_speech

DATED_FILES = {"a.cha": build_chat("fourth .", age="2;10.01"), "d.cha": build_chat("first .", age="2;00.00")}
LINES = build_distinct_lines("cat", 100)
OTHER_LINES = build_distinct_lines("dog", 100)


@pytest.mark.parametrize(
    "copy",
    [
        {"copy.cha": DATED_FILES["a.cha"]},
        {"backup/a.CHA": "\ufeff" + DATED_FILES["a.cha"].replace("\n", "\r\n")},
        {"tagged.cha": DATED_FILES["a.cha"].replace("@End", "%mor:\tadj|fourth .\n@End")},
        {"ageless.cha": build_chat("fourth .", age="")},
    ],
)
def test_a_transcript_given_twice_counts_once(write_directory, copy):
    path = write_directory(DATED_FILES | copy)
    corpus = read([path, path / "d.cha"])
    assert list_texts(corpus) == ["first", "fourth"]
    assert "2 transcripts given twice" in corpus.notes[0]


def test_the_same_words_at_another_age_are_no_copy(write_directory):
    assert (
        len(read(write_directory({"a.cha": build_chat("more ."), "b.cha": build_chat("more .", age="2;03.16")}))) == 2
    )


def sample_lines(seed, type_count, length):
    return random.Random(seed).choices(build_distinct_lines("cat", type_count), k=length)


EDITIONS = {
    "identical": (LINES, LINES),
    "short and identical": (LINES[:4], LINES[:4]),
    "short and corrected": (LINES[:8], [*LINES[:3], "dog .", *LINES[4:8]]),
    "first and last lines changed": (LINES, ["hello .", *LINES[1:-1]]),
    "every third line changed": (LINES, [line if n % 3 else OTHER_LINES[n] for n, line in enumerate(LINES)]),
    "a third verbatim": (LINES, OTHER_LINES[:66] + LINES[:34]),
    "reordered": (LINES, random.Random(0).sample(LINES, 100)),
    "excerpt": (LINES, LINES[40:55]),
    "repetitive and corrected": (sample_lines(0, 8, 200), ["hello .", *sample_lines(0, 8, 200)[5:]]),
}


@pytest.mark.parametrize("age", ["2;03.15", "2;09.01", ""])
@pytest.mark.parametrize("edition", EDITIONS)
def test_a_copy_is_skipped_at_any_age(write_directory, edition, age):
    original, copy = EDITIONS[edition]
    corpus = read(write_directory({"a.cha": build_chat(*original), "b.cha": build_chat(*copy, age=age)}))
    assert [transcript.name for transcript in corpus.transcripts] == ["a.cha"]
    assert corpus.notes == ("Skipped 1 transcript given twice: b.cha (a copy of a.cha).",)


def test_the_whole_transcript_is_kept_instead_of_an_earlier_excerpt(write_directory):
    corpus = read(write_directory({"a.cha": build_chat(*LINES[:20], age="2;00.00"), "b.cha": build_chat(*LINES)}))
    assert (len(corpus), "a.cha (a copy of b.cha)" in corpus.notes[0]) == (100, True)


def test_a_corrected_copy_is_not_test_data(write_directory):
    path = write_directory({"old.cha": build_chat(*LINES), "new.cha": build_chat("hello .", *LINES[1:-1])})
    with pytest.raises(InputError, match="in both"):
        check_disjoint(read(path / "old.cha"), read(path / "new.cha"))


def test_a_second_transcription_is_kept_and_named(write_directory):
    second = [OTHER_LINES[n] if n % 3 else line for n, line in enumerate(LINES)]
    corpus = read(write_directory({"a.cha": build_chat(*LINES), "b.cha": build_chat(*second)}))
    assert (len(corpus), "same speech is in both a.cha and b.cha" in corpus.notes[0]) == (200, True)
    assert find_shared_speech(corpus.transcripts[:1], corpus.transcripts[1:]) == [(0, 0)]


@pytest.mark.parametrize(("type_count", "length"), [(3, 200), (10, 200), (30, 30), (100, 100), (100, 400)])
def test_independent_samples_of_a_small_language_are_no_copies(write_directory, type_count, length):
    files = {f"{seed}.cha": build_chat(*sample_lines(seed, type_count, length)) for seed in range(30)}
    corpus = read(write_directory(files))
    assert (len(corpus.transcripts), corpus.notes) == (30, ())
