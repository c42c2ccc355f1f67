"""The move that changes the form of many uses of a phrase at once (after Liang, Jordan & Klein 2010).

A phrase said 300 times as `a this` does not become `a _` with `this` one token at a time, since the first token to
change bears the whole cost of the new signs. A *site* is an occurrence of the phrase, in one of its forms, in a tree.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ubpcfg._numba import inline, inner
from ubpcfg._numba.records import define_record
from ubpcfg.model.draw import EMPTY
from ubpcfg.model.settings import MAX_SLOTS
from ubpcfg.sampler.core.metropolis import accept_log_ratio, accept_ratio, count_proposal, draw_index, round_randomly
from ubpcfg.sampler.core.rewriting import rewrite_site, undo_rewrite
from ubpcfg.sampler.core.trees import restore_preorder
from ubpcfg.signs.phrases import Phrases
from ubpcfg.signs.trie import ABSENT

_EXTREME_PROBABILITY = 0.4  # of proposing that all sites have the second form, and again that none has


class PhraseSites(NamedTuple):
    proposal_rates: np.ndarray  # by phrase
    sites: np.ndarray  # those of the current phrase
    first_forms: np.ndarray  # by sign: 1 + the current phrase's first form with that outer sign, or 0


def allocate_phrase_sites(phrases: Phrases, proposal_rates: np.ndarray, node_count: int) -> PhraseSites:
    sites = np.zeros(node_count * (MAX_SLOTS + 2), define_record(token="i4", outer_index="i4", form="i4"))
    return PhraseSites(proposal_rates, sites, np.zeros(len(phrases.tokens), np.int32))


@inner
def resample_phrase_type(state: Any, rate: float, acceptance_counts: np.ndarray) -> None:
    """Try each phrase `rate` times its own proposal rate.

    Target: the joint posterior of the forms at the phrase's sites.
    Proposal: take the form of a random one of its S sites and another form. Of the n sites with either, m have the
    second. Draw m′ ≠ m from q, and rewrite a uniform choice of |m′ − m| sites.
    Ratio: p′ / p · w(m′) / w(m), with w(m) = C(n, m) / [q(m) (1 − q(m))], and then a second test with S / S′.

    With a temperature τ > 0 the log ratio is divided by 1 + τ · |m′ − m|, which is not exact.
    """
    for phrase_index, phrase in enumerate(state.phrases.signs):
        for _ in range(round_randomly(state.counts.rng, rate * state.phrase_sites.proposal_rates[phrase_index])):
            site_count = _find_sites(state, phrase)
            if site_count < 2:
                break
            _propose_forms(state, phrase, site_count, acceptance_counts)


@inner
def _find_sites(state: Any, phrase: int) -> int:
    """List the phrase's sites, and return their number."""
    phrases = state.phrases
    signs = state.counts.signs
    first_forms = state.phrase_sites.first_forms
    has_usable_form = False
    for form_index in range(phrases.starts[phrase + 1] - 1, phrases.starts[phrase] - 1, -1):
        form = phrases.forms[form_index]
        if signs[form.outer].use_count > 0 and (form.inner == ABSENT or signs[form.inner].use_count > 0):
            first_forms[form.outer] = form_index + 1
            has_usable_form = True
    if not has_usable_form:
        return 0
    trees = state.trees
    site_count = 0
    for utterance in phrases.types.values[phrases.types.starts[phrase] : phrases.types.starts[phrase + 1]]:
        for token in range(trees.token_offsets[utterance], trees.token_offsets[utterance + 1]):
            for node_index in range(trees.root_indices[token], trees.root_indices[token + 1]):
                node = trees.nodes[node_index]
                if node.sign == EMPTY or first_forms[node.sign] == 0:
                    continue
                for form_index in range(first_forms[node.sign] - 1, phrases.starts[phrase + 1]):
                    if _has_form(trees.nodes, node, phrases.forms[form_index]):
                        site = state.phrase_sites.sites[site_count]
                        site.token = token
                        site.outer_index = node_index
                        site.form = form_index
                        site_count += 1
    for form_index in range(phrases.starts[phrase], phrases.starts[phrase + 1]):
        first_forms[phrases.forms[form_index].outer] = 0
    return site_count


