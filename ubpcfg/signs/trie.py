"""A prefix tree of signs. A sign is a sequence of symbols: word indices from 0, and SLOT."""

from typing import NamedTuple

import numpy as np

from ubpcfg._numba import inline, jit
from ubpcfg._numba.records import define_record
from ubpcfg.signs.ragged import Ragged

SLOT = -1
UNKNOWN = -2  # a word that is in no sign
ROOT_NODE = 0  # the node of the empty prefix
ABSENT = -1

_NODE = define_record(parent="i4", symbol="i4", sign="i4")
_EMPTY_BUCKET = ROOT_NODE  # the root is no node's child


class Trie(NamedTuple):
    nodes: np.ndarray  # parent, symbol, and the sign that ends here or ABSENT
    buckets: np.ndarray  # a hash table from (parent, symbol) to node, with linear probing
    node_count: np.ndarray  # one element


def allocate_trie(capacity: int) -> Trie:
    """Return a trie that has only its root, with memory for `capacity` nodes."""
    bucket_count = 1 << (2 * capacity).bit_length()  # a power of two that keeps the load factor under a half
    return Trie(np.full(capacity, ABSENT, _NODE), np.zeros(bucket_count, np.int32), np.ones(1, np.int64))


def double_capacity(trie: Trie) -> Trie:
    """Return a copy of the trie with the same node indices and twice the capacity."""
    larger = allocate_trie(2 * len(trie.nodes))
    _copy_nodes(trie, larger)
    return larger


def build_trie(signs: Ragged) -> Trie:
    trie = allocate_trie(len(signs.values) + 1)
    _insert_signs(trie, signs)
    return trie


@inline
def hash_integer(value: int) -> int:
    """Return the upper 63 bits of the SplitMix64 finalizer."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inline
def _find_bucket(trie: Trie, parent: int, symbol: int) -> int:
    """Return the bucket that holds the child of `parent` for `symbol`, or the empty bucket where it belongs."""
    mask = len(trie.buckets) - 1
    bucket = hash_integer((np.int64(parent) << 32) + symbol) & mask  # type: ignore[arg-type]
    while trie.buckets[bucket] != _EMPTY_BUCKET:
        node = trie.nodes[trie.buckets[bucket]]
        if node.parent == parent and node.symbol == symbol:
            break
        bucket = (bucket + 1) & mask
    return bucket


@inline
def find_child(trie: Trie, parent: int, symbol: int) -> int:
    """Return the child of `parent` for `symbol`, or ABSENT."""
    node = trie.buckets[_find_bucket(trie, parent, symbol)]
    return ABSENT if node == _EMPTY_BUCKET else node


@inline
def insert_child(trie: Trie, parent: int, symbol: int) -> int:
    """Return the child of `parent` for `symbol`, adding it if it is absent. The caller checks the capacity."""
    bucket = _find_bucket(trie, parent, symbol)
    if trie.buckets[bucket] == _EMPTY_BUCKET:
        trie.buckets[bucket] = trie.node_count[0]
        node = trie.nodes[trie.node_count[0]]
        node.parent = parent
        node.symbol = symbol
        trie.node_count[0] += 1
    return trie.buckets[bucket]


@inline
def insert_prefix(trie: Trie, symbols: np.ndarray) -> int:
    """Return the node of `symbols`, adding nodes as needed. The caller checks the capacity."""
    node = ROOT_NODE
    for symbol in symbols:
        node = insert_child(trie, node, symbol)
    return node


@inline
def write_prefix(trie: Trie, node: int, symbols: np.ndarray) -> int:
    """Write the prefix that ends at `node` into `symbols`, and return its length."""
    length = 0
    ancestor = node
    while ancestor != ROOT_NODE:
        length += 1
        ancestor = trie.nodes[ancestor].parent
    for position in range(length - 1, -1, -1):
        symbols[position] = trie.nodes[node].symbol
        node = trie.nodes[node].parent
    return length


@jit(_nrt=False)
def _copy_nodes(source: Trie, destination: Trie) -> None:
    for node_index in range(1, source.node_count[0]):
        node = source.nodes[node_index]
        destination.nodes[insert_child(destination, node.parent, node.symbol)].sign = node.sign


@jit(_nrt=False)
def _insert_signs(trie: Trie, signs: Ragged) -> None:
    for sign in range(len(signs.starts) - 1):
        node = insert_prefix(trie, signs.values[signs.starts[sign] : signs.starts[sign + 1]])
        trie.nodes[node].sign = sign
