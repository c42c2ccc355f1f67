import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.corpus.samples import build_chat, list_texts
from ubpcfg import InputError
from ubpcfg.cli import main
from ubpcfg.cli.inputs import Inputs


@pytest.fixture
def child_directory(write_directory):
    first = build_chat("más juice .", "dat [: that] .", "xxx .", "I +...", "*MOT:\tyes .", age="2;01.00")
    return write_directory({"a.cha": first, "b.cha": build_chat("my cup .", "my cup .", "no .", "oh . [+ R]")})


def invoke_corpus_command(*args):
    return CliRunner().invoke(main, ["corpus", *map(str, args)])


def test_json_has_the_counts(child_directory):
    counts = json.loads(invoke_corpus_command(child_directory, "--json", "--hold-out", 1).stdout)
    assert [counts[key] for key in ("transcripts", "utterances", "words", "replaced", "guessed")] == [2, 5, 8, 1, 0]
    assert counts["excluded"] == {"unintelligible": 1, "incomplete": 1, "postcode": 1}
    assert counts["train"] == {"transcripts": 1, "utterances": 2, "words": 3}
    assert counts["test"] == {"transcripts": 1, "utterances": 1, "words": 2}


def test_table_and_what_was_left_out(child_directory):
    result = invoke_corpus_command(child_directory)
    assert result.stdout.splitlines()[1].split() == ["a.cha", "2;1.0", "2", "1.50", "3", "3"]
    assert "Left out 3 utterances: incomplete 1, unintelligible 1, postcode 1." in result.stderr
    assert "Replaced 1 word" in result.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--hold-out 1", "más juice/that"),
        ("--hold-out 0.2", "más juice/that/my cup/my cup"),
        ("--age 2;1 --keep-unintelligible --keep-incomplete --forms spoken", "más juice/dat/xxx/i"),
        ("--exclude b.cha --language eng", "más juice/that"),
        ("--age 27 --postcodes none --max-words 1", "no/oh"),
        ("--age 25 --speaker MOT --speaker CHI --child Ada", "más juice/that/yes"),
    ],
)
def test_text_under_each_option(child_directory, options, expected):
    assert invoke_corpus_command(child_directory, "--text", *options.split()).stdout.splitlines() == expected.split("/")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--age 5;0", "the ages 2;1.0-2;3.15"),
        ("--hold-out 2", "none would be left"),
        ("--hold-out 1.5", "neither a number of transcripts"),
        ("--json --text", "not both"),
        ("missing.cha", "missing.cha: no such file"),
    ],
)
def test_wrong_usage_gives_one_message(child_directory, options, message):
    result = invoke_corpus_command(child_directory, *options.split())
    assert isinstance(result.exception, SystemExit)
    assert (result.stdout, message in result.stderr) == ("", True)


def test_text_is_utf8_in_any_locale_and_needs_no_heavy_library(child_directory):
    heavy = "{'torch', 'numba', 'pandas', 'arviz'}"
    code = f"import sys, ubpcfg.cli as c; c.main(standalone_mode=False); assert not {heavy} & set(sys.modules)"
    command = [sys.executable, "-c", code, "corpus", child_directory, "--text"]
    result = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.stdout.decode().startswith("más juice\n")


def test_test_data_get_the_same_filters_at_any_age(child_directory):
    inputs = Inputs((str(child_directory),), age="2;1", postcodes="none")
    train = inputs.read()
    assert list_texts(inputs.read_test(child_directory / "b.cha", train)) == ["my cup", "my cup", "no", "oh"]
    with pytest.raises(InputError, match="a.cha: in both"):
        inputs.read_test(child_directory, train)


def test_commands_that_need_speech_refuse_an_emptied_corpus(write_file):
    path = write_file(build_chat("xxx ."))
    assert json.loads(invoke_corpus_command(path, "--json").stdout)["excluded"] == {"unintelligible": 1}
    with pytest.raises(InputError, match="no usable utterances. Left out 1 utterance: unintelligible 1"):
        Inputs((str(path),)).read()
