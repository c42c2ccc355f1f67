"""The variant `best` from the outside: its settings, its inventory, and every command."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import ubpcfg
from tests.variants.cases import build_problem
from ubpcfg.baselines.ngram import KneserNey
from ubpcfg.baselines.sentences import perplexity, split_validation_set
from ubpcfg.cli import main
from ubpcfg.errors import InputError
from ubpcfg.model.anchored import build_anchors
from ubpcfg.model.settings import Settings

TRAIN = ["want juice", "want milk", "want more milk", "more juice", "put it on", "put hat on", "my hat", "no"] * 3


def test_a_change_keeps_the_other_settings():
    changed = Settings.of("best", recall="0.5")
    assert str(changed) == "best recall=0.5" and str(Settings.of("best")) == "best"
    assert changed.max_categories == 48 and Settings.of(changed) == changed


@pytest.mark.parametrize(
    ("variant", "changes", "message"),
    [
        ("best", {"max_categories": "free"}, "needs max_categories from 1 to 127"),
        ("best", {"max_categories": 128}, "needs max_categories from 1 to 127"),
        ("paper", {"anchored": True}, "needs max_categories from 1 to 127"),
        ("best", {"children": "last"}, "children has no effect in an anchored model"),
        ("best", {"recall": 1.5}, "recall = 1.5"),
        ("best", {"base": "flat", "word_weight": 0.2}, "word_weight has no effect with base = flat"),
        ("paper", {"recall": 0}, "choose the variant best"),
        ("paper", {"slot_discount": 0.1}, "choose the variant best"),
    ],
)
def test_invalid_settings_are_refused(variant, changes, message):
    with pytest.raises(InputError, match=message):
        Settings.of(variant, **changes)


def test_exclusive_root_category_needs_a_slot_category():
    with pytest.raises(InputError, match="max_categories must be 2 or more"):
        Settings.of("best", max_categories=1, exclusive_root_category=True)
    with pytest.raises(InputError, match="exclusive_root_category has no effect"):
        Settings.of("paper", exclusive_root_category=True)


def test_the_constructor_refuses_free_categories_too():
    with pytest.raises(InputError, match="max_categories"):
        Settings(anchored=True)


@pytest.mark.parametrize("base", ["words", "flat", "bigrams", "phrases"])
def test_the_inventory_and_its_base_measure(base):
    problem = build_problem("put it on, put hat on, my hat, hat", **{"base": base} | {"word_weight": 0.07})
    inventory = problem.inventory
    singles = {sign for word in inventory.words for sign in (word, f"{word} _")}
    whole = {"put it on", "put hat on", "my hat"}
    assert set(map(inventory.text, range(len(inventory)))) == singles | whole | {"put _ on"}
    assert list(map(inventory.text, problem.whole_signs)) == [" ".join(words) for words in problem.types]
    totals = np.bincount(2 * build_anchors(inventory).word + inventory.slots, np.exp(problem.log_base))
    assert totals == pytest.approx(np.ones(2 * len(inventory.words)))


@pytest.mark.parametrize(("utterances", "familiar"), [(29, False), (30, True)])
def test_a_frequent_phrase_has_only_its_first_words_factor(utterances, familiar):
    """Repeats do not count. Among the schemas of one anchor, that word's factor cancels."""
    problem = build_problem(",".join([f"going to w{i}" for i in range(utterances)] * 2), word_weight=0.5)
    base = dict(zip(map(problem.inventory.text, range(len(problem.inventory))), np.exp(problem.log_base), strict=True))
    assert base["going to _"] / base["going _"] == pytest.approx(1 if familiar else 0.5 / 3)
    assert base["going to w0"] / base["going"] == pytest.approx(0.5 / 3 * 0.5 / (3 * utterances))


def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path):
    options = {"variant": "best", "chains": 2, "warmup": 10, "jobs": 1, "progress": False, "learn": True}
    whole = ubpcfg.fit(TRAIN, ["want hat"], draws=20, **options)
    ubpcfg.fit(TRAIN, ["want hat"], draws=10, output=tmp_path / "run.nc", **options)
    ubpcfg.fit(TRAIN, ["want hat"], draws=20, output=tmp_path / "run.nc", resume=True, **options)
    loaded = ubpcfg.load(tmp_path / "run.nc")
    assert loaded.settings == whole.settings and "slot_discount" in loaded.posterior
    assert all(map(np.array_equal, loaded.draw(1), whole.draw(1), strict=True))
    assert loaded.evaluate().predictive.perplexity == whole.evaluate().predictive.perplexity


@pytest.mark.slow
def test_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.txt").write_text("\n".join(TRAIN))
    (tmp_path / "test.txt").write_text("want my hat\nput milk on\nwant cake")

    def invoke_command(*arguments):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    invoke_command(
        *["fit", "train.txt", "--test", "test.txt", "--variant", "best", "-o", "run.nc"], "--draws=20", "--jobs=1"
    )
    assert json.loads(invoke_command("evaluate", "run.nc", "--json"))["predictive"]["coverage"] == pytest.approx(2 / 3)
    assert "log_joint" in json.loads(invoke_command("diagnose", "run.nc", "--json"))["quantities"]
    assert "want" in invoke_command("signs", "run.nc")
    assert "milk" in invoke_command("parse", "run.nc", "want more juice milk", "--support", "candidates")
    assert set(invoke_command("generate", "run.nc").split()) & {"want", "put", "more"}
    assert "run" in invoke_command("compare", "run.nc")
    invoke_command("export", "run.nc", "-o", "tables")
    assert "%start ROOT" in (tmp_path / "tables" / "grammar.pcfg").read_text(encoding="utf-8")
    invoke_command("report", "run.nc", "-o", "run.html")
    assert "slot_discount" in (tmp_path / "run.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_it_predicts_held_out_speech_better_than_kneser_ney(data):
    lines = (data / "text" / "thomas-2.train.txt").read_text(encoding="utf-8").splitlines()
    train, test = split_validation_set([tuple(line.split()) for line in lines])
    run = ubpcfg.fit(train, test, variant="best", chains=2, warmup=30, draws=15, thin=2, jobs=1, progress=False)
    predictive = run.evaluate().predictive
    ngram = min(perplexity(KneserNey(train, order).log_prob(test, True), test) for order in (2, 3, 4))
    assert predictive.coverage == 1 and predictive.perplexity < 0.9 * ngram
