"""The abstract PCFG against enumeration of all labelled trees, and against its Pyro model."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import chi2
from scipy.stats import t as student

from ubpcfg.baselines.abstract import SEARCH_PLANS, AbstractSettings, choose_abstract, fit_abstract
from ubpcfg.baselines.abstract.chain import Chain, index_training_data
from ubpcfg.baselines.abstract.chart import compute_utterance_log_probs
from ubpcfg.baselines.abstract.node_moves import build_count_tables, resample_brackets, resample_labels
from ubpcfg.baselines.abstract.rules import build_rules, compute_log_joint, draw_probabilities
from ubpcfg.baselines.abstract.spans import index_spans
from ubpcfg.baselines.abstract.trees import Trees, draw_trees, get_rule_columns
from ubpcfg.baselines.abstract.word_classes import cluster_words
from ubpcfg.baselines.sentences import perplexity, split_validation_set
from ubpcfg.errors import InputError

SIGNIFICANCE_LEVEL = 1e-4
SHORT_SCHEDULE = {"chains": 2, "warmup": 2, "draws": 3, "thin": 1}
corpora = st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=4).map(tuple), min_size=1, max_size=6)


def split_sentences(*texts):
    return [tuple(text.split()) for text in texts]


def enumerate_trees(words, parent, nonterminal_count, vocabulary):
    """Every tree, as its rules (parent, column) in preorder."""
    if len(words) == 1:
        yield ((parent, nonterminal_count * nonterminal_count + vocabulary[words[0]]),)
    for split, left, right in product(range(1, len(words)), range(nonterminal_count), range(nonterminal_count)):
        for first, second in product(
            enumerate_trees(words[:split], left, nonterminal_count, vocabulary),
            enumerate_trees(words[split:], right, nonterminal_count, vocabulary),
        ):
            yield ((parent, left * nonterminal_count + right), *first, *second)


def sum_tree_probs(words, rules, vocabulary):
    nonterminal_count = len(rules) - 1
    return sum(
        math.prod(rules[rule] for rule in tree)
        for tree in enumerate_trees(words, nonterminal_count, nonterminal_count, vocabulary)
    )


def compute_urn_prob(rules, prior):
    """The probability of a sequence of rules, each drawn from its parent's Pólya urn."""
    prob = 1.0
    seen = Counter()
    parents = Counter()
    for parent, column in rules:
        prob *= (seen[parent, column] + prior[column]) / (parents[parent] + prior.sum())
        seen[parent, column] += 1
        parents[parent] += 1
    return prob


def enumerate_posterior(data, nonterminal_count, prior):
    choices = [
        enumerate_trees(words, nonterminal_count, nonterminal_count, data.vocabulary) for words in data.sentences
    ]
    weights = {(state := sum(trees, ())): compute_urn_prob(state, prior) for trees in product(*choices)}
    total = sum(weights.values())
    return {state: weight / total for state, weight in weights.items()}


def encode_trees(trees, spans, nonterminal_count):
    return tuple(zip(trees.label.tolist(), get_rule_columns(trees, spans, nonterminal_count).tolist(), strict=True))


def decode_trees(state, spans, nonterminal_count):
    span = [0] * len(state)
    for node in reversed(range(len(state))):
        if state[node][1] >= nonterminal_count * nonterminal_count:
            span[node] = state[node][1] - nonterminal_count * nonterminal_count
            continue
        left = span[node + 1]
        right = span[node + 2 * spans.length[left]]
        split = np.flatnonzero((spans.left == left) & (spans.right == right))[0]
        span[node] = np.searchsorted(spans.first_split, split, side="right") - 1
    return Trees(np.array(span), np.array([label for label, _ in state]))


def build_count_matrix(state, nonterminal_count, prior):
    counts = np.zeros((nonterminal_count + 1, len(prior)), dtype=np.int32)
    np.add.at(counts, tuple(zip(*state, strict=True)), 1)
    return counts


def assert_drawn_from(draws, probs):
    """Pearson's test for independent draws. Outcomes that are expected fewer than five times are pooled."""
    seen = Counter(draws)
    assert set(seen) <= set(probs)
    observed = np.array([seen[key] for key in probs])
    expected = len(draws) * np.array(list(probs.values()))
    cell = np.where(expected < 5, expected.argmin(), np.arange(len(probs)))
    observed, expected = (np.bincount(cell, values)[np.unique(cell)] for values in (observed, expected))
    assert len(expected) > 5
    assert ((observed - expected) ** 2 / expected).sum() < chi2.isf(SIGNIFICANCE_LEVEL, len(expected) - 1)


