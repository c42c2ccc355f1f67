import errno
import json
import os
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import staged
from staged import InputError, Learner, make_pair
from staged.io import files
from staged.io.pair_tables import parse_pairs

FORMAT_1 = Path(__file__).with_name("learner-format-1.json")
PAIRS = "event,description\nred:1 circle:1,cír cu lo ro jo\nred:2 star:2,es tre lla ro jo\n"
EXPECTED = [make_pair("red:1 circle:1", "cír cu lo ro jo"), make_pair("red:2 star:2", "es tre lla ro jo")]
LANGUAGE = files.LANGUAGES["spanish"].read_text(encoding="utf-8")

TEXT_VARIANTS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no last line end": str.rstrip,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "pasted unseen characters": lambda text: text.replace("ro jo", "ro\u200b jo\xad"),
    "double spaces": lambda text: text.replace(" ", "  "),
    "capitals": lambda text: text.replace("description", "Description").replace("{object", "{Object"),
}
TABLE_VARIANTS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "title rows": lambda text: "My pairs, second try\n,\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "empty rows and columns": lambda text: text.replace("\n", ",,\n,,,\n"),
    "index column": lambda text: "".join(f"{n or ''},{line}\n" for n, line in enumerate(text.splitlines())),
    "other order": lambda text: "".join(", ".join(line.split(",")[::-1]) + "\n" for line in text.splitlines()),
    "all quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "repeated header": lambda text: text.replace("\nred:2", "\nevent,description\nred:2"),
    "two files joined": lambda text: text.replace("\nred:2", "\n\ufeffevent,description\nred:2"),
    "the paper's notation": lambda text: text.replace("red:1 circle:1", '"{<red, (1)>, <circle, (1)>}"'),
}


@pytest.fixture
def write_file(tmp_path):
    def write(content):
        path = tmp_path / "mine"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("variant", TEXT_VARIANTS | TABLE_VARIANTS)
