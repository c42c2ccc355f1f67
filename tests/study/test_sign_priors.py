"""A variant of a study with a prior over signs of the user's own."""

import pytest

import ubpcfg
from tests.study.studies import SMALL
from ubpcfg import InputError
from ubpcfg.studies import running, storage
from ubpcfg.studies.study import prepare_study

VARIANTS = 'variants = ["paper", { name = "own", sign_prior = "priors.py:prior" }]\n'
PRIOR = "def prior(signs):\n    return signs.log_frequency - 2.0 * signs.word_count\n"


def test_a_run_is_reused_only_under_the_same_prior(write, transcripts, tmp_path):
    (tmp_path / "priors.py").write_text(PRIOR)
    fits = prepare_study(write(VARIANTS + SMALL), transcripts).fits
    running.run_fits(fits, tmp_path, 1, None, progress=False)
    assert [bool(ubpcfg.load(storage.get_run_path(fit, tmp_path)).problem.sign_prior) for fit in fits] == [False, True]
    assert storage.is_finished(fits[1], tmp_path)
    (tmp_path / "priors.py").write_text(PRIOR.replace("2.0", "1.0"))
    assert not storage.is_finished(fits[1], tmp_path)


def test_a_missing_prior_is_refused_before_any_fit(write, transcripts):
    with pytest.raises(InputError, match=r"variant own: .*priors\.py: there is no such file"):
        prepare_study(write(VARIANTS + SMALL), transcripts)