@pytest.mark.slow
@given(corpora, st.integers(1, 2))
def test_a_draws_probabilities_sum_over_all_trees(train, nonterminal_count):
    model = fit_abstract(train, AbstractSettings(nonterminal_count, 2, 3), chains=1, warmup=1, draws=1, thin=1)
    weights = model.counts[0][0].toarray() + model.prior
    rules = weights / weights.sum(axis=1, keepdims=True)
    test = [words[::-1] for words in train]
    expected = [math.log(sum_tree_probs(words, rules, model.vocabulary)) for words in test]
    assert model.log_prob(test)[0, 0] == pytest.approx(expected)


def test_the_chart_with_many_spans_and_nonterminals_equals_the_plain_recursion():
    rng = np.random.default_rng(0)
    nonterminal_count = 9
    test = list(product("abcd", repeat=4))
    counts = rng.poisson(0.2, (nonterminal_count + 1, nonterminal_count * nonterminal_count + 4))
    prior = np.append(np.full(nonterminal_count * nonterminal_count, 0.1), [1, 2, 3, 4])
    rules = (counts + prior) / (counts + prior).sum(axis=1, keepdims=True)

    def compute_inside(words):
        if len(words) == 1:
            return rules[:, nonterminal_count * nonterminal_count + "abcd".index(words[0])]
        pairs = sum(
            np.outer(compute_inside(words[:split])[:-1], compute_inside(words[split:])[:-1])
            for split in range(1, len(words))
        )
        return rules[:, : nonterminal_count * nonterminal_count] @ pairs.ravel()

    spans = index_spans(test, {word: index for index, word in enumerate("abcd")})
    actual = compute_utterance_log_probs(spans, build_rules(csr_array(counts), prior))
    assert actual == pytest.approx([math.log(compute_inside(words)[-1]) for words in test])


def test_a_hundred_words_do_not_underflow():
    rules = build_rules(csr_array((2, 3)), np.array([0.5, 1e-9, 0.5 - 1e-9]))
    catalan = math.comb(198, 99) // 100
    expected = math.log(catalan) + 99 * math.log(0.5) + 100 * math.log(1e-9)
    assert compute_utterance_log_probs(index_spans([("a",) * 100], {"a": 0, "b": 1}), rules) == pytest.approx(
        [expected]
    )


def test_trees_are_drawn_in_proportion_to_their_probability():
    rng = np.random.default_rng(0)
    words = ("a", "b", "a", "a")
    vocabulary = {"a": 0, "b": 1}
    rules = rng.dirichlet(np.ones(6), size=3)
    spans = index_spans([words] * 50_000, vocabulary)
    drawn = encode_trees(draw_trees(spans, rules, rng), spans, 2)
    total = sum_tree_probs(words, rules, vocabulary)
    probs = {tree: math.prod(rules[rule] for rule in tree) / total for tree in enumerate_trees(words, 2, 2, vocabulary)}
    assert_drawn_from([drawn[start : start + 7] for start in range(0, len(drawn), 7)], probs)


@pytest.mark.parametrize("move", [resample_labels, resample_brackets])
@pytest.mark.parametrize(
    ("train", "nonterminal_count"),
    [(["a a a a"], 2), (["a b a", "b a", "b"], 2), (["a b a"], 3), (["a b a a b", "a b a"], 1)],
)
@pytest.mark.slow
def test_node_moves_keep_the_exact_posterior(move, train, nonterminal_count):
    """From independent exact draws, a valid move gives independent exact draws."""
    rng = np.random.default_rng(0)
    data = index_training_data(split_sentences(*train))
    prior = AbstractSettings(nonterminal_count, 1, 0.6, 1).compute_pseudo_counts(data.sentences, data.vocabulary)
    posterior = enumerate_posterior(data, nonterminal_count, prior)
    moved = []
    changed = 0
    for state, draw_count in zip(posterior, rng.multinomial(20_000, list(posterior.values())), strict=True):
        start = decode_trees(state, data.spans, nonterminal_count)
        start_tables = build_count_tables(csr_array(build_count_matrix(state, nonterminal_count, prior)), prior)
        for _ in range(draw_count):
            trees = Trees(*map(np.copy, start))
            tables = start_tables._make(map(np.copy, start_tables))
            move(trees, data.spans, tables, rng)
            moved.append(encode_trees(trees, data.spans, nonterminal_count))
            changed += moved[-1] != state
    assert_drawn_from(moved, posterior)
    assert changed > 2000 or (nonterminal_count == 1 and move is resample_labels)


