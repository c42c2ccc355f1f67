import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import ubpcfg
from tests.run.runs import SHORT, TEST, TRAIN, assert_same_run
from ubpcfg.cli import main
from ubpcfg.cli.output import configure_output_streams
from ubpcfg.fitting import worker

CASES = Path(__file__).with_name("cases")
FIT = "fit train.txt --chains 2 --warmup 7 --draws 12 --thin 2 --jobs 1"


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, corpus in (("train.txt", TRAIN), ("test.txt", TEST)):
        (tmp_path / name).write_text("".join(" ".join(words) + "\n" for words in corpus.sentences), encoding="utf-8")


def run_command(line, code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def parse_json(result):
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_the_command_gives_the_run_that_python_gives():
    result = run_command(f"{FIT} -o a.nc --hold-out 0.2 --seed 4 --set concentration=20 --set max_categories=3")
    train, test = ubpcfg.read("train.txt").hold_out(0.2)
    run = ubpcfg.fit(train, test=test, seed=4, concentration=20, max_categories=3, **SHORT)
    assert_same_run(ubpcfg.load("a.nc"), run)
    assert result.stdout == f"{run}\n" and "--resume" in result.stderr and "sweep" in result.stderr


def test_evaluate():
    run_command(f"{FIT} -o a.nc --test test.txt")
    own, posterior = parse_json(run_command("evaluate a.nc --json")), ubpcfg.load("a.nc").posterior
    for name in ("coverage", "perplexity"):
        assert own[name]["low"] <= own[name]["high"]
        assert own[name]["mean"] == pytest.approx(float(posterior[name].mean()))
    assert own["converged"] is False and own["predictive"].keys() == {"coverage", "perplexity"}
    assert parse_json(run_command("evaluate a.nc --test test.txt --json")) == own
    assert parse_json(run_command("evaluate a.nc --support rules --json"))["perplexity"] != own["perplexity"]
    assert "NOT CONVERGED" in run_command("evaluate a.nc").stdout
    assert "both the training and the test" in run_command("evaluate a.nc --test train.txt", 1).stderr
    assert "--test" in run_command("evaluate a.nc --age 2;0-2;3", 2).stderr


def test_later_test_data_are_read_with_the_filters_of_the_fit(tmp_path):
    (tmp_path / "other.txt").write_text("more cup\ni want big dog\n")
    run_command(f"{FIT} -o a.nc --max-words 3")
    assert parse_json(run_command("evaluate a.nc --test other.txt --json"))["utterances"] == 1


def test_a_test_set_that_nothing_parses_gives_null_and_does_not_hold_up_the_fit(tmp_path):
    (tmp_path / "other.txt").write_text("zebra crossing\n")
    run_command(f"{FIT} -o a.nc --test other.txt --max-r-hat 100 --min-ess 0")
    assert parse_json(run_command("evaluate a.nc --json"))["perplexity"]["mean"] is None
    diagnosis = parse_json(run_command("diagnose a.nc --json --signs 1"))
    assert diagnosis["quantities"]["perplexity"]["r_hat"] is None and diagnosis["converged"] is True


@pytest.mark.slow
def test_diagnose(tmp_path):
    run_command(f"{FIT} -o a.nc --test test.txt")
    content = parse_json(run_command("diagnose a.nc --json --predictive --signs 3 --plot a.png"))
    assert (
        content["converged"] is False
        and len(content["signs"]) == 6
        and 0 < content["moves"]["resample_trees"]["rate"] <= 1
    )
    assert {"r_hat", "ess_bulk", "ess_tail", "mcse"} < content["quantities"]["log_joint"].keys()
    assert {"length", "vocabulary", "new utterances"} < {row["check"] for row in content["predictive"]}
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "exists" in run_command("diagnose a.nc --plot a.png", 1).stderr
    assert "R-hat <= 100 and bulk ESS >= 0" in run_command("diagnose a.nc --max-r-hat 100 --min-ess 0 --signs 1").stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{FIT} -o train.txt", "train.txt: the file exists"),
        (f"{FIT} -o train.txt --overwrite", "train.txt: this is also the input"),
        (f"{FIT} -o a.nc --set concentration", "KEY=VALUE"),
        (f"{FIT} -o a.nc --set concentration=lots", "concentration = lots"),
        (f"{FIT} -o a.nc --set seed=1", "no setting 'seed'"),
        (f"{FIT} -o a.nc --set variant=best", "no setting 'variant'"),
        (f"{FIT} -o a.nc --variant other", "no variant 'other'"),
        (f"{FIT} -o a.nc --hold-out 0.1 --test test.txt", "not both"),
        (f"{FIT} -o a.nc --test train.txt", "both the training and the test"),
        ("evaluate train.txt", "train.txt: this is not a run file"),
        ("diagnose a.nc", "a.nc: cannot read the run"),
    ],
)
def test_wrong_usage_gets_one_message(tmp_path, line, cause):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code and cause in result.stderr and not result.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["test.txt", "train.txt"]


def list_imported_modules(line, **environment):
    code = "import sys; from ubpcfg.cli import main; main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    arguments = [sys.executable, "-c", code, *line.split()]
    return subprocess.run(arguments, capture_output=True, text=True, check=True, env=os.environ | environment).stdout


def test_help_imports_nothing_heavy():
    assert not {"numpy", "numba", "pandas", "pydantic", "xarray"} & set(list_imported_modules("fit --help").split())


@pytest.mark.slow
def test_a_parallel_fit_needs_no_torch_and_its_workers_compile_nothing():
    worker.compile_for_workers(ubpcfg.Settings(), has_test_set=True)
    printed = list_imported_modules(f"{FIT} -o b.nc --test test.txt --jobs 2", NUMBA_DEBUG_CACHE="1")
    assert "data loaded" in printed and "data saved" not in printed
    assert "arviz_stats" in printed.split() and not {"arviz", "dask", "torch"} & set(printed.split())


def test_export_writes_every_file_that_it_can(tmp_path, caplog):
    shutil.copy(CASES / "export_both_quotes.txt", "train.txt")
    run_command(f"{FIT} -o a.nc")
    printed = run_command("export a.nc -o out").stdout
    written = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert written == ["categories.csv", "draws.csv", "rules.csv", "signs.csv", "slots.csv", "trees.csv"]
    assert "grammar.pcfg" not in printed and "grammar.pcfg was not written" in caplog.text
    with pytest.raises(ubpcfg.InputError, match="cannot hold the word"):
        ubpcfg.load("a.nc").export("out", only="grammar")


@pytest.mark.slow
def test_words_outside_the_output_encoding_are_escaped():
    shutil.copy(CASES / "cp1252_stdout.txt", "train.txt")
    run_command(f"{FIT} -o a.nc")
    commands = [["signs", "a.nc"], ["generate", "a.nc"], ["parse", "a.nc", "dax ζιβ"]]
    code = f"from ubpcfg.cli import main\nfor line in {commands!a}: main(line, standalone_mode=False); print('END')"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    *outputs, _ = printed.decode("cp1252").split("END")
    assert [r"\u03b6\u03b9\u03b2" in output for output in outputs] == [True] * len(commands)


def test_a_pipe_gets_utf8_whatever_the_locale(monkeypatch):
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    streams = {name: io.TextIOWrapper(io.BytesIO(), encoding="cp1252") for name in ("stdout", "stderr")}
    for name, stream in streams.items():
        monkeypatch.setattr(sys, name, stream)
    configure_output_streams()
    for stream in streams.values():
        print("ζιβ", end="", file=stream, flush=True)
        assert stream.buffer.getvalue() == "ζιβ".encode()
