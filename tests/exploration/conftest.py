import matplotlib
import matplotlib.pyplot as plt
import pytest

from tests.exploration.runs import fit_without_warmup
from ubpcfg.model.settings import VARIANTS

matplotlib.use("Agg")


@pytest.fixture(scope="session", params=list(VARIANTS))
def run(request):
    return fit_without_warmup(request.param)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