@pytest.mark.slow
def test_chains_reach_the_exact_posterior_and_predictive():
    train = split_sentences("a b a", "b a", "b")
    test = split_sentences("b b a")
    settings = AbstractSettings(2, 1, 1, 1)
    model = fit_abstract(train, settings, chains=30, warmup=10, draws=40, thin=1)
    joint = predictive = 0
    for state, prob in enumerate_posterior(index_training_data(train), 2, model.prior).items():
        weights = build_count_matrix(state, 2, model.prior) + model.prior
        joint += prob * math.log(compute_urn_prob(state, model.prior))
        predictive += prob * sum_tree_probs(test[0], weights / weights.sum(axis=1, keepdims=True), model.vocabulary)
    for draws, exact in ((model.quantities()["log_joint"], joint), (np.exp(model.log_prob(test)[..., 0]), predictive)):
        error = draws.mean(axis=1).std(ddof=1) / math.sqrt(len(draws))
        assert abs(draws.mean() - exact) < student.isf(SIGNIFICANCE_LEVEL / 2, len(draws) - 1) * error
        assert error < 0.03 * abs(exact)
    assert np.exp(model.predictive_log_prob(test)) == pytest.approx([np.exp(model.log_prob(test)).mean()])


@given(corpora, st.integers(1, 5))
def test_moves_keep_the_trees_and_the_count_tables_consistent(train, nonterminal_count):
    rng = np.random.default_rng(0)
    data = index_training_data([*train, sum(train, ())])
    prior = AbstractSettings(nonterminal_count).compute_pseudo_counts(data.sentences, data.vocabulary)
    chain = Chain(data, nonterminal_count, prior, rng)
    tables = build_count_tables(chain.count_rules(), prior)
    for move in (resample_brackets, resample_labels, resample_brackets):
        move(chain.trees, data.spans, tables, rng)
    state = encode_trees(chain.trees, data.spans, nonterminal_count)
    assert np.array_equal(decode_trees(state, data.spans, nonterminal_count).span, chain.trees.span)
    assert np.array_equal(chain.trees.span[chain.trees.label == nonterminal_count], data.spans.utterance)
    for updated, rebuilt in zip(tables[:3], build_count_tables(chain.count_rules(), prior), strict=False):
        assert np.allclose(updated, rebuilt)
    assert compute_log_joint(chain.count_rules(), prior) == pytest.approx(math.log(compute_urn_prob(state, prior)))


@pytest.mark.slow
def test_the_pyro_model_gives_the_chains_trees_their_log_joint():
    """p(trees) = p(rules, trees) / p(rules | trees), whatever the rules."""
    import pyro
    import torch

    from ubpcfg.baselines.abstract.model import abstract_model, build_tree_sites

    rng = np.random.default_rng(0)
    data = index_training_data(split_sentences("a b c a b", "c", "b a c", "b a c"))
    prior = AbstractSettings(3, 5, 4).compute_pseudo_counts(data.sentences, data.vocabulary)
    chain = Chain(data, 3, prior, rng)
    for _ in range(5):
        chain.run_passes(1)
        rules = torch.as_tensor(draw_probabilities(chain.count_rules(), prior, rng))
        model = pyro.condition(abstract_model, {"rules": rules, **build_tree_sites(chain.trees, data.spans, 3)})
        trace = pyro.poutine.trace(model).get_trace(prior, 3, len(data.sentences))
        given_trees = torch.distributions.Dirichlet(torch.as_tensor(chain.count_rules().toarray() + prior))
        marginal = float(trace.log_prob_sum() - given_trees.log_prob(rules).sum())
        assert marginal == pytest.approx(compute_log_joint(chain.count_rules(), prior))
        assert trace.nodes["_RETURN"]["value"] == [tuple(map(data.vocabulary.get, words)) for words in data.sentences]


@pytest.mark.slow
def test_the_pyro_model_generates_utterances_as_often_as_the_chart_predicts():
    import pyro
    import torch

    from ubpcfg.baselines.abstract.model import abstract_model

    pyro.set_rng_seed(0)
    rules = np.random.default_rng(0).dirichlet([1, 1, 1, 1, 3, 3], size=3)
    generated = pyro.condition(abstract_model, {"rules": torch.as_tensor(rules)})(np.ones(6), 2, 2000, max_words=3)
    strings = [words for length in (1, 2, 3) for words in product((0, 1), repeat=length)]
    probs = np.exp(
        compute_utterance_log_probs(index_spans(strings, {0: 0, 1: 1}), build_rules(csr_array(rules), np.zeros(6)))
    )
    assert_drawn_from(generated, {**dict(zip(strings, probs, strict=True)), None: 1 - probs.sum()})


@given(corpora, st.integers(1, 3))
def test_no_word_is_left_in_a_worse_class(train, nonterminal_count):
    stream = index_training_data(train).word_stream
    classes = cluster_words(stream, nonterminal_count, np.random.default_rng(0)).tolist()

    def compute_log_likelihood(classes):
        labels = [[*classes, nonterminal_count][word] for word in stream]
        bigrams = Counter(pairwise(labels))
        totals = Counter(labels[1:])
        return sum(n * math.log(n) for n in bigrams.values()) - 2 * sum(n * math.log(n) for n in totals.values())

    for word, other in product(range(len(classes)), range(nonterminal_count)):
        assert (
            compute_log_likelihood([*classes[:word], other, *classes[word + 1 :]])
            <= compute_log_likelihood(classes) + 1e-9
        )


