"""A run with a user's sign prior is an ordinary run."""

import math
import re
import subprocess
import sys

import arviz as az
import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import ubpcfg
from tests.fitting.test_resume import interrupt_fit
from tests.run.runs import TEST, TRAIN, assert_same_run, short_fit
from ubpcfg import InputError
from ubpcfg.cli import main
from ubpcfg.evaluation.scoring import Scorer
from ubpcfg.model.base import compute_builtin_log_weights
from ubpcfg.model.custom import apply_priors, load_function
from ubpcfg.model.problem import Problem
from ubpcfg.model.settings import Settings
from ubpcfg.model.signs import Signs

PRIOR_FILE = """
import pyro
import pyro.distributions as dist

def weigh_length(signs):
    return signs.log_frequency + pyro.sample("length_weight", dist.Normal(0.0, 2.0)) * signs.word_count
"""
OPTIONS = {"draws": 5, "thin": 3}


@pytest.fixture(scope="module")
def problem():
    return Problem.of(TRAIN.sentences, Settings())


def weigh_features(signs, scale=1.0):
    frequency_weight = pyro.sample("frequency_weight", dist.HalfNormal(scale))
    with pyro.plate("slot_counts", 4):
        length_weights = pyro.sample("length_weights", dist.Normal(0.0, 1.0))
    return frequency_weight * signs.log_frequency + length_weights[signs.slot_count.long()] * signs.word_count


@pytest.fixture(scope="module")
def run():
    return short_fit(sign_prior=weigh_features, **OPTIONS)


def test_the_sites_are_saved_diagnosed_and_read_by_arviz(run, tmp_path):
    assert run.posterior["length_weights"].shape == (2, 5, 4)
    assert {"frequency_weight", "length_weights[3]"} < set(run.diagnose().quantities.index)
    assert "sign_prior=weigh_features" in repr(run)
    run.save(tmp_path / "run.nc")
    loaded = ubpcfg.load(tmp_path / "run.nc")
    assert_same_run(loaded, run)
    assert loaded.description == run.description
    np.testing.assert_equal(loaded.nuts_statistics, run.nuts_statistics)
    data = az.from_netcdf(tmp_path / "run.nc")
    assert list(az.summary(data).index) == list(run.quantities)
    assert data.sample_stats["diverging"].dtype == bool


def test_each_draw_has_the_grammar_of_its_own_sites(run, problem):
    for chain, index in [(0, 0), (1, 4)]:
        values = {name: torch.tensor(run.posterior[name].values[chain, index]) for name in run.problem.site_shapes}
        fixed = apply_priors(problem, pyro.condition(weigh_features, values))
        draw = run.draw(chain, index)
        expected = Scorer(fixed, run.test.sentences).score_draws([draw._replace(log_base=np.zeros(0))])
        assert run.quantities["perplexity"][chain, index] == pytest.approx(expected.perplexity[0], rel=1e-5)
        np.testing.assert_allclose(draw.log_base, fixed.log_base, atol=1e-5)


def test_a_run_resumes_exactly_and_only_with_its_own_prior(tmp_path):
    path = tmp_path / "run.nc"
    short_fit(sign_prior=weigh_features, output=path, draws=2, thin=3)
    with pytest.raises(InputError, match="its model is 'paper sign_prior=weigh_features', not 'paper'"):
        short_fit(output=path, resume=True, **OPTIONS)
    with pytest.raises(InputError, match="other sites or values"):
        short_fit(sign_prior=lambda signs: weigh_features(signs, 2.0), output=path, resume=True, **OPTIONS)
    resumed = short_fit(sign_prior=weigh_features, output=path, resume=True, **OPTIONS)
    assert_same_run(resumed, short_fit(sign_prior=weigh_features, **OPTIONS))


@pytest.mark.parametrize("segment_count", [2, 14])
def test_a_warm_up_resumes_exactly_before_and_after_the_sites_join_it(segment_count, tmp_path):
    options = {"sign_prior": weigh_features, "chains": 1, "warmup": 75, "draws": 1}
    interrupt_fit(segment_count, output=tmp_path / "run.nc", **options)
    assert_same_run(short_fit(output=tmp_path / "run.nc", resume=True, **options), short_fit(**options))


def test_hyperpriors_are_stored_and_checked_on_resuming(tmp_path):
    path = tmp_path / "run.nc"
    hyperpriors = {"concentrations": dist.InverseGamma(3.0, 30.0)}
    short_fit(hyperpriors=hyperpriors, output=path, draws=2)
    with pytest.raises(InputError, match=r"its model is 'paper concentrations~InverseGamma\(3, 30\)', not 'paper'"):
        short_fit(output=path, resume=True)
    assert short_fit(hyperpriors=hyperpriors, output=path, resume=True).shape == (2, 12)


