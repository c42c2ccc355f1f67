"""The definition of the model, in Pyro. The sampler integrates σ, Φ and π out, and the tests tie it to this."""

import pyro
import pyro.distributions as dist
import torch
from torch import Tensor

from ubpcfg.model.anchored_generative import AnchoredUtterances, sample_anchored_prior
from ubpcfg.model.base import assign_base_groups
from ubpcfg.model.distributions import LogDirichlet, LogPitmanYor, break_sticks
from ubpcfg.model.priors import Hyperprior
from ubpcfg.model.problem import Problem
from ubpcfg.model.space import Space
from ubpcfg.model.utterances import Utterances


def model(space: Space, utterances: Tensor | int, max_words: int = 30, redraw: bool = True) -> Tensor:
    """Run the generative model: Figure 2 of Bannard, Lieven & Tomasello (2009), or the anchored family's.

    Parameters
    ----------
    space
        The problem, and the shapes of the parameters.
    utterances
        The observed utterances, as from `Space.encode`, or the number of utterances to generate.
    max_words
        The length limit of a generated utterance.
    redraw
        Whether an utterance past `max_words` is generated again. Otherwise `TooLong` is raised.

    Returns
    -------
    torch.Tensor
        The utterances, a row of word indices for each.
    """
    settings = space.problem.settings
    hyperparameters = {name: _sample_hyperparameter(space.problem, name) for name in settings.hyperparameters}
    log_base = _sample_log_base(space)
    distribution: Utterances
    if settings.anchored:
        sites = sample_anchored_prior(space, hyperparameters, log_base)
        distribution = AnchoredUtterances(space, sites, max_words, redraw)
    else:
        log_sigma, log_phi, log_pi = _sample_paper_prior(space, hyperparameters, log_base)
        distribution = Utterances(space, log_sigma, log_phi, log_pi, max_words, redraw)
    observed = None if isinstance(utterances, int) else utterances
    with pyro.plate("tokens", utterances if isinstance(utterances, int) else len(utterances)):
        return pyro.sample("utterances", distribution, obs=observed)


def _sample_log_base(space: Space) -> Tensor:
    """Return log P0 by sign: the problem's own, or the result of a sign prior with latent sites."""
    problem = space.problem
    if not problem.site_shapes:
        return torch.tensor(problem.log_base)
    log_weights = space.sign_program.function(space.sign_program.signs).double()
    groups = torch.tensor(assign_base_groups(problem.inventory, problem.settings)).expand(log_weights.shape)
    zeros = log_weights.new_zeros((*log_weights.shape[:-1], int(groups.max()) + 1))
    log_maxima = zeros.scatter_reduce(-1, groups, log_weights.detach(), "amax", include_self=False)
    log_ratios = log_weights - log_maxima.gather(-1, groups)
    log_base = log_ratios - zeros.scatter_add(-1, groups, log_ratios.exp()).gather(-1, groups).log()
    return _restore_plate_axis(log_base, event_dim=1)


def _sample_paper_prior(
    space: Space, hyperparameters: dict[str, Tensor], log_base: Tensor
) -> tuple[Tensor, list[Tensor], Tensor]:
    """Sample log σ, log Φ and log π."""
    problem = space.problem
    settings = problem.settings

    # β: the weights of the slot categories.
    one = torch.ones((), dtype=torch.double)
    log_beta = break_sticks(pyro.sample("sticks", dist.Beta(one, one).expand([space.categories - 1]).to_event(1)))

    # What the categories' distributions over the signs with n slots are centred on: P0, or a level that they share.
    log_centres = {slot_count: log_base[..., signs] for slot_count, signs in space.signs.items()}
    if settings.prior == "pitman-yor":
        for slot_count, log_centre in log_centres.items():
            shared = LogPitmanYor(
                hyperparameters["shared_discount"], hyperparameters["shared_concentration"], log_centre
            )
            log_centres[slot_count] = pyro.sample(f"log_shared_{slot_count}", shared)

    # Each category, the root first, has a concentration α, and chooses a number of slots by σ and then a sign by Φ.
    with pyro.plate("parents", space.categories + 1):
        concentration = hyperparameters["concentration"]
        if settings.learn:
            concentration = pyro.sample("concentrations", _build_distribution(problem.hyperpriors["concentrations"]))
        log_sigma = pyro.sample("log_sigma", LogDirichlet(torch.zeros(len(log_centres))))
        log_phi = []
        for slot_count, log_centre in log_centres.items():
            prior: dist.TorchDistribution
            if settings.prior == "dirichlet":
                prior = LogDirichlet((concentration[..., None] * problem.base_mass[slot_count]).log() + log_centre)
            else:
                prior = LogPitmanYor(hyperparameters["discount"], concentration, log_centre)
            log_phi.append(_restore_plate_axis(pyro.sample(f"log_phi_{slot_count}", prior), event_dim=2))

    # Each context, which `settings.children` defines, chooses the category of the next slot by π.
    with pyro.plate("contexts", space.contexts):
        log_pi = pyro.sample("log_pi", LogDirichlet(log_beta))

    return _restore_plate_axis(log_sigma, event_dim=2), log_phi, _restore_plate_axis(log_pi, event_dim=2)


def _restore_plate_axis(values: Tensor, event_dim: int) -> Tensor:
    """The plates' axis has become an event axis of `values`. Keep any outer batch axes to the left of the plates'."""
    return values.unsqueeze(-event_dim - 1) if values.dim() > event_dim else values


def _sample_hyperparameter(problem: Problem, name: str) -> Tensor:
    if name not in problem.settings.learned_hyperparameters:
        return torch.tensor(problem.hyperparameters[name], dtype=torch.double)
    return pyro.sample(name, _build_distribution(problem.hyperpriors[name]))


def _build_distribution(hyperprior: Hyperprior) -> dist.TorchDistribution:
    return getattr(dist, hyperprior.family)(*torch.tensor(hyperprior.parameters, dtype=torch.double))