def test_conditioning_on_length_removes_the_one_word_utterances():
    model = fit_abstract(split_sentences("a b", "a", "a", "b a b"), AbstractSettings(3), **SHORT_SCHEDULE)
    test = split_sentences("a", "b", "a b b", "a new")
    for score in (model.log_prob, model.predictive_log_prob):
        plain = np.exp(score(test))
        conditioned = np.exp(score(test, given_two_or_more=True))
        assert conditioned[..., 2] == pytest.approx(plain[..., 2] / (1 - plain[..., 0] - plain[..., 1]))
        assert not conditioned[..., [0, 1, 3]].any() and not plain[..., 3].any()
    assert model.log_prob([], given_two_or_more=True).shape == (2, 3, 0)


def test_draws_depend_on_the_seed_but_not_on_jobs_or_corpus_order():
    train = [*product("abc", repeat=3), *product("ad", repeat=2), ("a",)]

    def compute_log_probs(utterances, **options):
        return fit_abstract(utterances, AbstractSettings(4), **SHORT_SCHEDULE, **options).log_prob(train)

    first = compute_log_probs(train)
    assert np.array_equal(first, compute_log_probs(train, jobs=2))
    assert np.array_equal(first, compute_log_probs(train[::-1]))
    assert not np.allclose(first, compute_log_probs(train, seed=1))
    assert not np.allclose(first[0], first[1])


@pytest.mark.slow
def test_diagnostics_cover_each_quantity():
    model = fit_abstract(split_sentences("a b", "b a b"), AbstractSettings(2), chains=2, warmup=5, draws=20, thin=1)
    table = model.diagnose(split_sentences("a b a", "a new"))
    assert list(table.index) == ["log_joint", "rules", "nonterminals", "perplexity"]
    assert table.loc["perplexity", "mean"] == pytest.approx(
        np.exp(-model.log_prob(split_sentences("a b a")) / 3).mean()
    )
    assert table.loc["log_joint", "verdict"] == "not converged"
    assert "perplexity" not in model.quantities(split_sentences("a new"))


@pytest.mark.slow
def test_the_choice_is_the_best_trial_and_learns_a_simple_language():
    language = list(product(["the", "a"], ["cat", "dog", "cow"], ["ran", "sat"]))
    model = choose_abstract(language * 30)
    assert len(model.trials) >= 4
    assert model.trials[model.settings] == min(model.trials.values()) < model.trials[AbstractSettings()]
    assert perplexity(model.predictive_log_prob(language), language) < 1.1 * len(language) ** (1 / 3)


@pytest.mark.parametrize("by_draw", [False, True])
def test_a_trial_is_fitted_without_the_utterances_that_score_it(by_draw):
    train = list(product("abc", repeat=3))
    fitting_part, held_out = split_validation_set(train)
    trial = fit_abstract(fitting_part, **SEARCH_PLANS["quick"].trial_schedule._asdict())
    scores = trial.log_prob(held_out, True).mean(axis=(0, 1)) if by_draw else trial.predictive_log_prob(held_out, True)
    actual = choose_abstract(train, by_draw=by_draw).trials[AbstractSettings()]
    assert actual == pytest.approx(perplexity(scores, held_out))


def test_with_nothing_to_validate_on_the_defaults_stay():
    model = choose_abstract(split_sentences("hi", "no"))
    assert (model.settings, model.trials) == (AbstractSettings(), {})
    assert np.isfinite(model.log_prob(split_sentences("hi no"))).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fit_abstract([]), "no training utterances"),
        (lambda: choose_abstract([]), "no training utterances"),
        (lambda: fit_abstract(["a b"]), "utterance 1 must be a tuple"),
        (lambda: fit_abstract([("go",) * 101]), '"go go .*101 words'),
        (lambda: fit_abstract([("a",)], draws=0), "draws"),
        (lambda: fit_abstract([("a",)], jobs=0), "jobs"),
        (lambda: fit_abstract([("a",)], seed=-1), "seed"),
        (lambda: choose_abstract([("a",)], "slow"), "quick or thorough"),
        (lambda: AbstractSettings(0), "nonterminals"),
        (lambda: AbstractSettings(257), "at most 256"),
        (lambda: AbstractSettings(pair_concentration=math.nan), "pair_concentration"),
        (lambda: AbstractSettings(frequency_power=2), "frequency_power"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
