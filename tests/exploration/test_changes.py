"""`changes` and `onset` where it is known what changed."""

import math
from dataclasses import replace

import numpy as np
import pytest

import ubpcfg
from tests.exploration.runs import SERIAL_OPTIONS, fit_to_recovery, map_draws
from ubpcfg import Corpus
from ubpcfg.exploration.changes import compute_diversity, compute_diversity_variance
from ubpcfg.exploration.dispersion import estimate_dispersion
from ubpcfg.exploration.matches import UtteranceIndex
from ubpcfg.exploration.queries import find_sign

REPORTED = ["gained", "lost", "more productive", "less productive"]


def build_run(*transcripts, split=True):
    """A run on utterances of two words, each analysed as a frame and a filler or, without `split`, as one sign."""
    parts = [Corpus.from_sentences(lines, f"t{month}", f"2;{month}") for month, lines in enumerate(transcripts)]
    corpus = Corpus(part.transcripts[0] for part in parts)
    run = ubpcfg.fit(corpus, variant="best", max_categories=1, chains=1, warmup=0, draws=4, **SERIAL_OPTIONS)
    inventory = run.problem.inventory
    signs = [
        [find_sign(inventory, f"{first} _"), find_sign(inventory, second)]
        if split
        else [find_sign(inventory, f"{first} {second}"), -1]
        for first, second in sorted(corpus.sentences)
    ]
    return map_draws(run, lambda draw: draw._replace(sign=np.array(signs, draw.sign.dtype).ravel()))


def fill_frame(word, counts):
    return [f"{word} w{index}" for index, count in enumerate(counts) for _ in range(count)]


def get_change(before, after, sign):
    return before.changes(after).set_index("sign")["change"][sign]


@pytest.mark.slow
def test_gains_and_losses_between_ages():
    early = fit_to_recovery("2;0", 400)
    late = fit_to_recovery()
    forward = early.changes(late).set_index("sign")
    backward = late.changes(early).set_index("sign")
    assert forward["change"][["i want _", "_ can _", "oh dear", "no"]].tolist() == ["gained"] * 2 + ["kept"] * 2
    assert backward["lost"].to_dict() == forward["gained"].to_dict()
    assert set(backward.query("change == 'lost'").index) == set(forward.query("change == 'gained'").index)
    assert "before:" in forward["not_converged"].iloc[0]


def test_another_analysis_of_the_same_speech_is_no_change():
    lines = fill_frame("more", [5] * 12)
    table = build_run(lines, split=False).changes(build_run(lines)).set_index("sign")
    assert table.loc["more _", "gained"] == 1
    assert not table["change"].isin(REPORTED).any()


def test_frame_is_gained_only_beyond_sampling_variation():
    usual = fill_frame("more", [5] * 12)
    before = build_run(*[usual] * 6)
    assert get_change(before, build_run(*[usual + fill_frame("my", [1] * 4)] * 6), "my _") == "gained"
    assert get_change(before, build_run(usual + fill_frame("my", [1] * 4), *[usual] * 5), "my _") == "uncertain"
    one_burst = build_run(usual, usual, usual + fill_frame("my", [2] * 12), usual, usual, usual)
    assert get_change(before, one_burst, "my _") == "uncertain"


def test_productivity_is_not_the_size_of_the_sample():
    narrow, wide, larger = (build_run(fill_frame("more", counts)) for counts in ([40] + [2] * 11, [5] * 12, [15] * 12))
    assert get_change(narrow, wide, "more _") == "more productive"
    assert get_change(wide, narrow, "more _") == "less productive"
    assert get_change(wide, replace(wide), "more _") == "kept"
    assert get_change(wide, larger, "more _") == "kept"


def test_diversity_and_its_variance_match_simulation():
    shares = 1 / np.arange(1, 21) / np.sum(1 / np.arange(1, 21))
    diversity = compute_diversity(np.random.default_rng(0).multinomial(400, shares, 4000))
    assert diversity.mean() == pytest.approx(1 - (shares**2).sum(), abs=4 * diversity.std() / math.sqrt(4000))
    assert compute_diversity_variance(shares, 400) == pytest.approx(diversity.var(), rel=4 * math.sqrt(2 / 4000))


def test_dispersion_counts_bursts_and_not_a_trend():
    rng = np.random.default_rng(0)
    sizes = rng.integers(500, 1500, 4000)
    counts = rng.poisson(sizes * np.linspace(0.001, 0.02, 4000))
    assert estimate_dispersion(counts, sizes) == pytest.approx(1, abs=0.15)
    assert estimate_dispersion(3 * counts, sizes) == pytest.approx(3, rel=0.15)


def test_slots_match_one_or_more_whole_words():
    index = UtteranceIndex(Corpus.from_sentences(["put it on", "oh put my hat on now", "put on", "on it put", "a.b c"]))
    assert index.find_matches(("put", None, "on")).fillers == [("it",), ("my",)]
    assert index.find_matches((None, "on")).fillers == [("it",), ("hat",), ("put",)]
    assert index.find_matches(("a.b", None)).fillers == [("c",)]


def test_onset_tells_new_from_already_present():
    usual = fill_frame("more", [5] * 4)
    additions = [[], [], ["my w0"] * 8, ["my w0", "my w1"] * 4 + ["no w0"], ["my w2"] * 8]
    run = build_run(*(usual + lines for lines in additions))
    columns = ["age", "status", "fillers_so_far", "productive_status", "productive_age"]
    assert run.onset("more _")[columns].values.tolist() == [["2;0", "already present", 4, "already present", "2;0"]]
    assert run.onset("my _")[columns].values.tolist() == [["2;2", "new", 1, "reached", "2;4"]]
    assert run.onset("my _", min_fillers=2)["productive_age"].tolist() == ["2;3"]
    assert run.onset("no _")[columns].values.tolist() == [["2;3", "too rare to date", 1, "not reached", None]]
    assert "productive_age" not in run.onset("w0")
