import json
import subprocess
import sys
from pathlib import Path

import nltk
import pandas as pd
import pytest
from click.testing import CliRunner

import staged
from staged.cli import main

EVENT = "red:1 circle:1 pink:2 cross:2 above:0 right:0"
DESCRIPTION = "a pink cross to the u pper right of the red cir cle"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, pairs):
    monkeypatch.chdir(tmp_path)
    staged.save(staged.Learner(pairs), "learner.json")


def run_command(command):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def run_json(command):
    return json.loads(run_command(command + " --json"), parse_constant=pytest.fail)


def list_imported_modules(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_imports_nothing_heavy():
    modules = list_imported_modules("from staged.cli import main; main(['--help'], standalone_mode=False)")
    assert not modules & {"torch", "ubpcfg", "numpy", "pandas", "nltk", "matplotlib"}


@pytest.mark.slow
def test_no_module_imports_torch_or_ubpcfg():
    modules = list_imported_modules(
        "import pkgutil, staged\nfor found in pkgutil.walk_packages(staged.__path__, 'staged.'): __import__(found.name)"
    )
    assert "staged.charts" in modules
    assert not modules & {"torch", "ubpcfg"}


@pytest.mark.slow
def test_replicate_gives_json_tables_and_figures():
    result = run_json("replicate --sets 3 --epochs 30 --seed 2 -o out")
    scores, curves = pd.read_csv("out/scores.csv"), pd.read_csv("out/curves.csv")
    means = scores.groupby("epoch").mean()
    assert list(means.index) == list(range(1, 31))
    for measure in ("words_percent", "formulaic_percent"):
        assert result[measure] == pytest.approx(means[measure].tolist())
        assert result[measure] == pytest.approx(curves[measure].tolist())
    onsets = [means.index[means[measure] >= 0.5][0] for measure in ("non_formulaic", "formulaic")]
    assert [result["onset"]["word"], result["onset"]["formulaic"]] == onsets
    assert pd.read_csv("out/onsets.csv")["mean_curve"].tolist() == onsets
    assert all(Path(f"out/figure-{n}.png").read_bytes().startswith(b"\x89PNG") for n in (2, 3))


def test_an_onset_that_is_not_reached_is_null():
    assert run_json("replicate --sets 1 --epochs 1 -o out")["onset"] == {"word": None, "formulaic": None}
    assert "NA" not in run_command("replicate --sets 1 --epochs 1")


def test_training_on_files_is_training_on_what_they_hold():
    Path("mine.toml").write_text(run_command("language english"), encoding="utf-8")
    Path("pairs.csv").write_text(run_command("pairs --language mine.toml"), encoding="utf-8")
    run_command("train pairs.csv -o from-file.json")
    run_command("train -o random.json")
    assert len({Path(f"{name}.json").read_text() for name in ("from-file", "random", "learner")}) == 1


def test_inspect_comprehend_produce_export_and_draw(grammar, pairs):
    assert run_command("inspect learner.json rules") == grammar.show("rules") + "\n"
    assert run_command("inspect learner.json --epoch 9") == staged.Learner(pairs[:9]).grammar().show("lexicon") + "\n"
    assert 'red,"{<red, (1, 2)>}",1.0' in run_command("inspect learner.json --csv")
    found = run_json("comprehend learner.json red dia mond")[-1]
    assert (found["formulaic"], found["meaning"]) == (True, [["diamond", [1, 2]], ["red", [1, 2]]])
    assert [part["string"] for part in found["parts"]] == ["red", "dia mond"]
    (produced,) = run_json(f"produce learner.json {EVENT}")
    assert produced["string"] == DESCRIPTION
    assert run_json(f"comprehend learner.json --frames {DESCRIPTION}") == [produced]
    assert (
        "never heard the syllable 'diamond'" in CliRunner().invoke(main, "comprehend learner.json red diamond").stderr
    )
    assert list(nltk.ChartParser(nltk.CFG.fromstring(run_command("export learner.json"))).parse(["red", "dia", "mond"]))
    run_command(f"draw {EVENT} -o scene.svg")
    assert "#ffc0cb" in Path("scene.svg").read_text()  # pink


def test_compare_vary_and_descriptions():
    result = run_json("compare learner.json --epoch 20 --language english")
    assert [row["same_meanings"] for row in result["parsers"]] == [result["parsers"][0]["strings"]] * 5
    assert result["frames"][0]["true"] == 80_000
    assert [row["size"] for row in run_json("vary size 2 12 --sets 1 --epochs 5")] == [2, 12]
    assert run_json("descriptions --sets 1 --scenes 5")[0]["both_percent_se"] is None


def test_counts_beyond_64_bits_stay_exact_in_json():
    from staged.cli.output import table_to_records

    assert table_to_records(pd.DataFrame([{"n": 10**30 + 1, "share": 1e-30}])) == [{"n": 10**30 + 1, "share": 1e-30}]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train -o learner.json", "learner.json: the file exists"),
        ("train -o no/such.json", "directory no does not exist"),
        ("train missing.csv -o new.json", "missing.csv: cannot read"),
        ("train learner.json --epochs 5 -o new.json", "--epochs is for random scenes"),
        ("inspect .", "cannot read"),
        ("inspect learner.json --epoch 66", "no epoch 66"),
        ("produce learner.json red circle", "value:identifier"),
        ("replicate --language klingon", "english and spanish"),
        ("replicate --event-noise 5", "probability"),
        ("replicate -o learner.json", "learner.json"),
        ("vary size big", "not a valid integer"),
        ("draw red:1 -o scene.doc", ".png, .pdf or .svg"),
    ],
)
def test_wrong_use_gives_one_message(command, message):
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert (result.exit_code > 0, result.stdout) == (True, "")
    assert message in result.stderr


def test_a_failed_string_is_divided_into_known_and_unknown_parts(grammar):
    parts = grammar.find_known_parts("zz yy red dia mond zz blue")
    assert [(part.string, bool(part.interpretations)) for part in parts] == [
        ("zz yy", False),
        ("red dia mond", True),
        ("zz", False),
        ("blue", True),
    ]
    result = CliRunner().invoke(main, "comprehend learner.json red diamond --json")
    assert result.stdout == "[]\n"
    assert result.stderr.splitlines()[1:] == ['  "red" = {<red, (1, 2)>}', '  "diamond" is unknown']


def test_the_lexical_unit_is_saved_and_can_be_varied():
    run_command("train --lexical-unit robust --epochs 200 --event-noise 0.1 -o robust.json")
    assert run_json("comprehend robust.json cir cle")[0]["meaning"] == [["circle", [1, 2]]]
    assert run_command("inspect robust.json --csv").splitlines()[0].endswith(",probability")
    paper, robust = run_json("vary lexical-unit paper robust --sets 1 --event-noise 0.2 --epochs 100")
    assert robust["words_percent"] > paper["words_percent"]
