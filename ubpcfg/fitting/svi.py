"""Fitting any Pyro model over σ, Φ and π by stochastic variational inference, from a draw of the Gibbs sampler."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyro
import torch
from pyro.infer import SVI, Trace_ELBO
from pyro.infer.autoguide import AutoNormal, init_to_mean
from pyro.poutine.messenger import Messenger
from torch import Tensor

from ubpcfg.errors import InputError
from ubpcfg.fitting.variational import ELBO_TOLERANCE, WINDOW_STEPS, ElboVerdict, VariationalFit
from ubpcfg.model.conditionals import count_rules
from ubpcfg.model.sign_program import isolate_pyro
from ubpcfg.model.space import Space
from ubpcfg.model.utterances import Utterances, grammar_at
from ubpcfg.run import Run

_INITIAL_LEARNING_RATES = (0.3,)
_LEARNING_RATES = (0.1, 0.03, 0.01)  # each is used until the ELBO stops rising


class _GivenTrees(Messenger):
    """Replaces the probability of the utterances by that of fixed trees, which has none of its poor local optima."""

    def __init__(self, sign_counts: Tensor, child_counts: Tensor) -> None:
        super().__init__()
        self._sign_counts = sign_counts
        self._child_counts = child_counts

    def _pyro_sample(self, site: dict[str, Any]) -> None:
        if not isinstance(utterances := site["fn"], Utterances):
            return
        log_prob = _sum_logs(self._sign_counts, utterances.log_weights) + _sum_logs(
            self._child_counts, utterances.log_pi
        )
        site["fn"] = pyro.distributions.Delta(site["value"], log_prob / len(site["value"]), event_dim=1)


def fit_svi(
    model: Callable[[], Any], run: Run, *, max_steps: int = 3000, draws: int = 100, seed: int = 0
) -> VariationalFit:
    """Fit a mean-field normal approximation: first to the trees of a run's last draw, and then to the utterances.

    Parameters
    ----------
    model
        A Pyro model without arguments that observes `space.observed` through `Utterances`.
    run
        A Gibbs fit with the same training utterances and candidate signs. If its draw has more categories than the
        model, the smallest are merged.
    max_steps
        The budget of each of the two stages.
    draws
        The number of draws from the fitted guide.
    seed
        Fixes the result.

    Returns
    -------
    VariationalFit
        The fit, whether or not its ELBO has converged.

    Notes
    -----
    The learning rate is lowered whenever the ELBO's mean over 100 steps rises by less than 0.001 nats a word. The fit
    has converged when that happens at the third rate. It has `evaluate()`, `elbo`, `samples` by site and a grammar for
    each sample in `grammars`. Like a single chain, it gives no intervals or standard errors.
    """
    if max_steps < 1 or draws < 1:
        raise InputError(f"max_steps and draws must be at least 1, not {max_steps} and {draws}")
    tolerance = ELBO_TOLERANCE * run.train.n_words
    with isolate_pyro(seed), pyro.get_param_store().scope():
        space = _find_space(model, run)
        guide = AutoNormal(model, init_loc_fn=init_to_mean)
        model_given_trees = _GivenTrees(*count_rules(space, run.draw()))(lambda: model())
        _maximize_elbo(model_given_trees, guide, _INITIAL_LEARNING_RATES, max_steps, tolerance)
        elbo, converged = _maximize_elbo(model, guide, _LEARNING_RATES, max_steps, tolerance)
        with torch.no_grad():
            site_values = [guide() for _ in range(draws)]
        grammars = [grammar_at(model, values) for values in site_values]
    return VariationalFit(
        name=getattr(model, "__name__", type(model).__name__),
        problem=space.problem,
        train=run.train,
        test=run.test,
        samples={name: np.stack([values[name].numpy() for values in site_values]) for name in site_values[0]},
        grammars=grammars,
        elbo=elbo,
        verdict=ElboVerdict(() if converged else ("elbo",)),
    )


def _find_space(model: Callable[[], Any], run: Run) -> Space:
    """Return the space of the model's utterances, after checking that they are the run's."""
    trace = pyro.poutine.trace(model).get_trace()
    sites = [site for site in trace.nodes.values() if isinstance(site.get("fn"), Utterances)]
    if len(sites) != 1 or not sites[0]["is_observed"]:
        raise InputError("the model must have exactly one site whose distribution is Utterances, and observe it")
    space = sites[0]["fn"].space
    if run.settings.anchored or space.problem.settings.anchored:
        raise InputError("SVI needs a model and a run of the paper's family, not an anchored one such as best")
    if Counter(space.decode(sites[0]["value"])) != Counter(run.train.sentences):
        raise InputError("the model must observe exactly the run's training utterances, as Space(run.problem).observed")
    if not all(map(np.array_equal, space.problem.inventory.signs, run.problem.inventory.signs, strict=True)):
        raise InputError("the model has other candidate signs than the run; give it Space(run.problem)")
    return space


def _maximize_elbo(
    model: Callable[[], Any], guide: AutoNormal, learning_rates: tuple[float, ...], max_steps: int, tolerance: float
) -> tuple[np.ndarray, bool]:
    """Return the ELBO by step, and whether it stopped rising at the last learning rate."""
    elbo: list[float] = []
    for learning_rate in learning_rates:
        svi = SVI(model, guide, pyro.optim.Adam({"lr": learning_rate}), Trace_ELBO())
        previous_mean = -math.inf
        while True:
            window = [-svi.step() for _ in range(min(WINDOW_STEPS, max_steps - len(elbo)))]
            elbo += window
            if not np.isfinite(window).all():
                raise InputError("the ELBO is NaN or infinite; check that the model's priors have finite densities")
            if len(window) < WINDOW_STEPS:
                return np.array(elbo), False
            if np.mean(window) - previous_mean < tolerance:
                break
            previous_mean = float(np.mean(window))
    return np.array(elbo), True


def _sum_logs(counts: Tensor, log_probabilities: Tensor) -> Tensor:
    """Return Σ count · log p, where an event that never occurs may have probability 0."""
    return (counts * log_probabilities.where(counts > 0, 0.0)).sum()
