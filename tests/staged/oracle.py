"""The staged model done the slow way, as the paper words it: the oracle for the tests and the benchmark's baseline."""

from collections import deque
from fractions import Fraction
from functools import cache


@cache
def list_substrings(string):
    syllables = string.split()
    return frozenset(" ".join(syllables[i:j]) for j in range(len(syllables) + 1) for i in range(j))


@cache
def find_common_strings(one, other):
    """The common runs of syllables that lie in no longer common run."""
    common = list_substrings(one) & list_substrings(other)
    return [run for run in common if not any(run != longer and f" {run} " in f" {longer} " for longer in common)]


@cache
def filter_tuples(tuples, values):
    return frozenset(item for item in tuples if item[0] in values)


def collect_values(tuples):
    return frozenset(value for value, _ in tuples)


def build_store(pairs):
    """Compare each new pair with every stored pair. Comparisons of strings and of tuples are remembered."""
    known, stored = set(), []
    for pair in pairs:
        queue = deque([] if pair in known else [pair])
        known.add(pair)
        while queue:
            tuples, string = queue.popleft()
            values = collect_values(tuples)
            for other_tuples, other_string, other_values in stored:
                if not values.isdisjoint(other_values) and (strings := find_common_strings(string, other_string)):
                    for side in (filter_tuples(tuples, other_values), filter_tuples(other_tuples, values)):
                        for common in strings:
                            if (side, common) not in known:
                                known.add((side, common))
                                queue.append((side, common))
            stored.append((tuples, string, values))
    return known


def build_lexicon(pairs):
    """string → meaning, worked out afresh from the store."""
    stored, best = build_store(pairs), {}
    for string in {string for _, string in stored}:
        variants = [tuples for tuples, other in stored if other == string]
        observed = [collect_values(event) for event, description in pairs if string in list_substrings(description)]
        counts = {values: sum(values <= seen for seen in observed) for values in map(collect_values, variants)}
        values = min(counts, key=lambda values: (-counts[values], -len(values), sorted(values)))
        tuples = {item for variant in variants if collect_values(variant) == values for item in variant}
        meaning = frozenset((value, tuple(sorted(i for v, i in tuples if v == value))) for value in values)
        rank = (-Fraction(counts[values], len(observed)), -counts[values], len(string.split()), string.split())
        best.setdefault(values, []).append((rank, string, meaning))
    return dict(min(candidates)[1:] for candidates in best.values())


def are_substitutable(one, other, categories, level):
    """Whether two of the categories, each a set of strings, substitute for one another."""
    if level == "none":
        return one == other
    if level == "one-step":
        return one <= other or other <= one
    reached = {one}
    for _ in categories:
        reached |= {c for c in categories for r in reached if (c & r if level == "overlap" else c <= r or r <= c)}
    return other in reached


def list_derivations(grammar, string):
    """Every derivation of a string, as (formulaic, meaning)."""
    categories = {category.strings for category in grammar.categories}
    substitutes = cache(lambda one, other: are_substitutable(one, other, categories, grammar.substitution))

    def transform_child(result, child, transformation):
        _, meaning, part_categories = result
        if any(ids not in dict(transformation) for _, ids in meaning):
            return None
        if not any(substitutes(category, child.strings) for category in part_categories):
            return None
        return {
            (value, tuple(sorted({i for start, end in transformation if start == ids for i in end})))
            for value, ids in meaning
        }

    @cache
    def analyse_syllables(syllables):
        found, text = [], " ".join(syllables)
        if text in grammar.lexicon:
            found.append((False, grammar.lexicon[text].meaning, [c for c in categories if text in c]))
        for cut in range(1, len(syllables)):
            for left in analyse_syllables(syllables[:cut]):
                for right in analyse_syllables(syllables[cut:]):
                    for rule in grammar.rules:
                        first = transform_child(left, rule.left, rule.left_transformation)
                        second = transform_child(right, rule.right, rule.right_transformation)
                        if first and second:
                            found.append((True, frozenset(first | second), [rule.root.strings]))
        return found

    return [result[:2] for result in analyse_syllables(tuple(string.split()))]
