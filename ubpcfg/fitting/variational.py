"""The result of stochastic variational inference. Unlike `ubpcfg.fitting.svi`, this module needs no PyTorch."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ubpcfg.corpus import Corpus
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import Utterances, prepare_test_set
from ubpcfg.evaluation.measures import Evaluation, evaluate
from ubpcfg.grammar import Grammar
from ubpcfg.model.problem import Problem
from ubpcfg.storage.verdict import ResultWithVerdict, Verdict

WINDOW_STEPS = 100
"""The ELBO is noisy, so it is averaged over this many steps."""

ELBO_TOLERANCE = 1e-3
"""In nats per training word from one window to the next, which is about 0.1% of perplexity."""


@dataclass(frozen=True)
class ElboVerdict(Verdict):
    """Whether the ELBO has stopped rising. One optimisation has no R-hat or ESS."""

    max_r_hat: float = math.nan
    min_ess: float = math.nan

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"thresholds": {"elbo_tolerance": ELBO_TOLERANCE}}

    def __str__(self) -> str:
        rule = f"{ELBO_TOLERANCE:g} nats a word in {WINDOW_STEPS} steps"
        if self.converged:
            return f"Converged: the ELBO rose by less than {rule}. That shows a local optimum only."
        return f"NOT CONVERGED: the steps ran out before the ELBO's rise stayed below {rule}; raise max_steps."


@dataclass(frozen=True, eq=False, repr=False)
class VariationalFit:
    """What `ubpcfg.fitting.svi.fit_svi` returns, and `ubpcfg.compare` accepts. Like one chain, it has no intervals."""

    name: str  # of the Pyro model
    problem: Problem
    train: Corpus
    test: Corpus | None
    samples: dict[str, np.ndarray]  # by latent site: draws from the guide, along the first axis
    grammars: list[Grammar]  # by draw
    elbo: np.ndarray  # by step after the initialisation
    verdict: ElboVerdict

    @property
    def converged(self) -> bool:
        return self.verdict.converged

    @property
    def description(self) -> str:
        return f"{self.name} by SVI"

    def evaluate(self, test: Utterances | None = None) -> ResultWithVerdict[Evaluation]:
        """Score test data under every draw's grammar, which has all the candidate signs.

        Parameters
        ----------
        test
            By default, the test set of the run that initialised the fit. A copy of training data is refused.

        Returns
        -------
        ResultWithVerdict
            An `Evaluation`, with the verdict on the ELBO.
        """
        test_set = self.test if test is None or test is self.test else prepare_test_set(test, self.train, distinct=True)
        if test_set is None:
            raise InputError("the fit has no test set of its own; pass one as test")
        evaluation = evaluate(self.problem, self.grammars, test_set.sentences, shape=(1, len(self.grammars)))
        return ResultWithVerdict(evaluation, self.verdict)

    def __repr__(self) -> str:
        elbo_line = f"ELBO: {self.elbo[-WINDOW_STEPS:].mean():,.0f} after {len(self.elbo):,} steps."
        return "\n".join([f"Model: {self.description}.", f"Training: {self.train}.", elbo_line, str(self.verdict)])
