import pytest

from ubpcfg.fitting import defaults
from ubpcfg.storage import schedule


@pytest.fixture(autouse=True)
def short_segments(monkeypatch):
    """So that even short runs cross many boundaries."""
    monkeypatch.setattr(schedule, "choose_segment_sweeps", lambda words: 5)


@pytest.fixture
def early_checks(monkeypatch):
    monkeypatch.setattr(defaults, "GRID", 10)
    monkeypatch.setattr(defaults, "DROPPED", 2)
    monkeypatch.setattr(defaults, "max_sweeps", lambda words, anchored: 20)
