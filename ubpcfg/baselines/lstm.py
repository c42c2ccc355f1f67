"""An LSTM language model of the distinct training utterances, with recall of whole utterances. It imports PyTorch."""

import copy
import math
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ubpcfg.baselines.ngram_counts import BOUNDARY
from ubpcfg.baselines.recall import ModelWithRecall, Recall
from ubpcfg.baselines.sentences import Sentences, build_vocabulary, check_sentences, split_validation_set

# These were chosen on the last tenth of the training data of three samples.
HIDDEN_SIZE = 128
_DROPOUT = 0.4  # of the LSTM's inputs and outputs
_INITIAL_SCALE = 0.1  # the standard deviation of the embeddings
_LEARNING_RATE = 0.02
_WEIGHT_DECAY_PER_EPOCH = 22.0  # AdamW's weight_decay times the batches in an epoch
_AVERAGED_EPOCHS = 2  # the time constant of the exponential moving average of the weights
_MAX_BATCH_SIZE = 64
_MIN_BATCH_COUNT = 20  # in an epoch, so that a small corpus gets smaller batches
_POOLED_BATCHES = 4  # so many are sorted by length together, which saves padding

_MAX_EPOCHS = 40
_MAX_EPOCHS_WITHOUT_GAIN = 3
_DEFAULT_EPOCHS = 10  # without a validation set
_SCORING_BATCH_SIZE = 2048  # utterances; each needs a row of logits
_PADDING = -1


class _Network(nn.Module):
    """One LSTM layer between tied input and output embeddings."""

    def __init__(self, symbol_counts: torch.Tensor) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(_INITIAL_SCALE * torch.randn(len(symbol_counts), HIDDEN_SIZE))
        self.lstm = nn.LSTM(HIDDEN_SIZE, HIDDEN_SIZE, batch_first=True)
        self.bias = nn.Parameter((symbol_counts / symbol_counts.sum()).log())

    def compute_logits(self, outputs: torch.Tensor) -> torch.Tensor:
        return functional.linear(outputs, self.embeddings, self.bias)

    def compute_training_loss(self, symbols: torch.Tensor) -> torch.Tensor:
        """Return −Σ log P(u) with dropout, for rows from `_encode_sentences`."""
        targets = symbols[:, 1:]
        is_target = targets != _PADDING
        inputs = functional.embedding(symbols[:, :-1].clamp(min=BOUNDARY), self.embeddings)
        outputs, _ = self.lstm(functional.dropout(inputs, _DROPOUT))
        logits = self.compute_logits(functional.dropout(outputs[is_target], _DROPOUT))
        return functional.cross_entropy(logits, targets[is_target], reduction="sum")

    @torch.no_grad()
    def compute_log_probs(self, symbols: torch.Tensor) -> np.ndarray:
        """Return log P(u) for rows from `_encode_sentences`. A prefix that several rows share is computed once."""
        symbol_count = len(self.bias)
        log_probs = torch.zeros(len(symbols), dtype=torch.float64)
        prefixes = torch.zeros(len(symbols), dtype=torch.int64)
        state = (torch.zeros(1, 1, HIDDEN_SIZE),) * 2
        for position in range(symbols.shape[1] - 1):
            rows = torch.where(symbols[:, position + 1] != _PADDING)[0]
            keys, prefixes[rows] = torch.unique(
                prefixes[rows] * symbol_count + symbols[rows, position], return_inverse=True
            )
            parents = keys // symbol_count
            inputs = self.embeddings[keys % symbol_count, None]
            outputs, state = self.lstm(inputs, (state[0][:, parents], state[1][:, parents]))
            log_conditionals = self.compute_logits(outputs[:, 0]).log_softmax(1)
            log_probs[rows] += log_conditionals[prefixes[rows], symbols[rows, position + 1]]
        return log_probs.numpy()


