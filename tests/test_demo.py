"""The simulated transcripts, and the demo that fits them."""

import math
from collections import Counter

import pytest
from click.testing import CliRunner

import ubpcfg
from ubpcfg import demonstration, simulated
from ubpcfg.cli import main
from ubpcfg.corpus import check_disjoint
from ubpcfg.fitting import defaults


def test_chat_files_read_back_as_the_corpus(tmp_path):
    corpus = simulated.corpus(per_month=2, utterances=40)
    simulated.write_chat(corpus, tmp_path)
    reloaded = ubpcfg.read(tmp_path)
    assert reloaded.utterances == corpus.utterances
    assert reloaded.summary().drop(columns="mlu_morphemes").equals(corpus.summary())  # only the files have `%mor`
    assert {"NOUN", "PROPN"} <= {word for words in reloaded.replace_classes("noun,propn").sentences for word in words}
    with pytest.raises(ubpcfg.InputError, match="exists"):
        simulated.write_chat(corpus, tmp_path)


def test_a_transcript_depends_on_its_seed_and_age_alone():
    corpus = simulated.corpus(utterances=20)
    assert corpus.select(age="2;3-2;4").sentences == simulated.corpus(age="2;3-2;4", utterances=20).sentences
    other = simulated.corpus(seed=1, utterances=20)
    assert other.sentences != corpus.sentences
    check_disjoint(corpus, other)


@pytest.mark.parametrize("age", ["2;0", "2;6"])
def test_speech_follows_the_true_grammar(age):
    grammar = simulated.true_grammar(age)
    uses = simulated.true_uses(age=age, utterances=20_000)
    assert set(uses) == set(grammar["sign"])
    for _, rules in grammar.groupby("category"):
        total = sum(uses[sign] for sign in rules["sign"])
        for sign, probability in zip(rules["sign"], rules["probability"], strict=True):
            assert uses[sign] == pytest.approx(total * probability, abs=4.5 * math.sqrt(total * probability))
    words = Counter(word for sign in uses.elements() for word in sign.split() if word != "_")
    assert words == Counter(word for line in simulated.corpus(age=age, utterances=20_000).sentences for word in line)


@pytest.mark.slow
def test_demo(tmp_path, monkeypatch):
    monkeypatch.setattr(defaults, "GRID", 100)  # scoring the draws takes most of the time
    monkeypatch.setattr(defaults, "DROPPED", 20)
    monkeypatch.setattr(demonstration, "_MAX_SWEEPS", 100)
    result = CliRunner().invoke(main, ["demo", "-o", str(tmp_path / "new"), "--jobs", "1"], catch_exceptions=False)
    assert result.exit_code == 0 and "SIMULATED" in result.stdout and "Recovered 100 of the 100" in result.stdout
    assert "simulated" in (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
    assert len(ubpcfg.load(tmp_path / "new" / "run.nc").train.transcripts) == 11
    with pytest.raises(ubpcfg.InputError, match="exists"):
        ubpcfg.demo(tmp_path / "new")
