"""Fitting an abstract PCFG, and scoring utterances with its draws."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import csr_array
from scipy.special import logsumexp

from ubpcfg.baselines.abstract.chain import Chain, TrainingData, index_training_data
from ubpcfg.baselines.abstract.chart import compute_utterance_log_probs
from ubpcfg.baselines.abstract.rules import build_rules, compute_log_joint
from ubpcfg.baselines.abstract.settings import AbstractSettings, check_integer
from ubpcfg.baselines.abstract.spans import index_spans
from ubpcfg.baselines.sentences import Sentences, check_sentences, condition_on_multiword, perplexity
from ubpcfg.convergence import summarize_draws

if TYPE_CHECKING:
    import pandas as pd


class SamplingSchedule(NamedTuple):
    """The length of a fit. ``warmup`` and ``thin`` count passes over the corpus, and ``draws`` is per chain."""

    chains: int
    warmup: int
    draws: int
    thin: int


@dataclass(frozen=True, eq=False)
class AbstractPCFG:
    """Posterior draws. A draw's grammar is the posterior mean of the rule probabilities given its trees.

    On real speech each chain stays in a mode of its own, so the predictive probability is that of an ensemble and not
    the exact posterior's. P(two or more words) is that of the root rewriting as a pair, which includes any mass on
    trees that never end. The Pyro model is ``ubpcfg.baselines.abstract.model.abstract_model``.
    """

    settings: AbstractSettings
    vocabulary: dict[str, int] = field(repr=False)
    prior: np.ndarray = field(repr=False)
    counts: list[list[csr_array]] = field(repr=False)
    """The rule counts of each chain's draws."""
    trials: dict[AbstractSettings, float] = field(default_factory=dict, repr=False)
    """If the settings were chosen on a split of the training data: the perplexity there of all that were tried."""

    def log_prob(self, sentences: Sentences, given_two_or_more: bool = False) -> np.ndarray:
        """Score utterances under each draw.

        Parameters
        ----------
        sentences : sequence of tuple of str
            The utterances to score.
        given_two_or_more : bool
            Condition on the utterance having two or more words.

        Returns
        -------
        numpy.ndarray
            log P(u) by (chain, draw, utterance); −inf if u has an unknown word.
        """
        check_sentences(sentences)
        known_indices = [
            index for index, words in enumerate(sentences) if all(word in self.vocabulary for word in words)
        ]
        spans = index_spans([sentences[index] for index in known_indices], self.vocabulary)
        log_probs = np.full((len(self.counts), len(self.counts[0]), len(sentences)), -np.inf)
        for chain, draw in np.ndindex(log_probs.shape[:2]):
            log_probs[chain, draw, known_indices] = compute_utterance_log_probs(
                spans, build_rules(self.counts[chain][draw], self.prior)
            )
        return (
            condition_on_multiword(log_probs, self._log_prob_multiword, sentences) if given_two_or_more else log_probs
        )

    def predictive_log_prob(self, sentences: Sentences, given_two_or_more: bool = False) -> np.ndarray:
        """Score utterances by their probability averaged over all draws, and only then conditioned on length.

        Parameters
        ----------
        sentences : sequence of tuple of str
            The utterances to score.
        given_two_or_more : bool
            Condition on the utterance having two or more words.

        Returns
        -------
        numpy.ndarray
            log P(u) by utterance; −inf if u has an unknown word.
        """
        log_probs = self.log_prob(sentences)
        log_mean = logsumexp(log_probs, axis=(0, 1)) - math.log(math.prod(log_probs.shape[:2]))
        return condition_on_multiword(log_mean, self._log_prob_multiword, sentences) if given_two_or_more else log_mean

    def quantities(self, test: Sentences = ()) -> dict[str, np.ndarray]:
        """Compute summaries of the draws that are invariant to permuting the nonterminals.

        Parameters
        ----------
        test : sequence of tuple of str
            Utterances whose perplexity is one of the quantities. Those with an unknown word are omitted.

        Returns
        -------
        dict of numpy.ndarray
            By (chain, draw): the log joint, the numbers of rules and nonterminals in use, and any perplexity.
        """
        summaries = {
            "log_joint": lambda counts: compute_log_joint(counts, self.prior),
            "rules": lambda counts: counts.nnz,
            "nonterminals": lambda counts: np.count_nonzero(counts.sum(axis=1)[:-1]),
        }
        values = {
            name: np.array([list(map(summarize, chain)) for chain in self.counts])
            for name, summarize in summaries.items()
        }
        log_probs = self.log_prob(test)
        parsed_indices = np.flatnonzero(np.isfinite(log_probs[0, 0])).tolist()
        if parsed_indices:
            parsed_sentences = [test[index] for index in parsed_indices]
            values["perplexity"] = np.apply_along_axis(perplexity, -1, log_probs[..., parsed_indices], parsed_sentences)
        return values

    def diagnose(self, test: Sentences = ()) -> pd.DataFrame:
        """Check the convergence of the ``quantities``.

        Parameters
        ----------
        test : sequence of tuple of str
            Utterances whose perplexity is one of the quantities. Those with an unknown word are omitted.

        Returns
        -------
        pandas.DataFrame
            R-hat, effective sample sizes and a verdict, one row a quantity.
        """
        return summarize_draws(self.quantities(test))

    @property
    def _log_prob_multiword(self) -> float:
        """log P(the root rewrites as a pair). It is the same in every draw, as the utterances' lengths fix it."""
        pair_count = self.settings.nonterminals**2
        root_weights = self.counts[0][0][[-1]].toarray()[0] + self.prior
        return math.log(root_weights[:pair_count].sum() / root_weights.sum())


