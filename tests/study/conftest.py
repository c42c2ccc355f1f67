from unittest.mock import patch

import pytest

import ubpcfg
from tests.study.studies import EVERYTHING, MARKUP
from ubpcfg import simulated
from ubpcfg.baselines.abstract.fit import SamplingSchedule
from ubpcfg.baselines.abstract.model_selection import SEARCH_PLANS

# The abstract PCFGs would otherwise take two thirds of a study's time. tests/baselines tests the real plan.
SHORT_SEARCH = SEARCH_PLANS["quick"]._replace(
    trial_schedule=SamplingSchedule(chains=1, warmup=5, draws=2, thin=1),
    final_schedule=SamplingSchedule(chains=2, warmup=10, draws=5, thin=1),
)


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setitem(SEARCH_PLANS, "quick", SHORT_SEARCH)


@pytest.fixture(scope="session")
def transcripts(tmp_path_factory):
    """A directory with a simulated child's CHAT files, and a text file whose words are markup and formulas."""
    directory = tmp_path_factory.mktemp("data")
    simulated.write_chat(simulated.corpus(per_month=2, utterances=60), directory / "Sim")
    lines = [f"{a} {b}" for a in ("=1+1", MARKUP, "$x^$") for b in ("ball", "cup", "@sum", "{{7*7}}")] * 5
    (directory / "odd.txt").write_text("\n".join(lines))
    (directory / "trees").mkdir()
    (directory / "trees/odd.trees").write_text("(S (NP (A =1+1) (N ball)) (N cup))\n(S (A =1+1) (N cup))\n")
    (directory / "trees/unknown.trees").write_text("(S (N zebras) (V yodel))\n")
    return directory


@pytest.fixture(scope="session")
def results(transcripts, tmp_path_factory):
    """A study with every analysis."""
    directory = tmp_path_factory.mktemp("study")
    (directory / "study.toml").write_text(EVERYTHING)
    with patch.dict(SEARCH_PLANS, quick=SHORT_SEARCH):
        return ubpcfg.study(directory / "study.toml", directory / "out", data=transcripts, jobs=1, progress=False)


@pytest.fixture
def write(tmp_path):
    def write(text):
        path = tmp_path / "study.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write
