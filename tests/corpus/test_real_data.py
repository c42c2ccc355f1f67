import csv
import re
from collections import Counter

import pandas as pd
import pytest

from tests.corpus.samples import list_texts
from ubpcfg import Corpus, InputError, read
from ubpcfg.corpus import check_disjoint, split_words

ELEANOR = "MPI-EVA-Manchester/Eleanor"
SAMPLES = {
    "thomas-2": ("Thomas", "2;0.12-2;1.22", 28, 2, (7502, 11795, 255, 697)),
    "thomas-3": ("Thomas", "3;0.0-3;1.19", 29, 1, (11849, 32869, 257, 938)),
    "eleanor-2": (ELEANOR, "2;0.2-2;0.26", 32, 2, (7408, 16730, 268, 945)),
    "eleanor-3": (ELEANOR, "3;0.0-3;0.18", 31, 2, (11739, 29494, 468, 1880)),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_four_samples(data, name):
    path, age, transcripts, held, counts = SAMPLES[name]
    corpus = read(data / "childes" / path, age=age)
    train, test = corpus.hold_out(held)
    check_disjoint(train, test)
    assert len(corpus.transcripts) == transcripts
    assert (len(train), train.n_words, len(test.distinct()), test.distinct().n_words) == pytest.approx(counts, rel=0.01)
    reference = Counter(list_texts(read(data / "text" / f"{name}.train.txt")))
    assert (reference - Counter(list_texts(train))).total() < 0.01 * len(train)
    abstract = train.replace_classes("noun,propn,verb")
    assert list(map(len, abstract.sentences)) == list(map(len, train.sentences))
    assert {"NOUN", "PROPN", "VERB"} <= {word for words in abstract.sentences for word in words}
    assert train.guessed < 0.001 * len(train)


@pytest.mark.slow
def test_all_of_thomas(data):
    corpus = read(data / "childes" / "Thomas")
    assert (len(corpus.transcripts), len(corpus)) == (279, pytest.approx(106_000, rel=0.01))
    stored = corpus.to_json()
    assert Corpus.from_json(stored) == corpus
    assert len(stored) < 35 * len(corpus)


def test_every_valid_test_file_reads_with_no_utterance_lost(data):
    paths = sorted((data / "testchat" / "good").glob("*.cha"))
    assert len(paths) > 300
    for path in paths:
        corpus = read(path, speaker="all")
        main_lines = re.findall(r"^\*", path.read_text(encoding="utf-8"), re.MULTILINE)
        assert len(corpus) + sum(corpus.excluded.values()) == len(main_lines), path.name


@pytest.mark.slow
def test_both_editions_of_eve_agree(data):
    old, new = (read(data / "childes" / name) for name in ("eve-old-mor", "eve-ud-mor"))
    assert (len(old.transcripts), len(old), old.excluded) == (8, len(new), new.excluded)
    tags = [
        (one, other)
        for a, b in zip(old.utterances, new.utterances, strict=True)
        if a.words == b.words
        for one, other in zip(a.tags, b.tags, strict=True)
    ]
    assert len(tags) > 0.9 * old.n_words
    for name in ("noun", "propn", "verb"):  # the two taggers differ, but on few words
        assert tags.count((name, name)) > 0.8 * sum(name in pair for pair in tags)
    with pytest.raises(InputError, match="in both"):
        check_disjoint(old, new.hold_out(1)[1])
    assert len(read([data / "childes" / "eve-old-mor", data / "childes" / "eve-ud-mor"], pool=True).transcripts) == 8


@pytest.mark.parametrize("name", ["eve-old-mor", "eve-ud-mor"])
def test_eve_with_all_speakers(data, name):
    corpus = read(data / "childes" / name, speaker="all")
    main_lines = sum(path.read_bytes().count(b"\n*") for path in (data / "childes" / name).glob("*.cha"))
    assert len(corpus) + sum(corpus.excluded.values()) == main_lines


def test_a_childesr_export(data):
    path = data / "childes-db" / "sachs-adults.csv"
    with path.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["speaker_code"] == "MOT"]
    corpus = read(path, speaker="MOT")
    assert len(corpus) + sum(corpus.excluded.values()) == len(rows)
    assert str(corpus.transcripts[0].age) == "1;2.29"
    assert read(pd.read_csv(path), speaker="MOT").utterances == corpus.utterances
    with pytest.raises(InputError, match=r"no speaker whose role is Target_Child.*MOT \(Mother\)"):
        read(path)


@pytest.mark.parametrize("speaker", ["CHI", "MOT"])
def test_beckys_copy_is_skipped(data, speaker):
    corpus = read(data / "childes" / "Manchester" / "Becky", age="2;6-2;6.29", speaker=speaker)
    assert corpus.notes == ("Skipped 1 transcript given twice: 020629.cha (a copy of 020619.cha).",)


@pytest.mark.slow
def test_the_treebank_gives_the_words_of_childes_db(data):
    path = data / "gold" / "en_childes-ud-test.conllu"
    text = path.read_text(encoding="utf-8")
    expected = Counter(map(split_words, re.findall(r"^# childes_toks = (.*)", text, re.MULTILINE)))
    corpus = read(path, speaker="all", pool=True, keep_incomplete=True, keep_unintelligible=True)
    assert len(corpus) == expected.total()
    assert (expected - Counter(corpus.sentences)).total() < 0.01 * len(corpus)
    assert corpus.guessed < 0.001 * len(corpus)
    eve = read(path, child="Eve", keep_incomplete=True)
    assert len(eve) == len(re.findall(r"child_name = Eve\n(?:#.*\n)*# speaker_role = Target_Child", text))
    assert eve.transcripts[0].age.months == 18


def test_real_plain_text_is_recognized(data):
    for path in (data / "text").glob("*-2.*.txt"):
        corpus = read(path)
        assert list_texts(corpus) == path.read_text(encoding="utf-8").splitlines(), path.name
