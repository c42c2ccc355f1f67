"""Selecting the size and prior of an abstract PCFG on a validation split of the training data."""

from dataclasses import replace
from typing import NamedTuple

from ubpcfg.baselines.abstract.chain import index_training_data
from ubpcfg.baselines.abstract.fit import AbstractPCFG, SamplingSchedule, fit_prepared
from ubpcfg.baselines.abstract.settings import AbstractSettings
from ubpcfg.baselines.sentences import Sentences, perplexity, split_validation_set
from ubpcfg.errors import InputError


class SearchPlan(NamedTuple):
    grids: dict[str, tuple[float, ...]]
    """The values that each setting may take, in order. They include its default."""
    round_count: int
    """The number of rounds of coordinate descent. The best size depends on the prior, so two can help."""
    trial_schedule: SamplingSchedule
    final_schedule: SamplingSchedule


SEARCH_PLANS = {
    "quick": SearchPlan(
        {"nonterminals": (8, 16, 32, 64, 128), "word_concentration": (3, 8, 20, 50), "pair_concentration": (3, 10, 30)},
        round_count=1,
        trial_schedule=SamplingSchedule(chains=3, warmup=15, draws=3, thin=3),
        final_schedule=SamplingSchedule(chains=16, warmup=25, draws=5, thin=3),
    ),
    "thorough": SearchPlan(
        {
            "nonterminals": (4, 8, 16, 32, 64, 128, 256),
            "word_concentration": (1, 3, 8, 20, 50, 120),
            "pair_concentration": (0.3, 1, 3, 10, 30, 100),
            "frequency_power": (0, 0.5, 1),
        },
        round_count=2,
        trial_schedule=SamplingSchedule(chains=6, warmup=20, draws=3, thin=3),
        final_schedule=SamplingSchedule(chains=32, warmup=50, draws=8, thin=5),
    ),
}


def choose_abstract(
    train: Sentences, effort: str = "quick", *, by_draw: bool = False, seed: int = 0, jobs: int = 1
) -> AbstractPCFG:
    """Choose the settings that best predict the last tenth of ``train`` from the rest, and fit them to all of it.

    The search is coordinate descent from the defaults, on the predictive perplexity given two or more words.

    Parameters
    ----------
    train : sequence of tuple of str
        The training utterances, repeats included.
    effort : {"quick", "thorough"}
        "quick" searches K from 8 to 128 and both concentrations once, and fits 16 chains of 5 draws. "thorough"
        searches K from 4 to 256 and all three prior settings twice, and fits 32 chains of 8 draws. Many short chains
        predict better than a few long ones.
    by_draw : bool
        Minimize the geometric mean of the perplexities of single draws. Use it when single draws are to be compared,
        since they need more smoothing than their average does.
    seed : int
        The random seed.
    jobs : int
        The number of threads, or −1 for all cores. It does not change the draws.

    Returns
    -------
    AbstractPCFG
        The fit. If nothing in the last tenth can be scored, it has the default settings and ``trials`` is empty.
    """
    if effort not in SEARCH_PLANS:
        raise InputError(f"the effort must be {' or '.join(SEARCH_PLANS)}, not {effort!r}")
    plan = SEARCH_PLANS[effort]
    data = index_training_data(train)
    trials = _search_settings(train, plan, by_draw, seed, jobs)
    best = min(trials, key=trials.__getitem__, default=AbstractSettings())
    return replace(fit_prepared(data, best, plan.final_schedule, seed, jobs), trials=trials)


def _search_settings(
    train: Sentences, plan: SearchPlan, by_draw: bool, seed: int, jobs: int
) -> dict[AbstractSettings, float]:
    fitting_part, held_out = split_validation_set(train)
    if not held_out:
        return {}
    data = index_training_data(fitting_part)

    def compute_validation_perplexity(settings: AbstractSettings) -> float:
        model = fit_prepared(data, settings, plan.trial_schedule, seed, jobs)
        if by_draw:
            return perplexity(model.log_prob(held_out, given_two_or_more=True).mean(axis=(0, 1)), held_out)
        return perplexity(model.predictive_log_prob(held_out, given_two_or_more=True), held_out)

    best = AbstractSettings()
    trials = {best: compute_validation_perplexity(best)}
    for name, grid in [*plan.grids.items()] * plan.round_count:
        previous_best = best
        grid_index = grid.index(getattr(best, name))
        for values in (grid[grid_index + 1 :], grid[:grid_index][::-1]):
            for value in values:
                settings = replace(best, **{name: value})  # type: ignore[arg-type]
                if settings not in trials:
                    trials[settings] = compute_validation_perplexity(settings)
                if trials[settings] >= trials[best]:
                    break
                best = settings
            if best != previous_best:
                break
    return trials
