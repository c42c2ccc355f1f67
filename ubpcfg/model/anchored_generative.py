"""The anchored family in Pyro. Each slot has a dense distribution over all signs, so this suits small data."""

from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
import pyro
import torch
from pyro.distributions import TorchDistribution
from torch import Size, Tensor

from ubpcfg.grammar.anchored.grammar import AnchoredGrammar
from ubpcfg.grammar.anchored.tables import Level, build_tables
from ubpcfg.grammar.grammar import Generated
from ubpcfg.model.anchored import CATEGORY, FILLER, FRAME, NEIGHBOUR, ROOT_BACKOFF_CATEGORY, SHARED, build_anchors
from ubpcfg.model.distributions import LogDirichlet, LogPitmanYor
from ubpcfg.model.space import Space, check_parameter_count
from ubpcfg.model.utterances import Utterances

ProcessSampler = Callable[[str, int, Tensor], Tensor]
"""Returns the value of a Pitman-Yor site from its name, its level and its log base measure, with a row by context."""


def get_level_hyperparameters(hyperparameters: Mapping[str, Tensor], level: int) -> tuple[Tensor, Tensor]:
    """Return a level's discount and concentration, from values in the order of `Settings.hyperparameters`."""
    concentration, discount = list(hyperparameters.values())[2 * level : 2 * level + 2]
    return discount, concentration


def sample_anchored_prior(space: Space, hyperparameters: Mapping[str, Tensor], log_p0: Tensor) -> dict[str, Tensor]:
    """Sample every latent site given log P0 by sign, and return the values by site name."""
    word_count = len(space.problem.inventory.words)
    slot_category_count = space.categories + 1 - space.problem.settings.first_slot_category

    def sample_process(name: str, level: int, log_base: Tensor) -> Tensor:
        discount, concentration = get_level_hyperparameters(hyperparameters, level)
        return pyro.sample(name, LogPitmanYor(discount, concentration, log_base).to_event(1))

    log_sigma = pyro.sample("log_sigma", LogDirichlet(torch.zeros(2)))
    log_pseudo_count = (hyperparameters["mixture_concentration"] / slot_category_count).log()
    log_pi = pyro.sample("log_pi", LogDirichlet(log_pseudo_count.expand(word_count, slot_category_count)).to_event(1))
    return sample_hierarchy(space, log_sigma, log_pi, log_p0, sample_process)


def sample_hierarchy(
    space: Space, log_sigma: Tensor, log_pi: Tensor, log_p0: Tensor, sample_process: ProcessSampler
) -> dict[str, Tensor]:
    """Sample the levels from the top down, as `ubpcfg.model.anchored` lists them, and return all sites' values."""
    problem = space.problem
    anchors = build_anchors(problem.inventory)
    anchor = torch.from_numpy(anchors.word)
    neighbour = torch.from_numpy(anchors.neighbour)
    word_count = len(problem.inventory.words)
    sign_count = len(problem.inventory)
    check_parameter_count((len(neighbour) + word_count) * sign_count, "use a smaller corpus")
    sites = {"log_sigma": log_sigma, "log_pi": log_pi}

    def sample_site(name: str, level: int, log_base: Tensor) -> Tensor:
        sites[name] = sample_process(name, level, log_base)
        return sites[name]

    log_uniform = torch.zeros(1, word_count, dtype=torch.double).log_softmax(1)
    log_shared = sample_site("log_shared", SHARED, log_uniform)
    log_phi = sample_site("log_phi", CATEGORY, log_shared.expand(space.categories, word_count))

    log_slot_phi = log_phi[problem.settings.first_slot_category - 1 :]
    log_anchors = sample_site("log_anchors", NEIGHBOUR, (log_pi[..., None] + log_slot_phi).logsumexp(1))
    log_anchors = torch.cat([log_anchors, log_phi[None, ROOT_BACKOFF_CATEGORY - 1]])

    is_schema = torch.from_numpy(problem.inventory.slots > 0).long()
    log_base = log_sigma[is_schema] + log_p0
    has_anchor = anchor == torch.arange(word_count)[:, None]
    log_frames = sample_site("log_frames", FRAME, log_base.where(has_anchor, -torch.inf))

    log_filler_base = log_anchors[neighbour][:, anchor] + log_frames[anchor, torch.arange(sign_count)]
    sample_site("log_fillers", FILLER, log_filler_base)
    return sites


class AnchoredUtterances(Utterances):
    """`Utterances` under the values of the anchored family's sites. Its `log_prob` has no gradient."""

    def __init__(self, space: Space, sites: Mapping[str, Tensor], max_words: int = 30, redraw: bool = True) -> None:
        self.space = space
        self.sites = sites
        self.redraw = redraw
        self.generated = Generated([], 0)
        TorchDistribution.__init__(self, Size(), Size([max_words]), validate_args=False)

    @cached_property
    def grammar(self) -> AnchoredGrammar:
        inventory = self.space.problem.inventory
        values = {name: value.detach().numpy() for name, value in self.sites.items()}
        anchors = build_anchors(inventory)
        tables = build_tables(
            anchors,
            _build_dense_level(values["log_fillers"]),
            _build_dense_level(values["log_anchors"]),
            np.exp(values["log_pi"]),
            np.exp(values["log_phi"]),
            values["log_frames"][anchors.word, np.arange(len(inventory))],
        )
        return AnchoredGrammar(inventory, np.arange(self.space.categories + 1), tables)

    def log_prob(self, value: Tensor) -> Tensor:
        forests, forest_indices = self.space.get_forests(value)
        return torch.from_numpy(self.grammar.score_forests(forests))[forest_indices].reshape(value.shape[:-1])


def _build_dense_level(log_probabilities: np.ndarray) -> Level:
    """Return a level that lists every item in every context, and has no backoff."""
    context_count, item_count = log_probabilities.shape
    starts = np.arange(context_count + 1) * item_count
    items = np.tile(np.arange(item_count), context_count)
    return Level(starts, items, np.exp(log_probabilities).ravel(), np.zeros(context_count))
