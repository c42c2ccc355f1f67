"""Study files as people save and type them, and what is refused before any fit starts."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.study.studies import SAMPLE, SMALL
from ubpcfg import InputError
from ubpcfg.cli import main
from ubpcfg.studies.study import prepare_study

SHIPPED = Path(__file__).parents[2] / "studies" / "bannard2009.toml"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SMALL,
        SMALL.replace("\n", "\r\n"),
        SMALL.replace("\n", "\r"),
        SMALL.replace("hold_out", "Hold-Out").replace("[samples", "[Samples").replace('"none"', '"None"'),
        SMALL.replace("hold_out = 1", 'hold_out = "1"'),
        SMALL.replace("hold_out = 1", "hold_out = 1.0"),
        SMALL.replace('"2;0-2;3"', '"2;00 – 2;03"'),
        SMALL.replace('"2;0-2;3"', "[24, 27]"),
        SMALL.replace('"Sim"', r"'.\Sim\'"),
        'variants = "Paper"\n' + SMALL,
    ],
)
def test_other_spellings_give_the_same_fits(write, transcripts, text):
    assert prepare_study(write(text), transcripts).fits == prepare_study(write(SMALL), transcripts).fits


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "samples is missing"),
        (SAMPLE.encode("utf-16"), "not UTF-8"),
        (SAMPLE.replace('"Sim"', "“Sim”"), "line 3: .*straight quotation marks"),
        (SAMPLE.replace('"2;0-2;3"', "2;0-2;3"), "line 4: .*in quotation marks"),
        (SAMPLE.replace('"Sim"', r'"data\thomas"'), "write / in paths"),
        (SAMPLE.replace("hold_out", "holdout"), "samples.young: .*did you mean hold_out"),
        (SAMPLE + "Hold-out = 2", "hold_out is given twice"),
        (SAMPLE + "seed = 2", "move it to the top"),
        ('baselines = ["gpt"]' + SAMPLE, "no baseline 'gpt'"),
        (SAMPLE + 'gold = "absent.trees"', "samples.young.gold: .*no such file"),
        (SAMPLE + 'gold = "trees/odd.trees"\ntokens = "lemmas"', "gold trees are over words"),
        (SAMPLE.replace("= 1", "= true"), "should be a number"),
        (SAMPLE.replace("= 1", "= 1.5"), "whole number of transcripts"),
        (SAMPLE.replace("hold_out = 1", ""), "give either hold_out"),
        (SAMPLE.replace("hold_out = 1", 'test = "Sim"'), "both the training and the test"),
        (SAMPLE.replace(".young", ""), "a name in its heading"),
        (SAMPLE.replace("young", '"../young"'), "part of file names"),
        (SAMPLE + SAMPLE.replace("young", "Young"), "two fits would be called"),
        (SAMPLE.replace("Sim", "Tom"), "no such file, directory or zip.*holds Sim, odd.txt"),
        (SAMPLE.replace("2;0-2;3", "4;0"), "samples.young: .*no transcript at age"),
        ('variants = ["bset"]' + SAMPLE, "no variant 'bset'"),
        ('variants = [{ name = "paper", max_slots = 2 }]' + SAMPLE, "another name"),
        (SAMPLE + "[sampling]\nchains = 1", "one chain cannot"),
        (SAMPLE + "[grid]\nconcentration = [1, -1]", "grid: concentration = -1"),
        (SAMPLE + "[grid]\nconcentration = []", "a grid needs"),
        (SAMPLE + '[classes]\nconditions = [["nouns"]]', "choose word classes"),
        (SAMPLE + '[classes]\nconditions = ["noun", "verb"]', "a list of its own"),
        (SAMPLE + '[classes]\nsamples = ["old"]', "no sample 'old'"),
        (SAMPLE + "[cross_validation]\nfolds = 9", "9 folds need"),
        (SAMPLE + '[development.a]\npath = "Sim"\nutterances = 5000', "too few for two windows"),
        (SAMPLE + '[development.a]\npath = "odd.txt"\nutterances = 5', "no age is given"),
        ('[samples.a]\npath = "odd.txt"\nhold_out = 0.2\n[classes]', "classes, sample a: odd.txt: no parts of speech"),
    ],
)
def test_a_fault_is_named(write, transcripts, text, message):
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        prepare_study(write(text), transcripts)


def test_the_command_writes_nothing_for_a_faulty_or_checked_study(write, transcripts, tmp_path):
    arguments = ["--data", str(transcripts), "-o", str(tmp_path / "out")]
    result = CliRunner().invoke(main, ["study", str(write("samples = 3")), *arguments])
    assert result.exit_code == 1 and result.stderr.startswith("Error: ")
    result = CliRunner().invoke(main, ["study", str(write(SMALL)), *arguments, "--check"])
    assert result.exit_code == 0 and "young.paper.nc" in result.stdout
    assert not (tmp_path / "out").exists()


def test_a_download_is_read_as_a_zip_with_other_children_in_it(write, transcripts, tmp_path):
    for child in ("Ada", "Ben"):
        shutil.copytree(transcripts / "Sim", tmp_path / "unpacked" / "Lab" / child)
    shutil.make_archive(tmp_path / "Lab", "zip", tmp_path / "unpacked")
    (zipped,) = prepare_study(write(SMALL.replace('"Sim"', '"Lab"\nchild = "Ben"'))).fits
    (plain,) = prepare_study(write(SMALL), transcripts).fits
    assert (zipped.train.digest, zipped.test.digest) == (plain.train.digest, plain.test.digest)


@pytest.mark.slow
def test_the_shipped_study_has_the_documented_samples(data):
    prepared = prepare_study(SHIPPED, data / "childes")
    sizes = {name: (len(split.train), len(split.test)) for name, split in prepared.splits.items()}
    assert sizes == {
        "thomas-2": (7502, 255),
        "eleanor-2": (7407, 268),
        "thomas-3": (11849, 257),
        "eleanor-3": (11738, 468),
    }
    assert all(fit.options == {"seed": 0} for fit in prepared.fits[:4])
    folds = [fit for fit in prepared.fits if (fit.analysis, fit.sample) == ("cross_validation", "eleanor-2")]
    twins = {"Eleanor/020015b.cha", "Eleanor/020016a.cha"}  # two transcriptions of one session
    for fold in folds:
        trained, tested = ({transcript.name for transcript in part.transcripts} for part in (fold.train, fold.test))
        assert not (twins & trained and twins & tested)
    windows = [fit for fit in prepared.fits if fit.analysis == "development"]
    assert windows[0].extra_columns["ages"].startswith("2;0") and "3;2" in windows[-1].extra_columns["test_ages"]


def test_further_fits_run_until_they_converge(write, transcripts):
    tables = "[classes]\n[cross_validation]\n[learning_curves]\n[grid]\nmax_slots = [2]\n"
    development = '[development.a]\npath = "Sim"\nutterances = 200\ntest_utterances = 100\n'
    fits = prepare_study(write(SAMPLE + tables + development), transcripts).fits
    assert len({fit.analysis for fit in fits}) == 6
    assert all(fit.options == {"seed": 0} for fit in fits)


def test_a_sample_takes_the_options_of_read(write, transcripts, tmp_path):
    (everything,) = prepare_study(write(SMALL), transcripts).fits
    first_name = everything.train.transcripts[0].name
    (fewer,) = prepare_study(write(f'{SMALL}exclude = "{first_name}"\nlanguage = "all"'), transcripts).fits
    assert fewer.train.transcripts == everything.train.transcripts[1:]
    (tmp_path / "a.csv").write_text("who,gloss\nCHI,a b\nMOT,c d\nCHI,e f\n")
    text = '[samples.a]\npath = "a.csv"\nspeaker = "CHI"\nhold_out = 0.5\ncolumns = { speaker = "who" }'
    (fit,) = prepare_study(write(text)).fits
    assert (fit.train.sentences, fit.test.sentences) == ([("a", "b")], [("e", "f")])
