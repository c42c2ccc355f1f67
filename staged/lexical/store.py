"""Cross-situational analysis, the first half of the Lexical Analysis Unit.

The paper compares each new pair with every stored pair. Each side keeps its feature tuples whose value the other side
has, and these are entered with each longest common string, to be compared in their turn. The store is thus the
smallest set of pairs that is closed under comparison, whatever the order in which comparisons are made.

Here a pair is compared with all others at once. Stored pairs are numbered, and a set of them, "partners", is an
integer bitset. For a new pair we find the partners that yield each string and the partners that yield
each set of tuples. A string and a set of tuples are entered together when some partner yields both.
"""

from collections import defaultdict
from collections.abc import Iterator

from staged.core.pairs import Event, FeatureTuple, Pair
from staged.core.strings import index_substrings
from staged.errors import InputError

MAX_STORED = 250_000
MAX_BYTES = 2 * 10**9
"""The memory limit for the `Partners` bitsets that are live at one time."""
_HINT = "use fewer pairs, shorter descriptions or fewer feature tuples"

Partners = int
"""A bitset over stored pairs."""
Tuples = int
"""A bitset over feature tuples."""
Batch = dict[str, set[Tuples]]
Partition = list[tuple[Tuples, Tuples, Partners]]
"""The stored pairs grouped by the result of a comparison: (own tuples, the partner's tuples, partners)."""


