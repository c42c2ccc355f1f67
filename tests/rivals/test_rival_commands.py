import json

import pandas as pd
import pytest
from click.testing import CliRunner

import ubpcfg
from ubpcfg.cli import main


def invoke_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_traceback_command_equals_python(transcripts, tmp_path):
    arguments = ["traceback", transcripts, "--hold-out", 1, "--min-count", 1]
    expected = ubpcfg.trace_back(*ubpcfg.read(transcripts).hold_out(1), min_count=1)
    result = json.loads(invoke_command(*arguments, "--json", "-o", tmp_path / "table.csv").stdout)
    assert result == expected.to_dict()
    assert (result["coverage"], result["reversed_coverage"]) == pytest.approx((1 / 3, 0))
    assert pd.read_csv(tmp_path / "table.csv")["missing_words"].tolist()[:2] == ["hot tea", "wet sock"]
    assert invoke_command(*arguments).stdout == f"{expected.format_derivations()}\n\n{expected}\n"
    assert 'START       big dog  in 1: "big dog"' in invoke_command(*arguments, "--explain").stdout


def test_chunks_command_learns_from_all_speakers_by_default(transcripts, tmp_path):
    result = json.loads(invoke_command("chunks", transcripts, "--json", "-o", tmp_path / "chunks.csv").stdout)
    assert (result["accuracy"], result["caregiver_words"], result["held_out_accuracy"]) == (0.9, 8, None)
    assert pd.read_csv(tmp_path / "chunks.csv").iloc[0].tolist() == ["big dog", 2, 3]
    assert "10 words of the child and 0 of" in invoke_command("chunks", transcripts, "--caregiver", "none").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["traceback"], "--hold-out N or --test PATH"),
        (["traceback", "--hold-out", 1, "--test", "other"], "not both"),
        (["traceback", "--hold-out", 1, "--slots", "pos"], "no parts of speech"),
        (["chunks", "--caregiver", "FAT"], "FAT"),
    ],
)
def test_wrong_usage_gives_one_message(transcripts, arguments, message):
    result = invoke_command(*arguments, transcripts)
    assert result.exit_code != 0
    assert message in result.stderr.splitlines()[-1]
