"""The distribution of utterances under given σ, Φ and π, for use in any Pyro model."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, override

import numpy as np
import pyro
import torch
from pyro.distributions import TorchDistribution
from torch import Size, Tensor
from torch.distributions import constraints

from ubpcfg.errors import InputError
from ubpcfg.grammar.chart import compute_expected_counts
from ubpcfg.grammar.grammar import Generated, Grammar
from ubpcfg.model.space import Space
from ubpcfg.signs.forest import Forests


class TooLong(Exception):
    """A generated utterance passed the length limit, and was not to be drawn again."""


class Utterances(TorchDistribution):
    """The distribution of one utterance, which is a row of word indices, as from `Space.encode`.

    `log_prob` is the inside probability. It is not renormalised for the trees that never end or pass `max_words`.
    `sample` draws such an utterance again, or with `redraw=False` raises TooLong. The trees of the last sample and the
    number of redraws are then in `generated`.

    Parameters
    ----------
    space
        The problem, and the shapes of the parameters.
    log_sigma, log_phi, log_pi
        Log probabilities, with the shapes that `Space` describes. Any further leading axes are broadcast batch axes.
    max_words
        The length limit of a sampled utterance.
    redraw
        Whether an utterance past `max_words` is sampled again.
    """

    arg_constraints: dict[str, Any] = {}
    support = constraints.independent(constraints.integer_interval(-2, math.inf), 1)
    _parameter_shape = Size()  # the batch shape before `expand`

    def __init__(
        self,
        space: Space,
        log_sigma: Tensor,
        log_phi: Sequence[Tensor],
        log_pi: Tensor,
        max_words: int = 30,
        redraw: bool = True,
    ) -> None:
        space.check_parameters(log_sigma, log_phi, log_pi)
        self.space = space
        self.redraw = redraw
        self.generated = Generated([], 0)
        self.log_weights = space.compute_log_weights(log_sigma, log_phi)
        self.log_pi = log_pi.double()
        self._parameter_shape = torch.broadcast_shapes(self.log_weights.shape[:-2], self.log_pi.shape[:-2])
        super().__init__(self._parameter_shape, Size([max_words]), validate_args=False)

    @cached_property
    def grammar(self) -> Grammar:
        """The grammar of parameters without batch axes."""
        if self._parameter_shape:
            raise InputError(f"parameters of batch shape {tuple(self._parameter_shape)} make several grammars")
        return self.space.build_grammar_from_weights(self.log_weights, self.log_pi)

    @override
    def expand(self, batch_shape: Size, _instance: None = None) -> Utterances:
        expanded = copy.copy(self)
        TorchDistribution.__init__(expanded, Size(batch_shape), self.event_shape, validate_args=False)
        return expanded

    @override
    def log_prob(self, value: Tensor) -> Tensor:
        forests, forest_indices = self.space.get_forests(value)
        rows = []
        for log_weights, log_pi in self._list_parameters():
            if log_weights.isnan().any() or log_pi.isnan().any():  # as when a step of NUTS has diverged
                rows.append((log_weights.sum() + log_pi.sum()).expand(len(forests.cells) - 1))
            else:
                rows.append(_Inside.apply(log_weights, log_pi, self.space, forests))
        shape = torch.broadcast_shapes(self.batch_shape, value.shape[:-1])
        columns = torch.from_numpy(forest_indices).reshape(value.shape[:-1])
        # Pyro finds a site's parents by following tensor operations, which stops at NumPy. These empty sums lead on.
        zero = self.log_weights[..., :0].sum() + self.log_pi[..., :0].sum()
        return torch.stack(rows)[self._index_parameters(shape), columns] + zero

    @override
    def sample(self, sample_shape: Size | tuple[()] = ()) -> Tensor:
        shape = self.shape(sample_shape)
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        parameter_indices = self._index_parameters(shape[:-1]).flatten().numpy()
        batches = [
            self._generate_trees(grammar, int(np.count_nonzero(parameter_indices == index)), rng)
            for index, grammar in enumerate(self._build_grammars())
        ]
        tree_iterators = [iter(batch.trees) for batch in batches]
        trees = [next(tree_iterators[index]) for index in parameter_indices]
        self.generated = Generated(trees, sum(batch.redraws for batch in batches))
        return self.space.encode(self.generated.sentences, shape[-1]).reshape(shape)

    def _list_parameters(self) -> list[tuple[Tensor, Tensor]]:
        """Return log σ · Φ and log π for each element of the parameters' batch."""
        log_weights = self.log_weights.expand(*self._parameter_shape, -1, -1)
        log_pi = self.log_pi.expand(*self._parameter_shape, -1, -1)
        return [(log_weights[index], log_pi[index]) for index in np.ndindex(*self._parameter_shape)]

    def _index_parameters(self, shape: Size) -> Tensor:
        """Return for each element of a batch of `shape` its index in `_list_parameters`."""
        return torch.arange(self._parameter_shape.numel()).reshape(self._parameter_shape).expand(shape)

    def _build_grammars(self) -> Iterable[Grammar]:
        if not self._parameter_shape:
            return [self.grammar]
        return (self.space.build_grammar_from_weights(*parameters) for parameters in self._list_parameters())

    def _generate_trees(self, grammar: Grammar, tree_count: int, rng: np.random.Generator) -> Generated:
        max_words = self.event_shape[0]
        if self.redraw:
            return grammar.generate(tree_count, rng, max_words)
        trees = []
        for _ in range(tree_count):
            tree = grammar.try_generate_tree(rng, max_words)
            if tree is None:
                raise TooLong
            trees.append(tree)
        return Generated(trees, 0)


class _Inside(torch.autograd.Function):
    """log P by forest. Its derivative by the log of a probability is the expected count of the event."""

    @staticmethod
    @override
    def forward(context: Any, log_weights: Tensor, log_pi: Tensor, space: Space, forests: Forests) -> Tensor:
        context.space = space
        context.grammar = space.build_grammar_from_weights(log_weights, log_pi)
        context.forests = forests
        return torch.from_numpy(context.grammar.score_forests(forests))

    @staticmethod
    @torch.autograd.function.once_differentiable
    @override
    def backward(context: Any, weights: Tensor) -> tuple[Tensor, Tensor, None, None]:
        space = context.space
        _, pi_rows = space.automaton
        expected = compute_expected_counts(context.grammar.tables, context.forests, weights.numpy())
        pi_gradient = torch.zeros(space.contexts, space.categories, dtype=torch.double)
        pi_gradient.index_add_(0, torch.from_numpy(pi_rows), torch.from_numpy(expected.children[:, 1:]))
        return torch.from_numpy(expected.signs), pi_gradient, None, None


def grammar_at(model: Callable[..., Any], values: Mapping[str, Tensor], *arguments: Any) -> Grammar:
    """Return the grammar of a Pyro model's utterances at given values of its latent sites.

    Parameters
    ----------
    model
        A Pyro model with a site whose distribution is `Utterances`.
    values
        A value for every latent site before that one.
    *arguments
        The arguments of `model`.

    Returns
    -------
    Grammar
        Its support is all the candidate signs.
    """
    with torch.no_grad():
        trace = pyro.poutine.trace(pyro.condition(model, dict(values))).get_trace(*arguments)
    sites = pyro.poutine.util.prune_subsample_sites(trace)
    for name, site in sites.nodes.items():
        if isinstance(site.get("fn"), Utterances):
            return site["fn"].grammar
        if site["type"] == "sample" and not site["is_observed"]:
            raise InputError(f"there is no value for the site {name!r}")
    raise InputError("the model has no site whose distribution is Utterances")
