import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.samples import build_chat, list_texts
from ubpcfg import Corpus, InputError, read
from ubpcfg.corpus import CLASSES, Age, Transcript, Utterance


@pytest.fixture
def corpus(write_directory):
    files = {
        "020100.cha": build_chat("more juice .", "more .", "xxx .", "dat [: that] one .", age="2;01.00"),
        "020200.cha": build_chat("more juice .", "no .", "my cup .", "my cup .", "oh . [+ R]", age="2;02.00"),
        "020300.cha": build_chat("xxx .", age="2;03.00"),
    }
    return read(write_directory(files))


def test_holding_out_counts_only_transcripts_with_speech(corpus):
    train, test = corpus.hold_out(1)
    assert list_texts(train) == ["more juice", "more", "that one"]
    assert test.test_sentences == [("more", "juice"), ("my", "cup")]
    assert (train.excluded, test.excluded) == ({"unintelligible": 2}, {"postcode": 1})


def test_holding_out_a_fraction(corpus):
    train, test = corpus.hold_out(0.3)
    assert (len(train), list_texts(test)) == (5, ["my cup", "my cup"])
    assert (train.excluded, test.excluded) == (corpus.excluded, {})


@pytest.mark.parametrize("amount", [2, 0, -1, 1.5, 0.001, 0.999, float("nan")])
def test_impossible_hold_outs_are_refused(corpus, amount):
    with pytest.raises(InputError, match="hold"):
        corpus.hold_out(amount)


def test_summary_has_the_counts(corpus):
    rows = corpus.summary()[["age", "utterances", "mlu", "types", "tokens"]].to_numpy().tolist()
    assert rows == [["2;1.0", 3, 5 / 3, 4, 5], ["2;2.0", 4, 7 / 4, 5, 7]]
    assert corpus.to_frame().utterance.tolist() == list_texts(corpus)


def test_select_filters_by_age(corpus):
    assert list_texts(corpus.select(age="2;2-")) == list_texts(corpus)[3:]


def test_markup_stays_text_in_a_notebook():
    assert "<script>" not in Corpus.from_sentences(["more"], name="<script>")._repr_html_()


def test_the_digest_follows_words_and_their_boundaries():
    variants = [[("a", "b")], [("a b",)], [("a",), ("b",)], [("b",), ("a",)]]
    assert len({Corpus.from_sentences(sentences).digest for sentences in variants}) == 4
    assert Corpus.from_sentences(["A b."], name="other").digest == Corpus.from_sentences(variants[0]).digest


@st.composite
def draw_utterance(draw):
    words = draw(st.lists(st.sampled_from(["X", "_", "noun", "|"]) | st.text(), min_size=1, max_size=4))
    tags = st.tuples(*[st.sampled_from(CLASSES)] * len(words))
    clitics = st.tuples(*[st.sampled_from(["|", "|'s"])] * len(words))
    return Utterance(tuple(words), draw(st.none() | tags), draw(st.just(()) | clitics), draw(st.booleans()))


transcripts = st.builds(
    Transcript,
    name=st.text(),
    age=st.sampled_from([None, Age(2), Age(2, 0), Age(2, 0, 0), Age(0, 11, 30)]),
    utterances=st.lists(draw_utterance(), max_size=4).map(tuple),
    excluded=st.sampled_from([(), (("incomplete", 2), ("postcode", 1))]),
    replaced=st.integers(0, 9),
    guessed=st.integers(0, 9),
    source=st.text("0af"),
    speakers=st.sampled_from([(), ("CHI", "MOT")]),
    span=st.sampled_from([None, (3, 7)]),
)
corpora = st.builds(Corpus, st.lists(transcripts, max_size=4), st.lists(st.text(), max_size=2))


@given(corpora)
def test_storing_loses_nothing(corpus):
    assert Corpus.from_json(corpus.to_json().encode("ascii").decode()) == corpus
    assert pickle.loads(pickle.dumps(corpus)) == corpus


@given(corpora, st.data())
def test_slices_are_those_of_the_list_of_utterances(corpus, data):
    start, stop = sorted(data.draw(st.integers(0, len(corpus))) for _ in range(2))
    assert corpus.slice(start, stop).utterances == corpus.utterances[start:stop]


FORMAT_1 = """{"format":1,"notes":["A note."],"strings":["ben's","cup","propn","noun","|'s","|"],
"sequences":[[0,1],[1],[2,3],[4,5],[]],"utterances":{"words":[0,1],"tags":[2,null],"clitics":[3,4]},
"transcripts":[{"name":"a.cha","replaced":1,"guessed":0,"source":"0f","age":"2;3.15","excluded":{"postcode":2},
"span":[4,7],"utterances":[0,1,0]}]}"""


def test_format_1_is_still_read_and_written():
    tagged = Utterance(("ben's", "cup"), ("propn", "noun"), ("|'s", "|"))
    stored_utterances = (tagged, Utterance(("cup",)), tagged)
    corpus = Corpus(
        [Transcript("a.cha", Age(2, 3, 15), stored_utterances, (("postcode", 2),), 1, 0, "0f", (4, 7))], ["A note."]
    )
    assert Corpus.from_json(FORMAT_1) == corpus
    assert json.loads(corpus.to_json()) == json.loads(FORMAT_1)


@pytest.mark.parametrize(
    "text", ["", "[]", FORMAT_1[:-9], FORMAT_1.replace('"format":1', '"format":2'), FORMAT_1.replace("0,1,0", "0,9,0")]
)
def test_damaged_or_newer_json_is_refused(text):
    with pytest.raises(InputError, match="cannot read the stored corpus"):
        Corpus.from_json(text)
