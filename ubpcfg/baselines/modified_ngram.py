"""Modified Kneser-Ney on the distinct training utterances, with recall of whole utterances."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ubpcfg.baselines.ngram import NgramModel
from ubpcfg.baselines.ngram_counts import COUNT_CLASSES, build_windows, find_first_windows
from ubpcfg.baselines.recall import ModelWithRecall, Recall
from ubpcfg.baselines.sentences import Sentences, split_validation_set
from ubpcfg.errors import InputError

_MAX_DISCOUNTS = np.arange(1.0, COUNT_CLASSES + 1)  # the least count of each class
_MIN_DISCOUNT = 0.1  # of the search; with 0, an unseen word could have no probability
_FALLBACK_DISCOUNTS = _MAX_DISCOUNTS / 2
_SEARCH_STEPS = (0.2, 0.1, 0.05, 0.025)  # relative to _MAX_DISCOUNTS
_MIN_LOG_GAIN = 0.5  # in nats over the validation set; a smaller gain is taken for noise


class ModifiedKneserNey(NgramModel):
    """Kneser-Ney with three discounts at each order: for counts of 1, of 2, and of 3 or more.

        P(w | h) = [c(h, w) − D(c(h, w)) + Σ_v D(c(h, v)) · P(w | h without its first symbol)] / Σ_v c(h, v)

    An utterance has one start symbol. For a history that includes it, as at the highest order, c counts tokens.

    Parameters
    ----------
    train : sequence of tuple of str
        The training utterances.
    order : int
        The n of the n-grams.
    discounts : numpy.ndarray, optional
        By order, from 1, and count k: above 0 and at most k. By default, D(k) = k − (k + 1) · Y · n_{k+1} / n_k, where
        n_k n-grams have the count k and Y = n_1 / (n_1 + 2 n_2); or k / 2 at an order where that is out of range.
    """

    def __init__(self, train: Sentences, order: int, discounts: np.ndarray | None = None) -> None:
        super().__init__(train, order, padded=False)
        if discounts is None:
            discounts = np.array([_estimate_discounts(level.counts) for level in self.counts.levels])
        self.discounts = np.array(discounts, float)
        if self.discounts.shape != (order, COUNT_CLASSES) or not _are_valid(self.discounts):
            raise InputError(f"discounts must have {order} rows of three values, above 0 and at most 1, 2 and 3")


def choose_modified_ngram(train: Sentences, orders: Sequence[int] = (2, 3, 4)) -> ModelWithRecall[ModifiedKneserNey]:
    """Choose the order and discounts that best predict the last tenth of ``train`` from the rest, and fit all of it.

    Parameters
    ----------
    train : sequence of tuple of str
        The training utterances, repeats included.
    orders : sequence of int
        The candidates. The first is used, with the default discounts, if nothing in the last tenth can be scored.

    Returns
    -------
    ModelWithRecall
        Its `model` is fitted to the distinct utterances.
    """
    if not orders:
        raise InputError("there are no n-gram orders to choose from")
    fitting_part, held_out = split_validation_set(train)
    order = orders[0]
    discounts = None
    if held_out:
        recall = Recall(fitting_part)
        distinct = list(recall.probs)
        trials = [_search_discounts(ModifiedKneserNey(distinct, order), recall, held_out) for order in orders]
        _, discounts = max(trials, key=lambda trial: trial[0])
        order = len(discounts)
    return ModelWithRecall(ModifiedKneserNey(list(dict.fromkeys(train)), order, discounts), Recall(train))


def _estimate_discounts(counts: np.ndarray) -> np.ndarray:
    sizes = np.bincount(counts, minlength=COUNT_CLASSES + 2)[1 : COUNT_CLASSES + 2]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = sizes[0] / (sizes[0] + 2 * sizes[1])
        discounts = _MAX_DISCOUNTS - (_MAX_DISCOUNTS + 1) * ratio * sizes[1:] / sizes[:-1]
    return discounts if _are_valid(discounts) else _FALLBACK_DISCOUNTS


def _are_valid(discounts: np.ndarray) -> bool:
    return bool(np.all((discounts > 0) & (discounts <= _MAX_DISCOUNTS)))


def _search_discounts(model: ModifiedKneserNey, recall: Recall, held_out: Sentences) -> tuple[float, np.ndarray]:
    """Maximize the log probability of `held_out` by coordinate search, and return it with the discounts."""
    compute_log_prob = _build_objective(model, recall, held_out)
    best = model.discounts
    best_log_prob = compute_log_prob(best)
    for step in _SEARCH_STEPS:
        for level, count_class in np.ndindex(best.shape):
            limit = _MAX_DISCOUNTS[count_class]
            for change in (step * limit, -step * limit):
                discounts = best.copy()
                discounts[level, count_class] = np.clip(best[level, count_class] + change, _MIN_DISCOUNT, limit)
                log_prob = compute_log_prob(discounts)
                if log_prob > best_log_prob + _MIN_LOG_GAIN:
                    best = discounts
                    best_log_prob = log_prob
                    break
    return best_log_prob, best


def _build_objective(model: ModifiedKneserNey, recall: Recall, held_out: Sentences) -> Callable[[np.ndarray], float]:
    """Return Σ log P(u | two or more words) as a function of the discounts, with the counts looked up once."""
    sentences = [*held_out, (), *((word,) for word in model.vocabulary)]
    statistics = model.counts.collect_statistics(build_windows(sentences, model.vocabulary, model.order))
    starts = find_first_windows(sentences)

    def compute_log_prob(discounts: np.ndarray) -> float:
        log_probs = np.add.reduceat(np.log(model.counts.interpolate_levels(statistics, discounts)), starts)
        prob_multiword = recall.mix_prob_multiword(1 - np.exp(log_probs[len(held_out) :]).sum())
        log_prob = recall.mix_log_probs(log_probs[: len(held_out)], held_out).sum()
        return float(log_prob - len(held_out) * math.log(prob_multiword))

    return compute_log_prob