@inline
def _has_form(nodes: np.ndarray, node: Any, form: Any) -> bool:
    return node.sign == form.outer and (form.inner == ABSENT or nodes[node.children[form.slot]].sign == form.inner)


@inner
def _propose_forms(state: Any, phrase: int, site_count: int, acceptance_counts: np.ndarray) -> None:
    rng = state.counts.rng
    phrases = state.phrases
    sites = state.phrase_sites.sites
    first_form = sites[draw_index(rng, site_count)].form
    second_form = phrases.starts[phrase] + draw_index(rng, phrases.starts[phrase + 1] - phrases.starts[phrase] - 1)
    second_form += second_form >= first_form
    if _can_overlap(phrases.forms[first_form], phrases.forms[second_form]):
        return
    pair_count = 0
    old_count = 0
    for site in sites[:site_count]:
        pair_count += site.form == first_form or site.form == second_form
        old_count += site.form == second_form
    if pair_count < 2:
        return
    new_count = old_count
    while new_count == old_count:
        new_count = _draw_second_form_count(rng, pair_count)
    source_form = first_form if new_count > old_count else second_form
    target_form = phrases.forms[second_form if new_count > old_count else first_form]
    changed_count = abs(new_count - old_count)
    _choose_sites(state, site_count, source_form, changed_count)
    log_ratio = _compute_log_count_weight(pair_count, new_count) - _compute_log_count_weight(pair_count, old_count)
    for site_index in range(changed_count):
        log_ratio += rewrite_site(state.counts, state.trees, state.rewrite_log, site_index, target_form)
    accepted = accept_log_ratio(rng, log_ratio / (1 + state.controls.temperature * changed_count))
    if accepted:  # sites of a third form may have appeared or vanished
        accepted = accept_ratio(rng, site_count / _find_sites(state, phrase))
    count_proposal(acceptance_counts, accepted)
    if accepted:
        for site_index in range(changed_count):
            restore_preorder(state.trees, state.rewrite_log.sites[site_index].token)
    else:
        for site_index in range(changed_count - 1, -1, -1):
            undo_rewrite(state.counts, state.trees, state.rewrite_log, site_index, target_form)


@inline
def _can_overlap(first: Any, second: Any) -> bool:
    """Return whether sites of the two forms could share a node, so that rewriting could change their number."""
    if first.outer == second.outer:
        return True
    first_is_inner = first.outer == first.inner or first.outer == second.inner
    return first_is_inner or second.outer == first.inner or second.outer == second.inner


@inline
def _draw_second_form_count(rng: np.random.Generator, pair_count: int) -> int:
    uniform = rng.random()
    if uniform < _EXTREME_PROBABILITY:
        return 0
    if uniform < 2 * _EXTREME_PROBABILITY:
        return pair_count
    return draw_index(rng, pair_count + 1)


@inner
def _compute_log_count_weight(n: int, m: int) -> float:
    """Return log w(m), less a term that depends on n alone."""
    probability = (1 - 2 * _EXTREME_PROBABILITY) / (n + 1)
    if m == 0 or m == n:
        probability += _EXTREME_PROBABILITY
    return -math.lgamma(m + 1) - math.lgamma(n - m + 1) - math.log(probability * (1 - probability))


@inline
def _choose_sites(state: Any, site_count: int, form_index: int, chosen_count: int) -> None:
    """Put `chosen_count` random sites of one form in the rewrite log, in random order."""
    sites = state.phrase_sites.sites
    remaining_count = 0
    for index in range(site_count):
        if sites[index].form == form_index:
            sites[remaining_count] = sites[index]
            remaining_count += 1
    for chosen in state.rewrite_log.sites[:chosen_count]:
        index = draw_index(state.counts.rng, remaining_count)
        chosen.token = sites[index].token
        chosen.outer_index = sites[index].outer_index
        chosen.slot = state.phrases.forms[form_index].slot
        remaining_count -= 1
        sites[index] = sites[remaining_count]