class LSTM:
    """A distribution over all strings of the training words, the empty one included, after `epochs` of training."""

    def __init__(self, network: _Network, vocabulary: dict[str, int], epochs: int) -> None:
        self._network = network
        self.vocabulary = vocabulary
        self.epochs = epochs

    def log_prob(self, sentences: Sentences) -> np.ndarray:
        """Return log P(u) by utterance; −inf if u has an unknown word."""
        check_sentences(sentences)
        known = [index for index, words in enumerate(sentences) if all(word in self.vocabulary for word in words)]
        log_probs = np.full(len(sentences), -np.inf)
        for start in range(0, len(known), _SCORING_BATCH_SIZE):
            batch = known[start : start + _SCORING_BATCH_SIZE]
            symbols = _encode_sentences([sentences[index] for index in batch], self.vocabulary)
            log_probs[batch] = self._network.compute_log_probs(symbols)
        return log_probs

    @cached_property
    def prob_multiword(self) -> float:
        """The probability that an utterance has two or more words."""
        prob_empty = math.exp(self._network.compute_log_probs(_encode_sentences([()], self.vocabulary))[0])
        return 1 - prob_empty - float(np.exp(self.log_prob([(word,) for word in self.vocabulary])).sum())


def choose_lstm(train: Sentences, seed: int = 0) -> ModelWithRecall[LSTM]:
    """Choose the number of epochs that best predicts the last tenth of ``train`` from the rest, and fit all of it.

    Parameters
    ----------
    train : sequence of tuple of str
        The training utterances, repeats included.
    seed : int
        The random seed. PyTorch's global generator is left as it was.

    Returns
    -------
    ModelWithRecall
        Its `model` is fitted to the distinct utterances.
    """
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        epochs = _choose_epochs(train)
        return next(islice(_train_by_epoch(train), epochs - 1, None))


def _choose_epochs(train: Sentences) -> int:
    fitting_part, held_out = split_validation_set(train)
    if not held_out:
        return _DEFAULT_EPOCHS
    log_probs = []
    for model in _train_by_epoch(fitting_part):
        log_probs.append(model.log_prob(held_out, given_two_or_more=True).sum())
        if len(log_probs) - 1 - np.argmax(log_probs) >= _MAX_EPOCHS_WITHOUT_GAIN:
            break
    return int(np.argmax(log_probs)) + 1


def _train_by_epoch(train: Sentences) -> Iterator[ModelWithRecall[LSTM]]:
    """Yield the model with the averaged weights after each epoch. The next epoch overwrites those weights."""
    vocabulary = build_vocabulary(train)
    recall = Recall(train)
    symbols = _encode_sentences(list(recall.probs), vocabulary)
    targets = symbols[:, 1:]
    network = _Network(torch.bincount(targets[targets != _PADDING]))
    averaged = copy.deepcopy(network)
    batch_size = min(_MAX_BATCH_SIZE, math.ceil(len(symbols) / _MIN_BATCH_COUNT))
    batch_count = max(math.ceil(len(symbols) / batch_size), _MIN_BATCH_COUNT)
    groups = [
        {"params": [network.embeddings, *network.lstm.parameters()]},
        {"params": [network.bias], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(
        groups, _LEARNING_RATE, weight_decay=_WEIGHT_DECAY_PER_EPOCH / batch_count, fused=True
    )
    for epoch in range(1, _MAX_EPOCHS + 1):
        for batch in _sample_batches(symbols, batch_size):
            optimizer.zero_grad()
            (network.compute_training_loss(batch) / batch_size).backward()
            optimizer.step()
            for average, parameter in zip(averaged.parameters(), network.parameters(), strict=True):
                average.data.lerp_(parameter.data, 1 / (_AVERAGED_EPOCHS * batch_count))
        yield ModelWithRecall(LSTM(averaged, vocabulary, epoch), recall)


def _sample_batches(symbols: torch.Tensor, batch_size: int) -> Iterator[torch.Tensor]:
    """Yield every row once, in batches of similar lengths and in random order."""
    lengths = (symbols != _PADDING).sum(1)
    pools = torch.randperm(len(symbols)).split(_POOLED_BATCHES * batch_size)
    batches = [rows for pool in pools for rows in pool[lengths[pool].argsort(stable=True)].split(batch_size)]
    for index in torch.randperm(len(batches)):
        yield symbols[batches[index], : lengths[batches[index]].max()]


def _encode_sentences(sentences: Sentences, vocabulary: dict[str, int]) -> torch.Tensor:
    """Return a row for each sentence: a boundary, its words' symbols, a boundary, and padding."""
    lengths = np.array([len(sentence) + 2 for sentence in sentences])
    symbols = np.full((len(sentences), lengths.max()), _PADDING)
    symbols[np.arange(lengths.max()) < lengths[:, None]] = [
        symbol
        for sentence in sentences
        for symbol in (BOUNDARY, *(vocabulary[word] + 1 for word in sentence), BOUNDARY)
    ]
    return torch.from_numpy(symbols)
