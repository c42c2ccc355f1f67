"""The warm-up of the anchored family.

The barriers lie between the analyses of frequent phrases, such as `i don't _` against `don't want _`. So
`resample_phrase_type` is tempered, at a falling temperature.
"""

from ubpcfg.model.problem import Problem
from ubpcfg.sampler.core.family import WarmupStage

_TEMPERATURES = (0.0, 0.3, 0.25, 0.2, 0.15, 0.12, 0.1, 0.07, 0.05, 0.03)
_TEMPERED_RATES = {"toggle_sign": 0.0, "resample_hyperparameters": 0.0}
_EXACT_SWEEP_COUNT = 120  # at the end, or half of a short warm-up


def plan_warmup(problem: Problem, sweep_count: int) -> list[WarmupStage]:
    stage_sweep_count = max(sweep_count - _EXACT_SWEEP_COUNT, sweep_count // 2) // len(_TEMPERATURES)
    stages = [WarmupStage(stage_sweep_count, _TEMPERED_RATES, temperature) for temperature in _TEMPERATURES]
    return [*stages, WarmupStage(sweep_count - stage_sweep_count * len(stages))]
