"""Test data that are also training data, and new speech that only resembles them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ubpcfg
from ubpcfg import Corpus, InputError
from ubpcfg.evaluation.held_out import prepare_test_set


def draw_zipf_lines(count, seed):
    """About two in five of these occur once."""
    return [f"say w{rank}" for rank in np.random.default_rng(seed).zipf(1.2, count)]


def shuffle_lines(lines):
    return np.random.default_rng(0).permutation(lines).tolist()


def is_refused(train, test):
    try:
        prepare_test_set(test, train if isinstance(train, Corpus) else Corpus.from_sentences(train), distinct=True)
    except InputError as error:
        assert "in both the training and the test data" in str(error)
        return True
    return False


LINES = draw_zipf_lines(2000, seed=0)
NEW_LINES = draw_zipf_lines(2000, seed=1)
COPIES = {
    "whole": LINES,
    "shuffled": shuffle_lines(LINES),
    "sorted": sorted(LINES),
    "excerpt": LINES[500:600],
    "random sample": shuffle_lines(LINES)[:200],
    "distinct": sorted(set(LINES[:300])),
    "shuffled and edited": shuffle_lines(LINES[:300] + NEW_LINES[:15]),
    "shuffled among new lines": shuffle_lines(LINES + NEW_LINES),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_is_refused(name):
    assert is_refused(LINES, COPIES[name])


def test_a_tiny_reordered_list_is_refused():
    assert is_refused(["a b", "a c", "d"], ["d", "A c.", "a b"])
    assert not is_refused(["a b", "a c", "d"], ["a b"])


@given(st.integers(0, 10**6), st.integers(20, 2000), st.integers(20, 2000), st.booleans(), st.booleans())
def test_independent_samples_are_accepted(seed, train_size, test_size, is_closed_language, is_sorted):
    size = train_size + test_size
    if is_closed_language:
        lines = [f"say w{index}" for index in np.random.default_rng(seed).integers(300, size=size)]
    else:
        lines = draw_zipf_lines(size, seed)
    arrange = sorted if is_sorted else list
    assert not is_refused(arrange(lines[:train_size]), arrange(lines[train_size:]))


def test_two_speakers_who_imitate_each_other_are_accepted_as_lists():
    child = [f"child w{index}" for index in range(200)]
    mother = [line if index % 4 == 0 else f"mother w{index}" for index, line in enumerate(child)]
    assert not is_refused(mother, child)


def test_a_copy_with_another_age_is_refused():
    train = Corpus.from_sentences(LINES[:200], age="2;6.19")
    assert is_refused(train, Corpus.from_sentences(LINES[:200], age="2;9.29"))


@pytest.fixture
def dialogue(tmp_path):
    """A transcript in which the mother repeats everything that the child says."""
    header = "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tCHI Target_Child, MOT Mother\n"
    turns = "".join(f"*CHI:\t{line} .\n*MOT:\t{line} .\n" for line in ("more juice", "big dog", "all gone"))
    (tmp_path / "a.cha").write_text(f"{header}{turns}@End\n", encoding="utf-8")
    return tmp_path / "a.cha"


@pytest.mark.parametrize(
    ("train_speaker", "test_speaker", "expected"),
    [("MOT", "CHI", False), ("CHI", "CHI", True), ("all", "CHI", True), ("CHI", "all", True)],
)
def test_only_a_shared_speaker_makes_one_transcript_overlap(dialogue, train_speaker, test_speaker, expected):
    train = ubpcfg.read(dialogue, speaker=train_speaker)
    stored_train = Corpus.from_json(train.to_json())
    assert is_refused(stored_train, ubpcfg.read(dialogue, speaker=test_speaker)) == expected


@pytest.mark.slow
def test_a_mothers_speech_scores_her_childs_in_real_transcripts(data):
    path = data / "childes" / "Manchester" / "Becky"
    child, mother = (ubpcfg.read(path, speaker=speaker, age="2;0-2;1") for speaker in ("CHI", "MOT"))
    assert not is_refused(mother, child)
    assert not is_refused(child, mother)
    assert is_refused(child, shuffle_lines([" ".join(words) for words in child.transcripts[1].sentences]))
    stored_mother = Corpus(replace(transcript, speakers=()) for transcript in mother.transcripts)  # as in format 1
    assert not is_refused(stored_mother, child)
    assert is_refused(stored_mother, mother)


def test_a_second_transcription_of_one_session_is_refused(data):
    corpus = ubpcfg.read(data / "childes" / "MPI-EVA-Manchester" / "Eleanor", age="3;0.14-3;0.15")
    assert is_refused(*corpus.hold_out(1))