def fit_abstract(
    train: Sentences,
    settings: AbstractSettings | None = None,
    *,
    chains: int = 4,
    warmup: int = 100,
    draws: int = 25,
    thin: int = 4,
    seed: int = 0,
    jobs: int = 1,
) -> AbstractPCFG:
    """Sample the posterior of an abstract PCFG.

    A chain starts from right-branching trees, labelled by a random fit of a class bigram model. With the rule
    probabilities integrated out, a pass redraws each label, and chooses between ``[[a b] c]`` and ``[a [b c]]`` at
    random brackets, at a cost of K a node. Once in (K / 16)⁴ passes it also draws the rule probabilities, and then
    every tree from its inside chart, at a cost of K³ a substring.

    Parameters
    ----------
    train : sequence of tuple of str
        The training utterances, repeats included, of up to 100 words.
    settings : AbstractSettings, optional
        The size and prior.
    chains, draws : int
        The number of chains, and of draws kept from each.
    warmup, thin : int
        The number of passes over the corpus before the first draw, and for each draw.
    seed : int
        The random seed.
    jobs : int
        The number of threads, or −1 for all cores. It does not change the draws.

    Returns
    -------
    AbstractPCFG
        The draws.
    """
    return fit_prepared(
        index_training_data(train),
        settings or AbstractSettings(),
        SamplingSchedule(chains, warmup, draws, thin),
        seed,
        jobs,
    )


def fit_prepared(
    data: TrainingData, settings: AbstractSettings, schedule: SamplingSchedule, seed: int, jobs: int
) -> AbstractPCFG:
    for name, value in {**schedule._asdict(), "seed": seed}.items():
        check_integer(name, value, 0 if name in ("warmup", "seed") else 1)
    if jobs != -1:
        check_integer("jobs, unless −1 for all cores,", jobs, 1)
    prior = settings.compute_pseudo_counts(data.sentences, data.vocabulary)
    # The compiled moves release the interpreter lock, so threads run in parallel and share the data.
    counts = Parallel(n_jobs=jobs, prefer="threads")(
        delayed(_run_chain)(data, int(settings.nonterminals), prior, schedule, chain_seed)
        for chain_seed in np.random.SeedSequence(seed).spawn(schedule.chains)
    )
    return AbstractPCFG(settings, data.vocabulary, prior, counts)


def _run_chain(
    data: TrainingData,
    nonterminal_count: int,
    prior: np.ndarray,
    schedule: SamplingSchedule,
    seed: np.random.SeedSequence,
) -> list[csr_array]:
    chain = Chain(data, nonterminal_count, prior, np.random.default_rng(seed))
    chain.run_passes(schedule.warmup)
    draws = []
    for _ in range(schedule.draws):
        chain.run_passes(schedule.thin)
        draws.append(chain.count_rules())
    return draws