class Store:
    """All given and derived <{feature tuple}, string> pairs."""

    def __init__(self) -> None:
        self._stored: Batch = {}
        self._size = 0
        self._bitset_count = 0  # live `Partners` bitsets
        self._tuples: list[FeatureTuple] = []
        self._bits: dict[str, dict[int, Tuples]] = defaultdict(dict)  # value → identifier → bit
        self._events: dict[Tuples, Event] = {}
        self._with_string: dict[str, Partners] = defaultdict(int)
        self._with_tuple: dict[FeatureTuple, Partners] = defaultdict(int)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Pair]:
        return (Pair(self._events[tuples], string) for string in self._stored for tuples in self._stored[string])

    def has_string(self, string: str) -> bool:
        """Whether any pair has exactly this string."""
        return string in self._stored

    def get_events(self, string: str) -> list[Event]:
        """The sets of feature tuples that are stored with a string."""
        return [self._events[tuples] for tuples in self._stored[string]]

    def add_pair(self, pair: Pair) -> None:
        """Store a pair and all that follows from it."""
        tuples = sum(map(self._intern_tuple, sorted(pair.event)))
        batch = {} if tuples in self._stored.get(pair.description, ()) else {pair.description: {tuples}}
        while batch:
            self._index_batch(batch)
            batch = self._compare_batch(batch)

    def _intern_tuple(self, feature_tuple: FeatureTuple) -> Tuples:
        value, identifier = feature_tuple
        if identifier not in self._bits[value]:
            self._bits[value][identifier] = 1 << len(self._tuples)
            self._tuples.append(feature_tuple)
        return self._bits[value][identifier]

    def _decode_event(self, tuples: Tuples) -> Event:
        if tuples and tuples not in self._events:
            last_index = tuples.bit_length() - 1
            self._events[tuples] = self._decode_event(tuples ^ 1 << last_index) | {self._tuples[last_index]}
        return self._events[tuples] if tuples else frozenset()

    def _index_batch(self, batch: Batch) -> None:
        """Number and index the pairs of `batch`. Bits accumulate in small integers, which are shifted once."""
        by_string: dict[str, Partners] = defaultdict(int)
        by_tuples: dict[Tuples, Partners] = defaultdict(int)
        by_tuple: dict[FeatureTuple, Partners] = defaultdict(int)
        bit = 1
        for string, tuple_sets in batch.items():
            self._stored.setdefault(string, set()).update(tuple_sets)
            first_bit = bit
            for tuples in tuple_sets:
                by_tuples[tuples] |= bit
                bit <<= 1
            bits = bit - first_bit
            for substring in index_substrings(string):
                by_string[substring] |= bits
        for tuples, bits in by_tuples.items():
            for feature_tuple in self._decode_event(tuples):
                by_tuple[feature_tuple] |= bits
        for substring, bits in by_string.items():
            self._with_string[substring] |= bits << self._size
        for feature_tuple, bits in by_tuple.items():
            self._with_tuple[feature_tuple] |= bits << self._size
        self._size += bit.bit_length() - 1

    def _compare_batch(self, batch: Batch) -> Batch:
        """Compare `batch` with the whole store, and return the derived pairs that are not yet stored."""
        derived: Batch = defaultdict(set)
        stored = self._stored
        derived_count = 0
        self._bitset_count = len(self._with_string)
        partitions: dict[Tuples, Partition] = {0: [(0, 0, (1 << self._size) - 1)]}
        for tuples, common_strings in self._group_common_strings(batch).items():
            common_tuples = _merge_sides(self._partition_partners(tuples, partitions))
            candidates = set(common_tuples)
            for string, partners in common_strings.items():
                for candidate in candidates - stored[string] if string in stored else candidates:
                    if common_tuples[candidate] & partners and candidate not in derived[string]:
                        derived[string].add(candidate)
                        derived_count += 1
            if self._size + derived_count > MAX_STORED:
                raise InputError(f"the store would pass its limit of {MAX_STORED:,} derived pairs; {_HINT}")
        return derived

    def _group_common_strings(self, batch: Batch) -> dict[Tuples, dict[str, Partners]]:
        """New pairs with the same tuples can be compared as one, with their strings' partners united."""
        grouped: dict[Tuples, dict[str, Partners]] = {}
        for string, tuple_sets in batch.items():
            common = self._find_common_strings(string)
            self._reserve_bitsets(len(common) * len(tuple_sets))
            for tuples in tuple_sets:
                if merged := grouped.get(tuples):
                    for substring, partners in common.items():
                        merged[substring] = merged[substring] | partners if substring in merged else partners
                else:
                    grouped[tuples] = common.copy()
        return grouped

    def _find_common_strings(self, string: str) -> dict[str, Partners]:
        """Map each substring to the partners that contain it and no extension of it: there it is a longest match."""
        common = {}
        with_string = self._with_string
        for substring, extensions in index_substrings(string).items():
            partners = with_string[substring]
            covered = 0
            for extension in extensions:
                covered = covered | with_string[extension] if covered else with_string[extension]
            if partners != covered:
                common[substring] = partners ^ covered
        return common

    def _partition_partners(self, tuples: Tuples, partitions: dict[Tuples, Partition]) -> Partition:
        """Refine the partition for all values but one by the tuples that each partner has of the remaining value."""
        if tuples not in partitions:
            value, _ = self._tuples[tuples.bit_length() - 1]
            own_bits = tuples & sum(self._bits[value].values())
            groups = self._partition_partners(tuples ^ own_bits, partitions)
            for identifier, partner_bit in self._bits[value].items():
                partners_with_tuple = self._with_tuple[value, identifier]
                refined = []
                for group in groups:
                    own_tuples, partner_tuples, partners = group
                    if matching := partners & partners_with_tuple:
                        refined.append((own_tuples | own_bits, partner_tuples | partner_bit, matching))
                        if matching != partners:
                            refined.append((own_tuples, partner_tuples, partners ^ matching))
                    else:
                        refined.append(group)
                groups = refined
            self._reserve_bitsets(len(groups))
            partitions[tuples] = groups
        return partitions[tuples]

    def _reserve_bitsets(self, count: int) -> None:
        """Account for `count` more bitsets. Derived pairs can multiply within one epoch, so this is checked often."""
        self._bitset_count += count
        if self._bitset_count * self._size > 8 * MAX_BYTES:
            raise InputError(f"the store would pass its limit of {MAX_BYTES / 10**9:g} GB; {_HINT}")


def _merge_sides(partition: Partition) -> dict[Tuples, Partners]:
    """Map each set of tuples that a comparison yields, on either side, to the partners that yield it."""
    common = {partner_tuples: partners for _, partner_tuples, partners in partition}
    for own_tuples, partner_tuples, partners in partition:
        if own_tuples != partner_tuples:
            common[own_tuples] = common[own_tuples] | partners if own_tuples in common else partners
    common.pop(0, None)
    return common
