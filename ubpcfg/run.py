"""A finished run: draws from the posterior over grammars, with the data and settings that made them."""

from __future__ import annotations

import html
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ubpcfg.convergence import supports_intervals
from ubpcfg.diagnostics import display
from ubpcfg.errors import InputError
from ubpcfg.evaluation.held_out import Utterances, prepare_test_set
from ubpcfg.evaluation.measures import Evaluation, evaluate
from ubpcfg.exploration.mixin import ExplorationMixin
from ubpcfg.grammar import Grammar, grammar_of
from ubpcfg.model.draw import Draw
from ubpcfg.model.settings import Settings
from ubpcfg.storage import arviz_groups, run_file
from ubpcfg.storage.atomic_writes import check_writable
from ubpcfg.storage.locks import lock_output
from ubpcfg.storage.run_data import RunData
from ubpcfg.storage.verdict import ResultWithVerdict, Verdict

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from ubpcfg.diagnostics.diagnosis import Diagnosis


class Block(NamedTuple):
    """Successive draws of one chain. The arrays are by draw and word, each row as in a `Draw`."""

    chain: int
    draws: range
    sign: np.ndarray
    category: np.ndarray


class Run(RunData, ExplorationMixin):
    """What `ubpcfg.fit` and `ubpcfg.load` return. The trees stay on disk until they are asked for."""

    verdict: Verdict

    @property
    def settings(self) -> Settings:
        return self.problem.settings

    @property
    def description(self) -> str:
        """The model: its settings, and any priors of the user's own."""
        return self.problem.description

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        return self.store.shape

    @cached_property
    def posterior(self) -> xr.Dataset:
        """Each draw's summary quantities, by `chain` and `draw`."""
        import xarray as xr

        variables = {name: tuple(variable) for name, variable in arviz_groups.build_posterior_variables(self).items()}
        return xr.Dataset(variables, attrs=arviz_groups.build_posterior_attributes(self))

    @property
    def has_intervals(self) -> bool:
        """Whether results have intervals, which takes several chains of several draws."""
        return supports_intervals(self.shape)

    @property
    def converged(self) -> bool:
        return self.verdict.converged

    @property
    def failed(self) -> tuple[str, ...]:
        """The quantities that have not converged."""
        return self.verdict.failed

    def draw(self, chain: int = 0, draw: int = -1) -> Draw:
        """Read one draw.

        Parameters
        ----------
        chain, draw
            Indices, which count from the end if negative.

        Returns
        -------
        Draw
            Its trees, category weights and hyperparameters.
        """
        chain_count, draw_count = self.shape
        if not (-chain_count <= chain < chain_count and -draw_count <= draw < draw_count):
            raise InputError(
                f"there is no draw {draw} of chain {chain}: chains are 0-{chain_count - 1}, draws 0-{draw_count - 1}"
            )
        return self.store.read_draw(chain, draw)

    def positions(self, n: int | None = None) -> list[tuple[int, int]]:
        """Select draws that are spread evenly over all chains.

        Parameters
        ----------
        n
            The most draws to select; by default, all.

        Returns
        -------
        list of tuple
            The index of the chain and of the draw, for each.
        """
        if n is not None and n < 1:
            raise InputError(f"the number of draws must be at least 1, not {n}")
        total = self.shape[0] * self.shape[1]
        stratum_count = min(n or total, total)
        midpoints = ((2 * stratum + 1) * total // (2 * stratum_count) for stratum in range(stratum_count))
        return [divmod(midpoint, self.shape[1]) for midpoint in midpoints]

    def draws(self, n: int | None = None) -> Iterator[Draw]:
        """Read the draws at `positions(n)`, one at a time.

        Parameters
        ----------
        n
            The most draws to read; by default, all.

        Returns
        -------
        Iterator of Draw
        """
        return (self.store.read_draw(*position) for position in self.positions(n))

    def blocks(self, size: int = 50) -> Iterator[Block]:
        """Read the trees of all draws, chain by chain.

        Parameters
        ----------
        size
            The most draws in a block.

        Returns
        -------
        Iterator of Block
        """
        for chain in range(self.shape[0]):
            for start in range(0, self.shape[1], size):
                draws = range(start, min(start + size, self.shape[1]))
                yield Block(chain, draws, *(self.store.read_field(name, chain, draws) for name in ("sign", "category")))

    def grammar(self, chain: int = 0, draw: int = -1, support: str = "signs") -> Grammar:
        """Estimate one draw's grammar.

        Parameters
        ----------
        chain, draw
            Indices, which count from the end if negative.
        support
            What a grammar keeps: `signs`, `rules` or `candidates`.

        Returns
        -------
        Grammar
        """
        return grammar_of(self.problem, self.draw(chain, draw), support)

    def evaluate(
        self, test: Utterances | None = None, support: str = "signs", *, distinct: bool = True
    ) -> ResultWithVerdict[Evaluation]:
        """Score test data under every draw.

        Parameters
        ----------
        test
            By default, the run's own test set. A copy of training data is refused.
        support
            What a grammar keeps: `signs`, `rules` or `candidates`.
        distinct
            Whether to score only the distinct utterances of two or more words, or all of them as they are.

        Returns
        -------
        ResultWithVerdict
            An `Evaluation`, with the run's verdict.
        """
        test_set = self.test if test is None or test is self.test else prepare_test_set(test, self.train, distinct)
        if test_set is None:
            raise InputError("the run has no test set of its own; give one with --test")
        evaluation = evaluate(self.problem, self.draws(), test_set.sentences, support, shape=self.shape)
        return ResultWithVerdict(evaluation, self.verdict)

    def diagnose(self, max_r_hat: float | None = None, min_ess: float | None = None, signs: int = 50) -> Diagnosis:
        """Check whether the chains agree.

        Parameters
        ----------
        max_r_hat, min_ess
            The thresholds; by default, those that the run was fitted with.
        signs
            How many of the most used signs to diagnose.

        Returns
        -------
        Diagnosis

        Notes
        -----
        `quantities` has ArviZ's rank-normalised R-hat, bulk and tail ESS, and the Monte Carlo standard error of the
        mean, `mcse`. For a quantity that fails, that is at least the standard error of the chains' means; one chain
        has none. Its verdicts are:

        - `ok`: R-hat and bulk ESS meet the thresholds.
        - `constant`: the same value in every draw of every chain. This passes.
        - `stuck`: each chain keeps one value, but not the same one.
        - `not converged`: R-hat or bulk ESS misses its threshold.
        - `too short`: one chain, or fewer than four draws with a value. This fails, except for a perplexity that no
          draw has.

        `moves` has each move's proposals and acceptances after the warm-up.

        `signs` has two rows a sign. `uses` differs between chains that keep a phrase whole and chains that split it.
        `company` is the probability that one of its uses in a slot has the same category as a use of any sign in a
        slot, and differs between chains that put it in different categories.
        """
        from ubpcfg.diagnostics.diagnosis import Diagnosis

        return Diagnosis(self, max_r_hat, min_ess, signs)

    def predictive_checks(self, draws: int = 40, seed: int = 0) -> pd.DataFrame:
        """Compare utterance length, vocabulary growth and new utterances with those of generated corpora.

        Parameters
        ----------
        draws
            The number of draws, each of which generates one corpus.
        seed
            Of the generation.

        Returns
        -------
        pandas.DataFrame
            By check and statistic: `observed`, the `mean`, `low` and `high` of the generated corpora, and `p_value`.

        Notes
        -----
        Each draw generates, from all candidate signs, as many utterances as the training corpus has. A corpus of over
        5,000 utterances is represented by 5,000 that are evenly spread. `p_value` is the share of generated corpora
        whose value is above the observed one, ties counting half.

        - `length`: mean words, and the share of utterances of each length.
        - `vocabulary`: word types in the first tenth, quarter, half and all of the utterances.
        - `new utterances`: the share not said before; and the share of the test set that is not in the training data,
          beside that of a generated test set.
        - `generation`: the share of attempts that passed the length limit and were drawn again.
        """
        from ubpcfg.diagnostics.predictive import run_predictive_checks

        test = self.test.test_sentences if self.test else []
        intervals = self.has_intervals and draws > 1
        return self.verdict.mark_table(run_predictive_checks(self.problem, self.draws(draws), test, seed, intervals))

    def summary(self) -> pd.DataFrame:
        """Summarize the posterior.

        Returns
        -------
        pandas.DataFrame
            By quantity: the `mean` and, if the run has intervals, the central 95% from `low` to `high`.
        """
        return self.verdict.mark_table(display.tabulate_intervals(self.quantities))

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        """Write the run as one NetCDF file, which `ubpcfg.load` and ArviZ open.

        Parameters
        ----------
        path
            The file to write.
        overwrite
            Whether to replace an existing file.
        """
        from ubpcfg.diagnostics.replicates import build_predictive_groups

        check_writable(Path(path), overwrite)
        with lock_output(Path(path)):
            run_file.write_run_file(self, Path(path), overwrite, build_predictive_groups(self))

    def __repr__(self) -> str:
        table = display.format_as_text(display.tabulate_intervals(self.quantities))
        return "\n".join([*display.describe_run(self), "", table, "", str(self.verdict)])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, display.describe_run(self)))
        table = display.format_as_html(display.tabulate_intervals(self.quantities))
        return f"<p>{lines}</p>{table}{self.verdict._repr_html_()}"


def load(path: str | Path) -> Run:
    """Open a run file.

    Parameters
    ----------
    path
        A file that `ubpcfg.fit` or `Run.save` wrote, in this or an earlier version.

    Returns
    -------
    Run
    """
    run_data = run_file.read_run_file(Path(path))
    if run_data.verdict is None:
        run_data.store.file.close()
        raise InputError(f"{path}: this is the checkpoint of an unfinished fit; repeat that fit with --resume")
    return Run(**vars(run_data))
