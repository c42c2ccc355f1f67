"""The base measure P0: a distribution over the candidate signs with n slots.

In the anchored family it is one over the concrete signs with one anchor, or over the schemas with it.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ubpcfg.model.anchored import build_anchors
from ubpcfg.model.features import SignFeatures
from ubpcfg.model.settings import Settings
from ubpcfg.signs.inventory import Inventory, Sentence

MIN_PHRASE_UTTERANCES = 30  # under `base = phrases`: the distinct utterances that a sign must fit to count as a phrase


def compute_builtin_log_weights(signs: Any, settings: Settings) -> Any:
    """Return log P0 up to a constant, for a built-in base measure. It is a sign prior without latent sites.

    Each word of a sign contributes `word_weight` times its probability: under `words` its relative frequency, and
    under `bigrams`, where it follows another word of the sign, its probability after that word. `phrases` is `words`,
    except that a sign that fits MIN_PHRASE_UTTERANCES utterances has only its first factor.

    Parameters
    ----------
    signs
        The features by sign, as arrays or as tensors.
    settings
        Gives `base` and `word_weight`.

    Returns
    -------
    numpy.ndarray or torch.Tensor
    """
    if settings.base == "flat":
        return 0.0 * signs.word_count
    log_word_weight = math.log(settings.word_weight)
    log_weights = signs.log_frequency + log_word_weight * signs.word_count
    if settings.base == "bigrams":
        return log_weights + signs.log_bigram_gain
    if settings.base == "phrases":
        is_phrase = signs.utterance_count >= MIN_PHRASE_UTTERANCES
        return is_phrase * (signs.log_first_word_frequency + log_word_weight) + ~is_phrase * log_weights
    return log_weights


def compute_log_base(inventory: Inventory, distinct_sentences: Sequence[Sentence], settings: Settings) -> np.ndarray:
    """Compute log P0 by sign, for the built-in base measure that `settings` names.

    Parameters
    ----------
    inventory
        The candidate signs.
    distinct_sentences
        The distinct training utterances.
    settings
        The model.

    Returns
    -------
    numpy.ndarray
        Log probabilities, normalised within each group of signs that the module's docstring names.
    """
    log_weights = compute_builtin_log_weights(SignFeatures(inventory, distinct_sentences), settings)
    return normalize_log_weights(log_weights, assign_base_groups(inventory, settings))


def assign_base_groups(inventory: Inventory, settings: Settings) -> np.ndarray:
    """Return by sign the index of the group in which P0 sums to 1."""
    if settings.anchored:
        return 2 * build_anchors(inventory).word + (inventory.slots > 0)
    return inventory.slots.astype(np.int64)


def normalize_log_weights(log_weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return the log softmax of finite `log_weights` within each group."""
    log_maxima = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(log_maxima, groups, log_weights)
    log_ratios = log_weights - log_maxima[groups]
    totals = np.bincount(groups, np.exp(log_ratios))
    return log_ratios - np.log(totals.clip(min=1))[groups]  # only an empty group has a total below 1
