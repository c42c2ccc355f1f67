"""Matched samples in commands and study files."""

import pytest
from click.testing import CliRunner

import ubpcfg
from ubpcfg import InputError, simulated
from ubpcfg.cli import main
from ubpcfg.studies.study import prepare_study

STUDY = """
seed = 5
[samples.young]
path = "Sim"
age = "2;0-2;1"
hold_out = 1
[samples.old]
path = "Sim"
age = "2;6-2;11"
hold_out = 1
sample_lengths = "young"
sample_vocabulary = "young"
"""


@pytest.fixture
def transcripts(tmp_path):
    simulated.write_chat(simulated.corpus(utterances=150), tmp_path / "Sim")
    return tmp_path / "Sim"


def test_corpus_command_prints_the_sample(transcripts, tmp_path):
    reference = tmp_path / "reference.txt"
    reference.write_text("no\nmore juice\nmore milk\n")
    options = ["--sample-words", "50", "--sample-lengths", str(reference), "--sample-seed", "2"]
    output = CliRunner().invoke(main, ["corpus", str(transcripts), "--text", *options], catch_exceptions=False)
    expected = ubpcfg.read(transcripts).sample(words=50, lengths=ubpcfg.read(reference), seed=2)
    assert output.stdout.splitlines() == [" ".join(words) for words in expected.sentences]


@pytest.mark.slow
def test_fit_command_samples_only_the_training_data(transcripts, tmp_path):
    options = ["--hold-out", "1", "--sample-utterances", "60", "--chains", "1", "--warmup", "0", "--draws", "4"]
    CliRunner().invoke(
        main, ["fit", str(transcripts), "-o", str(tmp_path / "run.nc"), *options], catch_exceptions=False
    )
    run = ubpcfg.load(tmp_path / "run.nc")
    train, test = ubpcfg.read(transcripts).hold_out(1)
    assert run.train.sentences == train.sample(60).sentences
    assert run.test.sentences == test.test_sentences


def test_study_matches_a_sample_to_an_earlier_one(transcripts, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(STUDY.replace('sample_lengths = "young"', "sample_utterances = 100"))
    young, old = (fit.train for fit in prepare_study(path, tmp_path).fits)
    assert old == ubpcfg.read(transcripts, age="2;6-2;11").hold_out(1)[0].sample(100, vocabulary=young, seed=5)
    path.write_text(STUDY.replace('lengths = "young"', 'lengths = "old"'))
    with pytest.raises(InputError, match="samples.old: sample_lengths = 'old': no sample of that name comes earlier"):
        prepare_study(path, tmp_path)
