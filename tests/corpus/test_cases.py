"""The inputs in `cases/`, each of a kind that is easily misread, through the command line."""

import json

import pytest
from click.testing import CliRunner

from tests.corpus.samples import CASES_DIRECTORY, list_texts
from ubpcfg import read
from ubpcfg.cli import main
from ubpcfg.corpus import Age

MAIN_LINES = "blick dax/blick/blick/two b-s/one b/blick dax/blick"


def invoke_corpus_command(arguments):
    name, *options = arguments.split()
    return CliRunner().invoke(main, ["corpus", str(CASES_DIRECTORY / name), *options])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("treebank.conllu", "dax wug"),
        ("elan.eaf", "dax wug"),
        ("elan.eaf --speaker MOT", "toma blick"),
        ("comma_table.txt", "mo dax"),
        ("speaker_id_column.csv", "mo dax/dax gon"),
        ("speaker_name_column.csv --speaker Zo", "mo dax/dax gon"),
        ("subject_column.csv --child Pi", "wug gon"),
        ("subject_column.csv --column ignore=subject", "mo dax/wug gon"),
        ("child_age_column.csv", "mo dax/dax gon"),
        ("chat_codes_in_table.csv", "mo dax/wug gon"),
        ("retrace/export.csv", "more blick more blick/dax dax/dat fep/i i wanna wug"),
        ("retrace/source.cha", "more blick/dax/that fep/i want to wug"),
        ("utterance_start_marker.txt", "dax wug/fep"),
        ("punctuation.txt", "mi fep dax/mi fep dax/mi fep dax/mo wug dax/mo dax/mo dax/'cause zo's dax"),
        ("main_line.cha", MAIN_LINES),
        ("main_line.cha --language spa", "gorpo daxa"),
        ("main_line.cha --language all", f"{MAIN_LINES}/gorpo daxa"),
        ("attached_bracket.cha", "mo wug dax/mi fep glorp da"),
        ("ca_unpaired_angle_bracket.cha", "dax wug/fep toma"),
        ("undelimited_timestamp.cha", "dax wug/fep toma"),
        ("unintelligible_variants.cha", "dax wug"),
        ("diary/Ada --exclude Ada-Diary", "blick dax"),
    ],
)
def test_case_is_read(arguments, expected):
    assert invoke_corpus_command(f"{arguments} --text").stdout.splitlines() == expected.split("/")


@pytest.mark.parametrize(
    ("name", "fragments"),
    [
        ("talkbank_xml.xml", ["TalkBank XML", "CHAT edition"]),
        ("salt.slt", ["SALT", "CLAN"]),
        ("salt_labels.txt", ["SALT", "CLAN"]),
        ("speaker_labels.txt", ["line 1", "'Mum:' looks like a speaker"]),
        ("speaker_name_column.csv", ["column 'speaker_name'", "--speaker"]),
        ("subject_column.csv", ["several children", "Zo", "Pi"]),
        ("one_row_per_word.csv", ["one row a word"]),
        ("diary/Ada", ["--exclude 'Ada-Diary'"]),
    ],
)
def test_case_is_refused(name, fragments):
    result = invoke_corpus_command(f"{name} --text")
    assert (result.exit_code, type(result.exception), result.stdout) == (1, SystemExit, "")
    assert [fragment for fragment in [name.split("/")[-1], *fragments] if fragment not in result.stderr] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("chat_codes_in_table.csv", {"postcode": 1, "incomplete": 1}),
        ("main_line.cha", {"postcode": 1, "other language": 1}),
        ("unintelligible_variants.cha", {"unintelligible": 2}),
    ],
)
def test_exclusions_are_counted(name, expected):
    assert json.loads(invoke_corpus_command(f"{name} --json").stdout)["excluded"] == expected


def test_a_duplicate_is_not_the_test_set():
    counts = json.loads(invoke_corpus_command("duplicate --hold-out 1 --json").stdout)
    assert [row["transcript"] for row in counts["by_transcript"]] == ["020601.cha", "020619.cha"]
    assert "020629.cha (a copy of 020619.cha)" in counts["notes"][0]


def test_a_gloss_is_reported_and_its_tags_are_never_shifted():
    corpus = read(CASES_DIRECTORY / "retrace" / "export.csv")
    assert any("keeps retracings and spoken forms" in note for note in corpus.notes)
    expected = ["more NOUN more NOUN", "NOUN NOUN", "dat NOUN", "i i wanna wug"]
    assert (list_texts(corpus.replace_classes("noun,verb")), corpus.guessed) == (expected, 1)


def test_umor_does_not_decide_the_style_of_mor():
    assert list_texts(read(CASES_DIRECTORY / "umor.cha").replace_classes(["noun", "verb"])) == ["NOUN VERB"]


def test_the_age_comes_from_the_birth_date():
    assert read(CASES_DIRECTORY / "birth_date.cha").transcripts[0].age == Age(2, 3, 15)
