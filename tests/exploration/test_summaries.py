"""Each summary against the same thing counted naively from the draws' trees."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from tests.exploration.runs import list_all_trees, map_draws
from ubpcfg.exploration import posterior_view


@pytest.fixture(autouse=True)
def _several_blocks(monkeypatch):
    monkeypatch.setattr(posterior_view, "_BLOCK_WORDS", 2000)


def assert_interval(row, name, values):
    expected = (
        [np.mean(values), *np.quantile(values, [0.025, 0.975])] if len(values) > 1 else [*values, *[np.nan] * 3][:3]
    )
    assert [row[name + end] for end in ("", "_low", "_high")] == pytest.approx(expected, abs=1e-6, nan_ok=True)


def list_nodes(trees):
    return [node for tree in trees for node in tree.iter_nodes()]


def count_fillers(trees):
    """By frame and slot: its fillers."""
    found = defaultdict(Counter)
    for node in list_nodes(trees):
        for slot, child in enumerate(node.children, start=1):
            found[node.sign, slot][" ".join(child.words)] += 1
    return found


def test_signs(run):
    counts, table = [Counter(node.sign for node in list_nodes(trees)) for trees in list_all_trees(run)], run.signs()
    assert sorted(table["sign"]) == sorted(set().union(*counts))
    assert table["uses"].is_monotonic_decreasing
    for row in table.to_dict("records"):
        uses = np.array([count[row["sign"]] for count in counts])
        assert_interval(row, "uses", uses)
        assert row["probability"] == pytest.approx(np.mean(uses > 0))
        assert row["per_1000"] == pytest.approx(1000 * uses.mean() / len(run.train))


def test_examples_timeline_and_onset(run):
    frame, draws = run.train.to_frame(), list_all_trees(run)
    for sign in run.signs(frames=True)["sign"][:40:4]:
        uses = np.array([[sum(node.sign == sign for node in tree.iter_nodes()) for tree in trees] for trees in draws])
        examples, share = run.examples(sign, None), (uses > 0).mean(0)
        assert examples["probability"].tolist() == pytest.approx(share[share > 0])
        columns = ["utterance", "transcript", "age"]
        assert examples[columns].values.tolist() == frame.loc[share > 0, columns].values.tolist()
        assert run.examples(sign, 3)["utterance"].is_unique
        for row in run.timeline(sign).to_dict("records"):
            assert_interval(row, "uses", uses[:, frame["transcript"] == row["transcript"]].sum(1))
        firsts = Counter(frame["transcript"][row.nonzero()[0][0]] for row in uses if row.any())
        onset = run.onset(sign).set_index("transcript")["probability"]
        assert (onset * len(draws)).to_dict() == pytest.approx(dict(firsts))


def test_slots(run):
    draws, table = [count_fillers(trees) for trees in list_all_trees(run)], run.slots(n=None)
    assert set(zip(table["sign"], table["slot"], strict=True)) == set().union(*draws)
    for row in table.to_dict("records"):
        seen = [draw[key] for draw in draws if (key := (row["sign"], row["slot"])) in draw]
        assert_interval(row, "fillers", [len(count) for count in seen])
        assert_interval(row, "entropy", [entropy(list(count.values()), base=2) for count in seen])
        assert_interval(row, "new_filler", [list(count.values()).count(1) / count.total() for count in seen])
        total = sum(seen, Counter())
        assert [total[filler] for filler in row["commonest"].split(", ")] == sorted(total.values(), reverse=True)[:5]


def test_fillers(run):
    draws, frames = [count_fillers(trees) for trees in list_all_trees(run)], run.signs(frames=True)
    for sign in frames.groupby("slots").head(2)["sign"]:
        table = run.fillers(sign)
        expected = {
            (slot, filler) for draw in draws for (s, slot), seen in draw.items() if s == sign for filler in seen
        }
        assert set(zip(table["slot"], table["filler"], strict=True)) == expected
        for row in table.to_dict("records"):
            assert_interval(row, "uses", [draw.get((sign, row["slot"]), Counter())[row["filler"]] for draw in draws])


def find_main_categories(trees):
    counts = defaultdict(Counter)
    for node in list_nodes(trees):
        if node.category:
            counts[node.sign][node.category] += 1
    return {sign: {k for k in count if count[k] == max(count.values())} for sign, count in counts.items()}


def compute_agreement(draw, a, b):
    return len(draw[a] & draw[b]) / len(draw[a]) / len(draw[b])


@pytest.fixture
def randomised_run(run):
    """Random categories, so that there are ties and signs in several categories."""
    rng = np.random.default_rng(0)

    def randomise_categories(draw):
        labels = np.where(rng.random(len(draw.sign)) < 0.6, draw.sign % 3, rng.integers(3, size=len(draw.sign))) + 1
        return draw._replace(category=np.where(draw.category > 0, labels, draw.category).astype(draw.category.dtype))

    return map_draws(run, randomise_categories)


def test_categories(randomised_run):
    draws, categories = (
        [find_main_categories(trees) for trees in list_all_trees(randomised_run)],
        randomised_run.categories(25),
    )
    together, members = categories.together, categories.members
    for a, b in combinations(members["sign"], 2):
        both = [compute_agreement(draw, a, b) for draw in draws if a in draw and b in draw]
        assert together.loc[a, b] == pytest.approx(np.mean(both) if both else np.nan, abs=1e-5, nan_ok=True)
    assert 1 < len(categories.groups) < 25
    for row in categories.groups.to_dict("records"):
        inside, outside = (members["sign"][(members["group"] == row["group"]) == side] for side in (True, False))
        pairs = {"cohesion": list(combinations(inside, 2)), "overlap": [(a, b) for a in inside for b in outside]}
        for name, some in pairs.items():
            shares = [[compute_agreement(draw, a, b) for a, b in some if a in draw and b in draw] for draw in draws]
            assert_interval(row, name, [np.mean(share) for share in shares if share])


def iterate_one_word_fillers(tree, tags):
    for part in tree.parts:
        if isinstance(part, str):
            tag = next(tags)
            if tree.category and len(tree.parts) == 1:
                yield tree.category, tag
        else:
            yield from iterate_one_word_fillers(part, tags)


def test_parts_of_speech(randomised_run):
    tables = []
    for trees in list_all_trees(randomised_run):
        pairs = zip(trees, randomised_run.train.utterances, strict=True)
        found = [pair for tree, utterance in pairs for pair in iterate_one_word_fillers(tree, iter(utterance.tags))]
        tables.append(pd.crosstab(*map(np.array, zip(*found, strict=True))))
    for row in randomised_run.parts_of_speech().to_dict("records"):
        scores = []
        for table in (table for table in tables if row["part_of_speech"] in table):
            hits = table[row["part_of_speech"]]
            others = table.sum(axis=1) - hits
            is_assigned = hits > others
            recall = hits[is_assigned].sum() / hits.sum()
            precision = hits[is_assigned].sum() / max((hits + others)[is_assigned].sum(), 1)
            scores.append((precision, recall, recall - others[is_assigned].sum() / others.sum()))
        assert_interval(row, "precision", [precision for precision, _, _ in scores if precision])
        assert_interval(row, "recall", [recall for _, recall, _ in scores])
        assert_interval(row, "informedness", [score for _, _, score in scores] + [0] * (len(tables) - len(scores)))

    def compute_explained_entropy(table):
        return 1 - np.average(entropy(table, axis=1), weights=table.sum(axis=1)) / entropy(table.sum())

    h, c = np.array([[compute_explained_entropy(table), compute_explained_entropy(table.T)] for table in tables]).T
    assert randomised_run.tag_agreement()["mean"].tolist() == pytest.approx(
        [h.mean(), c.mean(), np.mean(2 * h * c / (h + c))]
    )


def permute_labels(run):
    rng = np.random.default_rng(1)

    def permute_draw(draw):
        new = np.append(0, 1 + rng.permutation(len(draw.beta) - 1))
        order = new.argsort()
        category = new[draw.category].astype(draw.category.dtype)
        return draw._replace(category=category, beta=draw.beta[order], concentrations=draw.concentrations[order])

    return map_draws(run, permute_draw)


QUESTIONS = {
    "together": lambda run: run.categories().together,
    "members": lambda run: run.categories().members,
    "groups": lambda run: run.categories().groups,
    "parts_of_speech": lambda run: run.parts_of_speech(),
    "tag_agreement": lambda run: run.tag_agreement(),
    "slots": lambda run: run.slots(),
    "surprisal": lambda run: run.surprisal(),
    "parse": lambda run: run.parse(max(run.train.sentences, key=len)).to_frame(),
}


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_nothing_depends_on_labels(run, question):
    other = permute_labels(run)
    assert any((a.category != b.category).any() for a, b in zip(run.draws(), other.draws(), strict=True))
    pd.testing.assert_frame_equal(question(run), question(other), atol=1e-5)


def test_ties_do_not_depend_on_labels(randomised_run):
    other = map_draws(
        randomised_run,
        lambda draw: draw._replace(category=np.where(draw.category, 4 - draw.category, 0).astype(np.int16)),
    )
    for name in ("together", "members", "groups", "parts_of_speech"):
        pd.testing.assert_frame_equal(QUESTIONS[name](randomised_run), QUESTIONS[name](other), atol=1e-5)


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_tables_say_that_the_run_has_not_converged(run, question):
    assert set(question(run)["not_converged"]) == {" ".join(run.failed)}
