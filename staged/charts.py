"""The model's comprehension beside NLTK's chart parsers, on the same grammar and the same strings."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice, product
from random import Random
from time import process_time
from timeit import timeit
from typing import Any, NamedTuple

import pandas as pd
from nltk.parse import chart as nltk_chart
from nltk.parse.earleychart import EarleyChartParser

from staged.core.meanings import Meaning, build_mapping, transform_meaning
from staged.core.pairs import make_string
from staged.errors import InputError
from staged.export import START, ExportedGrammar, export_grammar
from staged.learning.grammar import Grammar
from staged.scenes import generate_scenes
from staged.syntax.comprehension import Comprehender
from staged.world.language import Language

MODEL = "staged"
PARSERS = {
    "bottom-up": nltk_chart.BottomUpChartParser,
    "bottom-up left-corner": nltk_chart.BottomUpLeftCornerChartParser,
    "left-corner": nltk_chart.LeftCornerChartParser,
    "Earley": EarleyChartParser,
}


class Parse(NamedTuple):
    """What one parser made of one string."""

    meanings: frozenset[tuple[bool, Meaning]]
    """Each meaning, with whether it is formulaic (derived by a rule)."""
    derivations: int
    edges: int
    seconds: float


def probe_strings(grammar: Grammar, language: Language | None = None, count: int = 10, seed: int = 0) -> list[str]:
    """Build grammatical and ungrammatical test strings: descriptions, their substrings, and splices of two.

    Parameters
    ----------
    grammar
        A learned grammar.
    language
        If given, its words, its phrases, reversed phrases and new descriptions are added.
    count
        The number of strings of each sampled kind.
    seed
        The seed of the sample.

    Returns
    -------
    list of str
    """
    random = Random(f"probes {seed}")
    descriptions = [pair.description.split() for pair in random.sample(grammar.pairs, min(count, len(grammar.pairs)))]
    strings = []
    for first, second in zip(descriptions, descriptions[1:] + descriptions[:1], strict=True):
        start, end = sorted(random.sample(range(len(first) + 1), 2))
        strings += [
            " ".join(first),
            " ".join(first[start:end]),
            " ".join(first[: len(first) // 2] + second[len(second) // 2 :]),
        ]
    if language:
        words = language.words()
        objects = language.objects()
        backwards = Language(language.description, language.object[::-1], language.features, language.relations)
        strings += [*words.values(), *map(language.phrase, objects)]
        strings += map(backwards.phrase, random.sample(objects, min(count, len(objects))))
        strings += [scene.description(language) for scene in islice(generate_scenes(language, f"probes {seed}"), count)]
    return list(dict.fromkeys(strings))


def compare(grammar: Grammar, strings: Iterable[str], parsers: Iterable[str] = tuple(PARSERS)) -> pd.DataFrame:
    """Parse strings with the model and with NLTK's chart parsers.

    Parameters
    ----------
    grammar
        A learned grammar.
    strings
        The strings to parse.
    parsers
        Keys of `PARSERS`.

    Returns
    -------
    pandas.DataFrame
        One row for each string and parser, the model ("staged") among them. `seconds` is CPU time once the grammar
        is built: for NLTK that of filling the chart, for the model also that of computing meanings. The model's
        `edges` are its results for substrings; NLTK's include incomplete edges.
    """
    exported = export_grammar(grammar)
    chart_parsers = {}
    for name in parsers:
        if name not in PARSERS:
            raise InputError(f"the parsers are {', '.join(PARSERS)}; there is no {name!r}")
        chart_parsers[name] = PARSERS[name](exported.cfg, max_time=None)
    strings = [make_string(string) for string in ([strings] if isinstance(strings, str) else strings)]
    if not strings:
        raise InputError("there are no strings to compare")
    comprehender = Comprehender(grammar.lexicon, grammar.rules, grammar.substitution)  # unused, so with cold caches
    model = [_parse_with_model(comprehender, string) for string in strings]
    parses = {MODEL: model} | {
        name: [_parse_with_nltk(chart_parsers[name], exported, string) for string in strings] for name in chart_parsers
    }
    rows = [
        {"string": string, "parser": name} | _compare_parses(parse, model_parse)
        for name, results in parses.items()
        for string, parse, model_parse in zip(strings, results, model, strict=True)
    ]
    return pd.DataFrame(rows)


def summarise(comparison: pd.DataFrame) -> pd.DataFrame:
    """Summarise a comparison by parser.

    Parameters
    ----------
    comparison
        The result of `compare`.

    Returns
    -------
    pandas.DataFrame
        Agreement with the model, mean ambiguity of accepted strings, edges and time.
    """
    totals = ["accepted", "same_acceptance", "same_meanings", "same_derivations"]
    parsers = comparison.groupby("parser", sort=False)
    summary = parsers[totals].sum()
    summary.insert(0, "strings", parsers.size())
    accepted = comparison[comparison["accepted"]].groupby("parser")
    summary[["mean_meanings", "mean_derivations"]] = accepted[["meanings", "derivations"]].mean()
    summary["mean_edges"] = parsers["edges"].mean()
    summary["seconds"] = parsers["seconds"].sum()
    return summary.reset_index()


def _compare_parses(parse: Parse, model: Parse) -> dict[str, object]:
    return {
        "accepted": bool(parse.meanings),
        "meanings": len({meaning for _, meaning in parse.meanings}),
        "derivations": parse.derivations,
        "edges": parse.edges,
        "seconds": parse.seconds,
        "same_acceptance": bool(parse.meanings) == bool(model.meanings),
        "same_meanings": parse.meanings == model.meanings,
        "same_derivations": parse.derivations == model.derivations,
    }


def _measure_cpu_time[T](function: Callable[[Any], T], argument: object) -> tuple[T, float]:
    """A result and its CPU time. `timeit` holds off garbage collection, one pause of which outlasts 1,000 strings."""
    results: list[T] = []
    seconds = timeit(lambda: results.append(function(argument)), timer=process_time, number=1)
    return results[0], seconds


def _parse_with_model(comprehender: Comprehender, string: str) -> Parse:
    result, seconds = _measure_cpu_time(comprehender.comprehend, string)
    meanings = frozenset(
        (interpretation.formulaic, interpretation.meaning) for interpretation in result.interpretations
    )
    return Parse(meanings, result.derivations, result.analyses, seconds)


def _parse_with_nltk(parser: nltk_chart.ChartParser, exported: ExportedGrammar, string: str) -> Parse:
    syllables = string.split()
    try:
        exported.cfg.check_coverage(syllables)
    except ValueError:  # NLTK refuses a syllable that is in no production
        return Parse(frozenset(), 0, 0, 0.0)
    chart, seconds = _measure_cpu_time(parser.chart_parse, syllables)
    trees = _count_trees_by_meaning(chart, exported)
    return Parse(frozenset(trees), trees.total(), chart.num_edges(), seconds)


def _count_trees_by_meaning(chart: nltk_chart.Chart, exported: ExportedGrammar) -> Counter[tuple[bool, Meaning]]:
    """Count a chart's trees for each meaning, edge by edge, since there can be too many trees to list."""

    @cache
    def count_trees(edge: nltk_chart.TreeEdge) -> Counter[tuple[bool, Meaning]]:
        if edge.lhs() in exported.items:
            return Counter([(False, exported.items[edge.lhs()].meaning)])
        trees: Counter[tuple[bool, Meaning]] = Counter()
        rule = exported.rules.get(edge.lhs())
        for children in chart.child_pointer_lists(edge):
            if rule is None:
                trees.update(count_trees(children[0]))
                continue
            first, second = build_mapping(rule.left_transformation), build_mapping(rule.right_transformation)
            for ((_, left), left_count), ((_, right), right_count) in product(
                *(count_trees(child).items() for child in children)
            ):
                trees[True, transform_meaning(left, first) | transform_meaning(right, second)] += (
                    left_count * right_count
                )
        return trees

    return sum(map(count_trees, chart.select(start=0, end=chart.num_leaves(), lhs=START, is_complete=True)), Counter())
