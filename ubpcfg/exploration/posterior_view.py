"""What exploration needs of a run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import numpy as np

    from ubpcfg.corpus import Corpus
    from ubpcfg.grammar import Grammar
    from ubpcfg.model.draw import Draw
    from ubpcfg.model.problem import Problem
    from ubpcfg.storage.draw_store import DrawStore
    from ubpcfg.storage.verdict import Verdict

_BLOCK_WORDS = 500_000  # keeps a block's temporary arrays at tens of megabytes


class PosteriorView(Protocol):
    """`ubpcfg.Run` implements this."""

    @property
    def problem(self) -> Problem: ...
    @property
    def train(self) -> Corpus: ...
    @property
    def test(self) -> Corpus | None: ...
    @property
    def store(self) -> DrawStore: ...
    @property
    def verdict(self) -> Verdict: ...
    @property
    def has_intervals(self) -> bool: ...
    @property
    def quantities(self) -> dict[str, Any]: ...
    def positions(self, n: int | None = None) -> list[tuple[int, int]]: ...
    def draw(self, chain: int = 0, draw: int = -1) -> Draw: ...
    def draws(self, n: int | None = None) -> Iterator[Draw]: ...
    def grammar(self, chain: int = 0, draw: int = -1, support: str = "signs") -> Grammar: ...


def count_draws(run: PosteriorView) -> int:
    """The number of draws in all chains."""
    chain_count, draws_per_chain = run.store.shape
    return chain_count * draws_per_chain


def iterate_blocks(run: PosteriorView, field: str = "sign") -> Iterator[np.ndarray]:
    """One per-word array of all draws, by draw and word, in blocks that are small whatever the corpus."""
    chain_count, draws_per_chain = run.store.shape
    block_size = max(1, _BLOCK_WORDS // run.store.word_count)
    for chain in range(chain_count):
        for start in range(0, draws_per_chain, block_size):
            stop = min(start + block_size, draws_per_chain)
            yield run.store.read_field(field, chain, range(start, stop))
