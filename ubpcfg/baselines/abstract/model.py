"""The abstract PCFG as a Pyro model: the distribution that the chains sample."""

import numpy as np
import pyro
import pyro.distributions as dist
import torch

from ubpcfg.baselines.abstract.spans import Spans
from ubpcfg.baselines.abstract.trees import Trees, count_tree_nodes, get_rule_columns
from ubpcfg.signs.limits import MAX_WORDS


def abstract_model(
    prior: np.ndarray, nonterminals: int, utterances: int, max_words: int = MAX_WORDS
) -> list[tuple[int, ...] | None]:
    """Sample a grammar and then utterances.

    The site ``rule_u_n`` holds the column of the rule at node n, in preorder, of utterance u.

    Parameters
    ----------
    prior : numpy.ndarray
        The pseudo-count of each column of rules, from `AbstractSettings`.
    nonterminals : int
        K, not counting the root.
    utterances : int
        The number of utterances.
    max_words : int
        The length at which an utterance is abandoned, since a tree need not be finite.

    Returns
    -------
    list
        Each utterance as a tuple of word indices, or None if it exceeds ``max_words``.
    """
    with pyro.plate("parents", nonterminals + 1):
        rules = pyro.sample("rules", dist.Dirichlet(torch.as_tensor(prior)))
    return [_sample_utterance(index, rules.log(), max_words) for index in range(utterances)]


def _sample_utterance(index: int, log_rules: torch.Tensor, max_words: int) -> tuple[int, ...] | None:
    nonterminal_count = len(log_rules) - 1
    words: list[int] = []
    stack = [nonterminal_count]
    for node in range(2 * max_words - 1):
        column = int(pyro.sample(f"rule_{index}_{node}", dist.Categorical(logits=log_rules[stack.pop()])))
        if column < nonterminal_count**2:
            left, right = divmod(column, nonterminal_count)
            stack += [right, left]
        else:
            words.append(column - nonterminal_count**2)
        if not stack:
            return tuple(words)
    return None


def build_tree_sites(trees: Trees, spans: Spans, nonterminals: int) -> dict[str, torch.Tensor]:
    """Return a chain's trees as values of the model's sites, for `pyro.condition`."""
    node_counts = count_tree_nodes(spans)
    names = (f"rule_{index}_{node}" for index, node_count in enumerate(node_counts) for node in range(node_count))
    return dict(zip(names, torch.as_tensor(get_rule_columns(trees, spans, nonterminals)), strict=True))
