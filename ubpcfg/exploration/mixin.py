"""The methods with which a run is explored. Each docstring defines its columns.

Modules that need pandas, SciPy or Matplotlib are imported on first use, so that loading a run waits for none.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ubpcfg.corpus.sampling import check_count
from ubpcfg.errors import InputError
from ubpcfg.exploration.posterior_view import PosteriorView
from ubpcfg.grammar import Tree, read_training_trees

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from ubpcfg.corpus import Corpus
    from ubpcfg.exploration.analyses import Analyses
    from ubpcfg.exploration.categories import Categories
    from ubpcfg.exploration.parts_of_speech import TagScores

DEFAULT_DRAWS = 200
"""Methods that need each draw's grammar use so many draws by default, spread evenly over the chains."""


class ExplorationMixin:
    """A mixin of `ubpcfg.Run`.

    Tables from a run that has not converged have a column `not_converged`. A run with one chain, or one draw a chain,
    has NaN for the ends of every interval.
    """

    def signs(
        self, pattern: str | None = None, *, frames: bool | None = None, min_probability: float = 0
    ) -> pd.DataFrame:
        """List the signs that some draw uses, with the probability that the grammar has each.

        Parameters
        ----------
        pattern
            Words that the sign contains, such as `want`, `want _` or `*ing`. `^` and `$` mark its ends.
        frames
            True for only the signs with slots, False for only those without.
        min_probability
            Leave out the signs that a smaller share of the draws use.

        Returns
        -------
        pandas.DataFrame
            A row for each sign, most used first.

        Notes
        -----
        `probability` is the share of draws whose trees use the sign. `uses` is its mean number of uses, with 0 for the
        other draws, and `per_1000` is those per 1,000 training utterances.

        In `pattern`, `_` is a slot, and `*` is any letters within a word or, alone, any word.
        """
        from ubpcfg.exploration.signs import filter_signs

        return self._mark_table(
            filter_signs(self._sign_table, self._run.problem.inventory, pattern, frames, min_probability)
        )

    def examples(
        self, sign: str, n: int | None = 10, *, turns: int = 2, transcripts: str | Path | None = None
    ) -> pd.DataFrame:
        """List the distinct utterances that most probably use a sign, and of those the earliest.

        Parameters
        ----------
        sign
            One whole sign, such as `i want _`.
        n
            The number of utterances, or None for every token.
        turns
            The number of preceding turns to quote, of any speaker.
        transcripts
            The file, directory or zip that holds the transcripts, if they have been moved since the fit.

        Returns
        -------
        pandas.DataFrame
            A row for each utterance, in order of age, with its `file` and `line`. The `original` line and the
            `preceding` turns are read from that file, and are missing if it has been moved or changed.

        Notes
        -----
        - `probability`: the share of draws whose tree for this utterance has the sign.
        - `file`, `line`: the transcript's path, and the utterance's line or row. In ELAN, `line` is the start in
          milliseconds.
        - `original`: that line with its codes, but without time marks. For a table: the speaker and the utterance.
        - `preceding`: the `turns` utterances before it, of any speaker and unfiltered, one a line.

        A run stores no speech other than the selected utterances, which is why the last two are read from the file.
        All four are empty for a corpus that was not read from files, and in a run of version 0.1.0.
        """
        from ubpcfg.exploration.occurrences import tabulate_examples

        return self._mark_table(tabulate_examples(self._run, sign, n, turns, transcripts))

    def timeline(self, sign: str) -> pd.DataFrame:
        """Count a sign's uses in each transcript.

        Parameters
        ----------
        sign
            One whole sign, such as `i want _`.

        Returns
        -------
        pandas.DataFrame
            A row for each transcript.

        Notes
        -----
        `probability` is the share of draws that use the sign in this transcript, and `first` the share that first use
        it there.
        """
        from ubpcfg.exploration.occurrences import tabulate_timeline

        return self._mark_table(tabulate_timeline(self._run, sign))

    def onset(self, sign: str, *, min_fillers: int = 3) -> pd.DataFrame:
        """Find a sign's first recorded use and, for a frame, the onset of its productive use.

        Parameters
        ----------
        sign
            One whole sign, such as `i want _`.
        min_fillers
            The distinct fillers in one slot from which a frame counts as productive.

        Returns
        -------
        pandas.DataFrame
            A row for each transcript that may hold the first use. `status` says whether the sign was new then.

        Notes
        -----
        `probability` is that of the first recorded use being in this transcript, and `by_then` its running total.
        `status` is:

        - `new`: at a constant rate, the earlier transcripts would have had the sign (p < 0.05, allowing for uses that
          cluster in transcripts).
        - `already present`: not so, and at most a tenth of the utterances come before. The onset may precede the
          recordings.
        - `too rare to date`: neither.

        A frame is productive once most draws have given one of its slots `min_fillers` distinct fillers.
        `productive_transcript`, `productive_age` and `productive_months` say when, and are the same in every row.
        `productive_status` is `reached`, `already present` or `not reached`, and `fillers_so_far` is the count up to
        the row's transcript.
        """
        from ubpcfg.exploration.occurrences import tabulate_onset

        return self._mark_table(tabulate_onset(self._run, sign, min_fillers))

    def plot_timeline(self, *signs: str, ax: Axes | None = None) -> Axes:
        """Plot uses per 1,000 utterances by age.

        Parameters
        ----------
        *signs
            One or more whole signs.
        ax
            By default, those of a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from ubpcfg.exploration.plots import plot_timeline

        for sign in signs:
            ax = plot_timeline(self.timeline(sign), sign, self._run.verdict, ax)
        if ax is None:
            raise InputError("give at least one sign to plot")
        return ax

    def slots(self, pattern: str | None = None, *, n: int | None = 50, min_probability: float = 0) -> pd.DataFrame:
        """List the slots of the most used frames, with their commonest fillers and how varied those are.

        Parameters
        ----------
        pattern
            As in `signs`.
        n
            The number of frames, or None for all.
        min_probability
            Leave out the signs that a smaller share of the draws use.

        Returns
        -------
        pandas.DataFrame
            A row for each slot.

        Notes
        -----
        A filler is the string of words in a slot. Over the draws that use the frame, with N uses of which a filler has
        c:

        - `fillers`: the number of distinct fillers.
        - `entropy`: −Σ (c/N) log₂(c/N), in bits.
        - `new_filler`: the Good-Turing probability that the next filler is new to this slot: the fillers with c = 1,
          over N.

        All three depend on N. A phrase that a draw stores whole is not a use of the frame.
        """
        from ubpcfg.exploration.signs import filter_signs
        from ubpcfg.exploration.slots import tabulate_slots

        if n is not None:
            check_count("n", n)
        frames = filter_signs(self._sign_table, self._run.problem.inventory, pattern, True, min_probability)
        return self._mark_table(tabulate_slots(self._run, frames.iloc[:n]))

    def fillers(self, sign: str) -> pd.DataFrame:
        """List the strings of words that fill each slot of a frame.

        Parameters
        ----------
        sign
            One whole sign, such as `i want _`.

        Returns
        -------
        pandas.DataFrame
            A row for each slot and filler, most used first.
        """
        from ubpcfg.exploration.slots import tabulate_fillers

        return self._mark_table(tabulate_fillers(self._run, sign))

    def categories(self, n: int = 200) -> Categories:
        """Find which signs share a category, across all draws.

        Parameters
        ----------
        n
            The number of signs, of those that fill slots most often.

        Returns
        -------
        Categories
            With `.groups`, `.members`, `.together` and `.plot()`.

        Notes
        -----
        In a draw, a sign's main category is the one that has most of its uses in slots; a tie is shared equally.
        `together` is the probability that two signs have the same main category, over the draws in which both fill a
        slot. The consensus partition joins groups by average linkage on `together`, cut at 0.5. Signs that fill a slot
        less than once in two draws are left out.

        - `members.certainty`: the sign's mean probability of being with another member of its group.
        - `groups.cohesion`: the share of the group's pairs that a draw puts together.
        - `groups.overlap`: the share of pairs of a member and another sign that a draw puts together.
        """
        from ubpcfg.exploration.categories import Categories

        return Categories.from_run(self._run, n)

    def list_distinctive_members(self, n: int = 8, *, chain: int = 0, draw: int = -1) -> pd.DataFrame:
        """List the signs that set each slot category of one draw apart from its others.

        Parameters
        ----------
        n
            The number of signs for each category.
        chain, draw
            The draw, counted from 0. By default the first chain's last.

        Returns
        -------
        pandas.DataFrame
            A row for each category, most used first.

        Notes
        -----
        The signs listed are those with the largest uses · log(P(sign | category) / P(sign)).
        """
        from ubpcfg.exploration.members import tabulate_distinctive_members

        return self._mark_table(tabulate_distinctive_members(self._run, chain, draw, n))

    def parts_of_speech(self) -> pd.DataFrame:
        """Test for each part of speech whether the model's categories set it apart better than chance.

        Returns
        -------
        pandas.DataFrame
            A row for each part of speech, with the `finding` in words.

        Notes
        -----
        The category of every one-word filler is compared with that word's tag. In each draw, a part of speech is given
        all the categories in which it has over half of the uses, so dividing the nouns among ten categories scores
        like keeping them in one.

        - `recall`, `precision`: the share of the class that is in its categories, and the share of those that is the
          class.
        - `informedness`: `recall`, less the share of the other words that is in those categories. 1 is perfect.
        - `chance`: the mean informedness under 39 permutations of the tags among words that are fillers about equally
          often.
        - `probability`: the share of draws whose informedness exceeds that of every permutation.
        - `share`: the class's share of all one-word fillers.

        `finding` is one of:

        - `has categories`: `probability` is 0.5 or more.
        - `the model finds no categories`: no class has any, and the effective number of categories, 1 / Σ share²,
          rounds to 1.
        - `the model has too few categories to tell`: that number is below the number of classes with a `share` of 5%
          or more.
        - `no evidence`: the model has enough categories, and they do no better than chance for this class.

        A class that seldom fills a slot alone, such as the determiners, gives little evidence either way.
        """
        from ubpcfg.exploration.parts_of_speech import tabulate_classes

        return self._mark_table(tabulate_classes(self._tag_scores))

    def tag_agreement(self) -> pd.DataFrame:
        """Measure how well the categories agree with the parts of speech as a whole.

        Returns
        -------
        pandas.DataFrame
            Homogeneity, completeness and V-measure, each beside its chance level.

        Notes
        -----
        Each measure is from 0 to 1. Unlike those of `parts_of_speech`, they depend on how finely a class is divided.
        """
        from ubpcfg.exploration.parts_of_speech import tabulate_agreement

        return self._mark_table(tabulate_agreement(self._tag_scores))

    def parse(
        self,
        utterance: str | Sequence[str],
        n: int | None = 5,
        *,
        draws: int | None = DEFAULT_DRAWS,
        support: str | None = None,
        seed: int = 0,
    ) -> Analyses:
        """Find an utterance's most probable analyses across the posterior, or why it has none.

        A training utterance gets the trees that all the draws gave it. Another is parsed by the grammars of `draws`.

        Parameters
        ----------
        utterance
            Text, or a sequence of words.
        n
            The number of analyses, or None for all.
        draws
            The number of evenly spread draws to use, or None for all.
        support
            What each draw's grammar keeps. By default `signs`, and under `best` then `candidates` if that has no parse.
        seed
            Fixes the sampled trees.

        Returns
        -------
        Analyses

        Notes
        -----
        An analysis is a tree of signs, summed over its categories. A training utterance's trees are pooled over its
        tokens. For another, P(analysis | utterance) is proportional to the sum over draws of P(analysis, utterance |
        draw), and is estimated from 4,000 sampled trees. The result has:

        - `parsed`: the share of draws with any parse.
        - `unused_signs`: each analysis's signs that most draws never use, if `best` had to parse with all the
          candidates.
        - `unknown`, `pieces`: if most draws have no parse, the words that the training data lack, and the largest
          substrings, of up to 15 words, that most of 20 draws parse.

        NLTK's `pretty_print` reorders the words of trees that mix words and slots; `print` does not.
        """
        from ubpcfg.exploration.analyses import analyse_utterance

        return analyse_utterance(self._run, utterance, n, draws, support, seed)

    def surprisal(
        self,
        utterances: Corpus | str | Iterable[str | Sequence[str]] | None = None,
        *,
        draws: int | None = DEFAULT_DRAWS,
        support: str = "signs",
    ) -> pd.DataFrame:
        """Compute each utterance's surprisal in bits.

        Parameters
        ----------
        utterances
            By default, the run's test set.
        draws
            The number of evenly spread draws to use, or None for all.
        support
            What each draw's grammar keeps: `signs`, `rules` or `candidates`.

        Returns
        -------
        pandas.DataFrame
            A row for each utterance.

        Notes
        -----
        `surprisal` is −log₂ P(utterance) over the draws that parse it, and is missing if none does; `per_word` is that
        per word. `pooled` is −log₂ of the mean probability over all draws, with 0 for those without a parse.
        """
        from ubpcfg.exploration.utterances import tabulate_surprisal

        return self._mark_table(tabulate_surprisal(self._run, utterances, draws, support))

    def generate(self, n: int = 20, *, seed: int = 0, max_words: int = 30, support: str = "signs") -> pd.DataFrame:
        """Generate utterances from the posterior.

        Parameters
        ----------
        n
            The number of utterances.
        seed
            Fixes them.
        max_words
            A longer utterance is drawn again, and counted in `.attrs["redraws"]`.
        support
            What each draw's grammar keeps: `signs`, `rules` or `candidates`.

        Returns
        -------
        pandas.DataFrame
            A row for each utterance, marked as attested or new. In a run of morphemes, an utterance with an affix that
            lacks a stem is drawn again, and counted in `.attrs["unbound"]`.

        Notes
        -----
        Each utterance comes from one of 200 evenly spread draws. `said` is its count in the training data. An affix or
        clitic needs a host of a word class that carries it in the training data; one draw's grammar, and its export,
        lack this constraint.
        """
        from ubpcfg.exploration.utterances import generate_utterances

        return self._mark_table(generate_utterances(self._run, n, seed, max_words, support))

    def changes(
        self, later: ExplorationMixin, *, threshold: float = 0.95, false_discovery_rate: float = 0.05
    ) -> pd.DataFrame:
        """Find the signs gained, lost and grown more or less productive, beyond sampling variation.

        Parameters
        ----------
        later
            The run to compare with this one.
        threshold
            The posterior probability from which a grammar counts as having gained, lost or kept a sign.
        false_discovery_rate
            The expected share of false reports among the changes.

        Returns
        -------
        pandas.DataFrame
            A row for each sign of either run, the changes first.

        Notes
        -----
        An utterance matches a sign if it contains the sign's words, with one or more words in each slot. `change` is
        the first of these that holds, or else `uncertain`:

        - `gained`: (1 − `probability_before`) · `probability_after` ≥ `threshold`, and the rate of matches rose.
        - `lost`: `probability_before` · (1 − `probability_after`) ≥ `threshold`, and the rate of matches fell.
        - `more productive`, `less productive`: either run's probability ≥ `threshold`, and a slot's diversity rose, or
          fell.
        - `kept`: `probability_before` · `probability_after` ≥ `threshold`.

        Rates are compared by a binomial test. `matches_before` and `matches_after` are first divided by their
        overdispersion between transcripts, so the topic of one recording is no change.

        Diversity is the probability that two matches have different words in a slot, which does not grow with the
        sample. The word is the filler's first or, in a slot that opens the sign, its last. The test is a normal
        approximation, and needs ten matches on each side. A frame is shown with its most clearly changed `slot`.

        `q_value` is Benjamini and Hochberg's, for frames and for concrete signs apart. A change needs one of at most
        `false_discovery_rate`.
        """
        from ubpcfg.exploration.changes import tabulate_changes

        if not isinstance(later, ExplorationMixin):
            raise InputError("give the other run itself; to open a file, use ubpcfg.load(path)")
        sign_tables = (self._sign_table, later._sign_table)
        table = tabulate_changes((self._run, later._run), sign_tables, threshold, false_discovery_rate)
        sides = {"before": self._run.verdict.failed, "after": later._run.verdict.failed}
        failed = "; ".join(f"{side}: {' '.join(names)}" for side, names in sides.items() if names)
        return table.assign(not_converged=failed) if failed else table

    def trees(self, chain: int = 0, draw: int = -1) -> list[Tree]:
        """Get one draw's trees. `tree.to_nltk()` gives an `nltk.Tree`.

        Parameters
        ----------
        chain, draw
            The draw, counted from 0. By default the first chain's last.

        Returns
        -------
        list of Tree
            One for each training utterance, in their order.
        """
        return read_training_trees(self._run.problem, self._run.draw(chain, draw))

    def export(
        self,
        folder: str | Path,
        only: str | Iterable[str] = (),
        *,
        chain: int = 0,
        draw: int = -1,
        support: str = "signs",
        overwrite: bool = False,
    ) -> list[Path]:
        """Write tables as CSV, and one draw's grammar for NLTK.

        Parameters
        ----------
        folder
            The output directory.
        only
            The names of the files to write. By default, all that the run has.
        chain, draw
            The draw, counted from 0. By default the first chain's last.
        support
            What each draw's grammar keeps: `signs`, `rules` or `candidates`.
        overwrite
            Whether to replace existing files.

        Returns
        -------
        list of Path
            The files written.

        Notes
        -----
        - `signs.csv`, `slots.csv`, `categories.csv`: all signs; the slots of frames with probability 0.5 or more;
          `categories().members`.
        - `parts_of_speech.csv`, `surprisal.csv`: if the run has tags, and a test set.
        - `draws.csv`: each draw's summary quantities.
        - `rules.csv`, `trees.csv`: one draw's signs by category, and its tree for each training utterance.
        - `grammar.pcfg`: that draw's grammar for `nltk.PCFG.fromstring`, which gives each utterance the same
          probability.

        `nltk.PCFG.fromstring` computes the grammar's left corners, which only NLTK's left-corner parser needs and
        which take over a gigabyte for 200,000 rules. `Grammar.to_nltk` defers that. To read the file without it::

            start, rules = nltk.grammar.read_grammar(text, nltk.grammar.standard_nonterm_parser, probabilistic=True)
            pcfg = nltk.PCFG(start, rules, calculate_leftcorners=False)
        """
        from ubpcfg.exploration import export

        run = self._run
        grammar = run.grammar(chain, draw, support)
        comment = f"Chain {chain}, draw {draw % run.store.shape[1]}, support {support}.\n{run.verdict}"
        builders: dict[str, Callable[[], Any]] = {
            "signs.csv": self.signs,
            "slots.csv": lambda: self.slots(n=None, min_probability=0.5),
            "categories.csv": lambda: self.categories().members,
            "parts_of_speech.csv": self.parts_of_speech,
            "surprisal.csv": self.surprisal,
            "draws.csv": lambda: self._mark_table(export.tabulate_draws(run)),
            "rules.csv": lambda: self._mark_table(grammar.rules()),
            "trees.csv": lambda: self._mark_table(export.tabulate_trees(run, chain, draw)),
            "grammar.pcfg": lambda: export.format_pcfg(grammar.generate_productions(), comment),
        }
        is_unavailable = {"parts_of_speech.csv": not run.train.has_reliable_tags, "surprisal.csv": run.test is None}
        available = [Path(name).stem for name in builders if not is_unavailable.get(name)]
        return export.write_files(
            builders, Path(folder), [only] if isinstance(only, str) else only or available, overwrite
        )

    @property
    def _run(self) -> PosteriorView:
        return cast(PosteriorView, self)

    @cached_property
    def _sign_table(self) -> pd.DataFrame:
        from ubpcfg.exploration.signs import tabulate_signs

        return tabulate_signs(self._run)

    @cached_property
    def _tag_scores(self) -> TagScores:
        from ubpcfg.exploration.parts_of_speech import compute_tag_scores

        return compute_tag_scores(self._run)

    def _mark_table(self, table: pd.DataFrame) -> pd.DataFrame:
        from ubpcfg.exploration.intervals import clear_intervals

        if not self._run.has_intervals:
            table = clear_intervals(table)
        return self._run.verdict.mark_table(table.reset_index(drop=True))