def test_pairs_as_people_save_them(write_file, variant):
    assert staged.read_pairs(write_file((TEXT_VARIANTS | TABLE_VARIANTS)[variant](PAIRS))) == EXPECTED


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_languages_as_people_save_them(write_file, variant):
    assert staged.read_language(write_file(TEXT_VARIANTS[variant](LANGUAGE))) == staged.read_language("spanish")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("event,description\n", "no pairs"),
        (PAIRS + "red:1,\n", "line 4: the description is missing"),
        (PAIRS + "red circle,ro jo\n", "line 4: cannot read 'red'"),
        (PAIRS + "red:1, circle:1,ro jo\n", "line 4: the row has more cells"),
        (PAIRS + 'red:1,"ro jo\nred:2,ro jo\n', "line 4: .*quotation marks"),
        (PAIRS + "red:1,Ro jo\n", r"line 4: 'Ro' and 'ro' \(line 2\) differ only"),
        (PAIRS + "Red:1,ro jo\n", "line 4: 'Red' and 'red'"),
        (PAIRS + "red:1,ro jo\0\n", "line 4: there is a control character"),
        (PAIRS.encode("cp1252"), "line 2: not UTF-8"),
        (PAIRS.encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_pairs_are_named(write_file, content, message):
    with pytest.raises(InputError, match=f"mine: .*{message}"):
        staged.read_pairs(write_file(content))


def test_the_user_says_whether_case_and_punctuation_count(write_file):
    path = write_file(PAIRS + "Red:1,¡Ro jo!\n")
    assert staged.read_pairs(path, "plain")[-1] == make_pair("red:1", "ro jo")
    assert staged.read_pairs(path, "exact")[-1] == make_pair("Red:1", "¡Ro jo!")
    exact = write_file('spelling = "exact"\n' + LANGUAGE.replace('"ro sa"', '"Ro sa"'))
    assert staged.read_language(exact).words()["pink"] == "Ro sa"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (LANGUAGE, "", "empty"),
        ("[relations]", "[relation]", "'relation' is unknown"),
        ("{shape} {colour}", "{shape} {color}", "object: .*{colour}"),
        ('"gris"', "gris", "line 13"),
        ('"gris"', "“gris”", "straight quotes"),
        ('"gris"', '""', "gray: the string has no syllables"),
        ('"gris"', "3", "gray: expected syllables"),
        ("oval =", "red =", "'red' is also a value"),
        ('"below left"', '"left above"', "given twice"),
        ('"ro sa"', '"Ro sa"', r"pink: 'Ro' and 'ro' \(in red\) differ only"),
        ('"below left"', '"Below left"', "'Below' and 'below'"),
        ('"gris"', '"' + "la " * 50 + '"', "over 100 syllables"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_languages_are_named(write_file, old, new, message):
    with pytest.raises(InputError, match=f"mine: .*{message}"):
        staged.read_language(write_file(LANGUAGE.replace(old, new)))


def test_a_language_with_other_features_and_order(write_file):
    language = staged.read_language(
        write_file(
            'description = "{object1} no {relation} ni {object2}"\nobject = "{size} {colour} {animal}"\n'
            'features.size = {big = "o o ki i"}\nfeatures.colour = {red = "a ka i"}\n'
            'features.animal = {cat = "ne ko"}\nrelations = {above = "u e"}\n'
        )
    )
    event = "big:1 red:1 cat:1 big:2 red:2 cat:2 above:0"
    assert staged.training_set(language, 1) == [
        make_pair(event, "o o ki i a ka i ne ko no u e ni o o ki i a ka i ne ko")
    ]


@given(st.text("ab=+-@'\",;é猫", min_size=1), st.text("ab=+-@'é", min_size=1))
def test_written_pairs_read_back_and_stay_text_in_a_spreadsheet(syllable, value):
    pairs = [make_pair([(value, 1)], syllable)]
    text = files.format_pairs_csv(pairs)
    assert parse_pairs(text, "exact") == pairs
    assert text.splitlines()[1].lstrip('"')[0] not in "=+-@"


def test_a_loaded_learner_goes_on_learning(tmp_path, pairs, grammar):
    staged.save(Learner(pairs[:40], "overlap"), tmp_path / "learner.json")
    learner = staged.load(tmp_path / "learner.json")
    for pair in pairs[40:]:
        learner.learn(*pair)
    assert (learner.substitution, learner.grammar().lexicon) == ("overlap", grammar.lexicon)


def test_format_1_still_opens():
    learner = staged.load(FORMAT_1)
    assert (learner.epoch, learner.substitution) == (16, "one-step")
    assert learner.pairs == tuple(staged.training_set(staged.read_language().resize_features(3), 16))
    assert [found.meaning for found in learner.grammar().comprehend("cir cle")] == [{("circle", (1, 2))}]


@pytest.mark.parametrize("length", [0, 1, 10, 30, 500, -3])
def test_a_truncated_learner_is_reported(write_file, length):
    with pytest.raises(InputError, match="mine: .*truncated"):
        staged.load(write_file(FORMAT_1.read_bytes()[:length]))


def test_a_learner_cut_within_a_letter_is_reported_as_truncated(write_file, tmp_path):
    staged.save(Learner(EXPECTED), tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    with pytest.raises(InputError, match="truncated"):
        staged.load(write_file(whole[: whole.index(b'"description": "c') + 18]))


@pytest.mark.parametrize("content", [PAIRS, "[]", '{"format": 1}', b"\x89HDF\r\n\x1a\n"])
def test_a_foreign_file_is_reported(write_file, content):
    with pytest.raises(InputError, match="mine: .*not a saved learner"):
        staged.load(write_file(content))


@pytest.mark.parametrize(("change", "message"), [({"format": 3}, "format 3 .* upgrade"), ({"pairs": [{}]}, "damaged")])
def test_a_newer_or_damaged_learner_is_reported(write_file, change, message):
    with pytest.raises(InputError, match=message):
        staged.load(write_file(json.dumps(json.loads(FORMAT_1.read_bytes()) | change)))


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_save_leaves_the_earlier_file_whole(write_file, monkeypatch, failure, raised):
    path = write_file("earlier")

    def raise_failure(_):
        raise failure

    monkeypatch.setattr(os, "fsync", raise_failure)
    with pytest.raises(raised):
        staged.save(Learner(EXPECTED), path, overwrite=True)
    assert (path.read_text(), list(path.parent.iterdir())) == ("earlier", [path])


def test_a_file_is_replaced_only_when_asked_and_keeps_its_permissions(write_file):
    path = write_file("earlier")
    path.chmod(0o600)
    mode = path.stat().st_mode
    with pytest.raises(InputError, match="exists"):
        staged.save(Learner(EXPECTED), path)
    assert path.read_text() == "earlier"
    staged.save(Learner(EXPECTED), path, overwrite=True)
    assert (staged.load(path).pairs, path.stat().st_mode) == (tuple(EXPECTED), mode)