@pytest.mark.slow
def test_commands_take_a_file_and_then_need_neither_it_nor_torch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "priors.py").write_text(PRIOR_FILE)
    (tmp_path / "train.txt").write_text("\n".join(map(" ".join, [*TRAIN.sentences, *TEST.sentences])), "utf-8")
    options = "--sign-prior priors.py:weigh_length --hold-out 0.25 --chains 2 --warmup 5 --draws 4 --jobs 1"
    result = CliRunner().invoke(main, f"fit train.txt -o run.nc {options}")
    assert result.exit_code == 0, result.output
    assert "length_weight" in result.stdout
    (tmp_path / "priors.py").unlink()
    code = """
import sys
import ubpcfg
from ubpcfg.cli import main
for command in (["evaluate"], ["diagnose"], ["signs"], ["generate"], ["compare", "--baselines", "ngram"]):
    main([*command, "run.nc"], standalone_mode=False)
ubpcfg.fit(["a b", "a c"], warmup=1, draws=1, jobs=1)
assert "torch" not in sys.modules
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("base", ["words", "flat", "bigrams", "phrases"])
def test_a_built_in_base_measure_is_a_sign_prior(problem, base):
    settings = Settings(base=base)
    custom = apply_priors(problem, lambda signs: compute_builtin_log_weights(signs, settings))
    np.testing.assert_allclose(custom.log_base, Problem.of(TRAIN.sentences, settings).log_base)


def test_the_default_base_measure_as_a_function_gives_the_default_draws():
    run = short_fit(sign_prior=lambda signs: signs.log_frequency + math.log(0.5) * signs.word_count)
    assert run.posterior.equals(short_fit().posterior)


@given(st.lists(st.text("abc", min_size=1, max_size=6), min_size=1, max_size=6))
def test_matches_are_counted_as_a_regular_expression_counts_them(lines):
    sentences = [tuple(line) for line in lines]
    signs = Signs(Problem.of([tuple(line) for line in ("abc", "aab", "cb", "bcab", "ca")], Settings()))
    patterns = ["".join(symbol or ".+" for symbol in symbols) for symbols in signs.symbols]
    expected = [sum(bool(re.search(pattern, line)) for line in lines) for pattern in patterns]
    assert signs.count_matches(sentences).tolist() == expected


def sample_weight(name="weight"):
    return pyro.sample(name, dist.Normal(0.0, 1.0))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda signs: pyro.sample("flag", dist.Bernoulli(0.5)) * signs.word_count, "'flag' is discrete"),
        (lambda signs: sample_weight() * signs.word_count[:-1], r"a value for each sign, shape \(\d+,\)"),
        (lambda signs: signs.word_count.numpy(), "not a ndarray"),
        (lambda signs: (-signs.word_count).log(), 'returned nan for "'),
        (lambda signs: sample_weight() * signs.slot_count.log(), "inf for .* at weight = "),
        (lambda signs: sample_weight().item() * signs.word_count, "no gradient"),
        (lambda signs: (sample_weight() * signs.slot_count).abs().sqrt(), "gradient .* is NaN"),
        (lambda signs: sample_weight("coverage") * signs.word_count, "'coverage' needs another name"),
        (lambda signs: torch.rand(len(signs)), "different results"),
        (lambda signs: pyro.param("rate", torch.ones(())) * signs.word_count, "pyro.param"),
        (lambda signs: pyro.sample("many", dist.Normal(torch.zeros(101), 1).to_event()), "past the limit of 100"),
        (lambda signs: signs.get_feature("own", lambda: sample_weight() * signs.word_count), "depends on a latent"),
        (lambda signs: signs.length, "no feature 'length'; choose from word_count"),
        (lambda signs: -1e4 * signs.word_count, "underflows"),
        (3, "must be a function"),
        ("priors.py", "is not FILE.py:FUNCTION"),
        ("absent.py:prior", "no such file"),
    ],
)
def test_a_wrong_sign_prior_is_refused_before_sampling(function, message, tmp_path):
    with pytest.raises(InputError, match=message):
        short_fit(sign_prior=function, output=tmp_path / "run.nc")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"), [("x = 1", "defines no function 'prior'"), ("def (", "SyntaxError.*line 1")]
)
def test_a_wrong_file_is_named(tmp_path, text, message):
    (tmp_path / "priors.py").write_text(text)
    with pytest.raises(InputError, match=f"priors.py: .*{message}"):
        load_function("priors.py:prior", tmp_path)


@pytest.mark.parametrize(
    ("hyperpriors", "message"),
    [
        ({"discount": dist.Beta(1.0, 1.0)}, "no hyperparameter site 'discount'; choose from concentrations"),
        ({"concentrations": dist.Gamma(1.0, 1.0)}, "needs a scalar pyro.distributions.InverseGamma"),
        ({"concentrations": dist.InverseGamma(0.001, 0.001)}, "shape at least 1"),
    ],
)
def test_a_wrong_hyperprior_is_refused(problem, hyperpriors, message):
    with pytest.raises(InputError, match=message):
        apply_priors(problem, hyperpriors=hyperpriors)
