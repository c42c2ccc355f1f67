"""The choice of a model family."""

from ubpcfg.model.settings import Settings
from ubpcfg.sampler.anchored.family import ANCHORED_FAMILY
from ubpcfg.sampler.core.family import ModelFamily
from ubpcfg.sampler.paper.family import PAPER_FAMILY


def get_family(settings: Settings) -> ModelFamily:
    return ANCHORED_FAMILY if settings.anchored else PAPER_FAMILY
