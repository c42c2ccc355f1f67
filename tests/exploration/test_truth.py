"""Answers against an enumerated posterior, and against the simulated child's known grammar."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

import ubpcfg
from tests.exploration.runs import SERIAL_OPTIONS, fit_to_recovery, fit_without_warmup, map_draws
from tests.sampler.oracle import derivations
from ubpcfg import simulated
from ubpcfg.exploration.analyses import SAMPLED_TREES
from ubpcfg.grammar import Tree


def enumerate_trees(words, inventory):
    def build_tree(derivation, category):
        sign, children = derivation
        below = tuple(build_tree(child, 1) for child in children)
        return Tree(inventory.text(sign), sign, category, below, inventory.get_symbols(sign))

    return [
        build_tree(found, 0) for found in derivations(words, [inventory.get_symbols(s) for s in range(len(inventory))])
    ]


def compute_collapsed_probability(problem, trees, alpha):
    """With one slot category, as a product of Pólya urn draws."""
    slots = problem.inventory.slots
    kinds = len(set(slots))
    seen = Counter()
    probability = 1.0
    for node in (node for tree in trees for node in tree.iter_nodes()):
        category = (node.category,)
        restaurant = (node.category, slots[node.sign_index])
        dish = (node.category, node.sign)
        probability *= (seen[restaurant] + 1) / (seen[category] + kinds)
        probability *= (seen[dish] + alpha * math.exp(problem.log_base[node.sign_index])) / (seen[restaurant] + alpha)
        seen.update([category, restaurant, dish])
    return probability


def test_sign_and_tree_probabilities_match_enumeration():
    lines = ["more juice", "more milk", "want more juice", "want more milk", "juice"]
    run = ubpcfg.fit(
        lines, max_categories=1, concentration=2, chains=2, warmup=50, draws=1500, thin=16, **SERIAL_OPTIONS
    )
    signs, analyses, total = Counter(), Counter(), 0.0
    for trees in product(*(enumerate_trees(words, run.problem.inventory) for words in run.train.sentences)):
        weight = compute_collapsed_probability(run.problem, trees, 2)
        total += weight
        analyses[trees[2].bracketed(False)] += weight
        signs.update(dict.fromkeys({node.sign for tree in trees for node in tree.iter_nodes()}, weight))
    error = 0.5 / math.sqrt(run.diagnose().quantities["ess_bulk"].min())
    assert error < 0.02
    found = run.signs().set_index("sign")["probability"]
    assert {sign: found.get(sign, 0) for sign in signs} == pytest.approx(
        {s: w / total for s, w in signs.items()}, abs=4 * error
    )
    found = run.parse("want more juice", None).to_frame().set_index("analysis")["probability"]
    assert {a: found.get(a, 0) for a in analyses} == pytest.approx(
        {a: w / total for a, w in analyses.items()}, abs=4 * error
    )


def test_new_utterance_matches_enumeration_over_draws():
    train = simulated.corpus(age="2;6", utterances=60)
    run = ubpcfg.fit(train, max_categories=1, chains=2, warmup=0, draws=10, **SERIAL_OPTIONS)
    words = ("where's", "big", "big", "little", "ball")
    trees, joint = enumerate_trees(words, run.problem.inventory), []
    for position in run.positions():
        rules = run.grammar(*position, "candidates").rules().set_index(["category", "sign"])["probability"]
        rules = {key: value for key, value in rules.items() if key[0] in ("ROOT", "C1")}
        joint.append(
            [math.prod(rules[("C1" if n.category else "ROOT", n.sign)] for n in t.iter_nodes()) for t in trees]
        )
    joint = np.array(joint)
    expected = {tree.bracketed(False): share for tree, share in zip(trees, joint.sum(0) / joint.sum(), strict=True)}
    found = run.parse(words, None, support="candidates").to_frame().set_index("analysis")["probability"]
    assert len(found) > 1
    assert {a: found.get(a, 0) for a in expected} == pytest.approx(expected, abs=4 * 0.5 / math.sqrt(SAMPLED_TREES))
    (row,) = run.surprisal([words], support="candidates").to_dict("records")
    assert row["surprisal"] == pytest.approx(-np.log2(joint.sum(1)).mean())
    assert row["pooled"] == pytest.approx(-np.log2(joint.sum(1).mean()))


def test_the_simulated_grammar_is_recovered():
    run, truth, uses = fit_to_recovery(), simulated.true_grammar(), simulated.true_uses(utterances=100)
    signs = run.signs(min_probability=0.5).set_index("sign")
    common = [sign for sign in uses if uses[sign] >= 10]
    assert signs["uses"][common].tolist() == pytest.approx([uses[sign] for sign in common], rel=0.15)
    assert signs["uses"].drop(list(uses), errors="ignore").sum() < 0.01 * uses.total()
    members = run.categories().members.merge(truth, on="sign")
    assert set(zip(members["group"], members["category"], strict=True)) == {(1, "THING"), (2, "ACTION")}
    classes = run.parts_of_speech().set_index("part_of_speech")["probability"]
    assert classes["noun"] > 0.95 and classes["verb"] > 0.95 and classes["propn"] < 0.05
    assert run.onset("I want _")[["age", "probability"]].values.tolist() == [["2;4.1", 1.0]]


def test_one_category_for_everything_is_no_noun_category():
    run = ubpcfg.fit(
        fit_to_recovery().train, max_categories=1, learn=True, chains=1, warmup=30, draws=5, **SERIAL_OPTIONS
    )
    nouns = run.parts_of_speech().set_index("part_of_speech").loc["noun"]
    assert nouns["precision"] > 0.5 and nouns["recall"] == 1 and nouns["probability"] == 0
    assert nouns["finding"] == "the model finds no categories"


def test_dividing_a_category_does_not_change_parts_of_speech():
    run = fit_to_recovery()

    def divide_categories(draw):
        finer = np.where(draw.category > 0, 1 + 5 * (draw.category - 1) + draw.sign % 5, 0)
        return draw._replace(category=finer.astype(draw.category.dtype))

    coarse, fine = (
        each.parts_of_speech().set_index("part_of_speech") for each in (run, map_draws(run, divide_categories))
    )
    assert fine.loc[["noun", "verb"], "finding"].tolist() == ["has categories"] * 2
    assert fine.loc["verb", "informedness"] == pytest.approx(coarse.loc["verb", "informedness"], abs=0.01)
    assert fine.loc["verb", "recall"] > 0.95 and fine.loc["verb", "chance"] < 0.4


def test_random_categories_are_at_chance():
    run = fit_to_recovery()
    rng = np.random.default_rng(0)

    def randomise_categories(draw):
        labels = rng.integers(1, 21, len(run.problem.inventory))
        return draw._replace(category=np.where(draw.category > 0, labels[draw.sign], 0).astype(draw.category.dtype))

    randomised = map_draws(run, randomise_categories)
    table = randomised.parts_of_speech()
    assert set(table["finding"]) == {"no evidence"}
    assert (table["informedness"].head(2) > 0.2).all()  # which would pass for a result without the chance level
    assert ((table["informedness_low"] <= table["chance"]) & (table["chance"] <= table["informedness_high"])).all()
    agreement = randomised.tag_agreement()
    assert ((agreement["low"] < agreement["chance"]) & (agreement["chance"] < agreement["high"])).all()


def test_distinctive_members_come_from_one_true_category():
    truth = simulated.true_grammar().set_index("sign")["category"]
    table = fit_to_recovery().list_distinctive_members(5).head(2)
    assert [set(truth[signs.split(", ")]) for signs in table["distinctive"]] == [{"THING"}, {"ACTION"}]


def test_generation_follows_the_posterior():
    run, n = fit_without_warmup(), 3000
    table = run.generate(n, max_words=100)
    said = Counter(map(" ".join, run.train.sentences))
    assert table["said"].tolist() == [said[utterance] for utterance in table["utterance"]]
    assert (table["status"] == "attested").equals(table["said"] > 0) and set(table["status"]) == {"attested", "new"}
    expected = 2 ** -run.surprisal("no")["pooled"][0]
    attempts = n + table.attrs["redraws"]
    assert (table["utterance"] == "no").sum() / attempts == pytest.approx(expected, abs=4 * math.sqrt(expected / n))
    assert run.generate(5, seed=1).equals(run.generate(5, seed=1))
    assert run.generate(50, max_words=2).attrs["redraws"] > 0
