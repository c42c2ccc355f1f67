"""The kept draws of all chains, compressed and on disk, so that more draws do not take more memory.

Each per-word array of each draw is one chunk, byte-shuffled and deflated as NetCDF does it. Workers compress a chunk
once; after that it is only copied, into checkpoints and run files.
"""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ubpcfg.errors import InputError
from ubpcfg.model.draw import Draw
from ubpcfg.storage.chunk_file import ChunkFile, ChunkLocation

WORD_FIELDS = ("sign", "category", "opens")
"""The fields of a `Draw` that have an item for each word of the corpus."""
BASE_FIELD = "log_base"
"""The field with an item for each candidate sign, which is stored like those unless it is empty."""
BASE_DTYPE = np.float32  # a relative error in P0 of about 1e-6, for half of the size
SMALL_FIELDS = tuple(name for name in Draw._fields if name not in (*WORD_FIELDS, BASE_FIELD))
"""Its other fields: vectors of floats without NaN, whose lengths may differ between draws."""
DEFLATE_LEVEL = 1  # the fastest, since every recorded draw is compressed


class PackedDraw(NamedTuple):
    """The chunks of a draw's WORD_FIELDS and BASE_FIELD, and its SMALL_FIELDS as they are."""

    chunks: tuple[bytes, ...]
    small_arrays: tuple[np.ndarray, ...]


class StoredDraw(NamedTuple):
    """A `PackedDraw` whose chunks are in a file."""

    locations: Sequence[ChunkLocation]
    small_arrays: tuple[np.ndarray, ...]


def get_chunk_dtypes(draw: Draw) -> dict[str, np.dtype]:
    """Return the dtypes of the fields that are stored in chunks, in the order of the chunks."""
    names = (*WORD_FIELDS, BASE_FIELD) if len(draw.log_base) else WORD_FIELDS
    return {name: getattr(draw, name).dtype for name in names}


def pack_draw(draw: Draw) -> PackedDraw:
    """Compress a draw."""
    return PackedDraw(
        tuple(_compress_array(getattr(draw, name)) for name in get_chunk_dtypes(draw)),
        tuple(getattr(draw, name) for name in SMALL_FIELDS),
    )


def unpack_draw(packed: PackedDraw, dtypes: Mapping[str, np.dtype]) -> Draw:
    """Invert `pack_draw`, given the result of `get_chunk_dtypes`."""
    chunks = zip(dtypes, packed.chunks, strict=True)
    small_arrays = zip(SMALL_FIELDS, packed.small_arrays, strict=True)
    return Draw(
        **{name: _decompress_array(chunk, dtypes[name]) for name, chunk in chunks},
        **{name: values.copy() for name, values in small_arrays},
    )


def _compress_array(values: np.ndarray) -> bytes:
    byte_planes = values.view(np.uint8).reshape(len(values), -1).T
    return zlib.compress(byte_planes.tobytes(), DEFLATE_LEVEL)


def _decompress_array(chunk: bytes, dtype: np.dtype) -> np.ndarray:
    byte_planes = np.frombuffer(zlib.decompress(chunk), np.uint8).reshape(dtype.itemsize, -1)
    values = np.empty(byte_planes.shape[1], dtype)
    item_bytes = values.view(np.uint8).reshape(len(values), -1)
    for index, plane in enumerate(byte_planes):  # several times as fast as copying the transpose
        item_bytes[:, index] = plane
    return values


@dataclass(frozen=True, eq=False)
class DrawStore:
    """Draws by chain and index. Methods return new stores, which share the file."""

    file: ChunkFile
    dtypes: dict[str, np.dtype]  # as from `get_chunk_dtypes`
    word_count: int
    entries: Sequence[Sequence[StoredDraw]]

    @classmethod
    def create_empty(cls, template: Draw, chain_count: int, directory: Path | None = None) -> Self:
        """Create a store for draws like `template`, in a temporary file in `directory`."""
        dtypes = get_chunk_dtypes(template)
        return cls(ChunkFile.create_temporary(directory), dtypes, len(template.sign), [[] for _ in range(chain_count)])

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        return len(self.entries), len(self.entries[0])

    def read_draw(self, chain: int, index: int) -> Draw:
        try:
            return unpack_draw(self.read_packed_draw(chain, index), self.dtypes)
        except zlib.error:
            raise self._make_damage_error(chain, index) from None

    def read_field(self, field: str, chain: int, indices: Sequence[int]) -> np.ndarray:
        """Read one of WORD_FIELDS for some draws of a chain, by draw and word."""
        field_index = WORD_FIELDS.index(field)
        rows = np.empty((len(indices), self.word_count), self.dtypes[field])
        for row, index in zip(rows, indices, strict=True):
            chunk = self.file.read_chunk(self.entries[chain][index].locations[field_index])
            try:
                row[:] = _decompress_array(chunk, rows.dtype)
            except zlib.error:
                raise self._make_damage_error(chain, index) from None
        return rows

    def read_packed_draw(self, chain: int, index: int) -> PackedDraw:
        entry = self.entries[chain][index]
        return PackedDraw(tuple(map(self.file.read_chunk, entry.locations)), entry.small_arrays)

    def read_packed_chain(self, chain: int) -> Iterator[PackedDraw]:
        return (self.read_packed_draw(chain, index) for index in range(self.shape[1]))

    def append_draws(self, chains: Sequence[Iterable[PackedDraw]]) -> Self:
        """Append draws to each chain."""
        entries = [[*old, *map(self._append_draw, new)] for old, new in zip(self.entries, chains, strict=True)]
        return replace(self, entries=entries)

    def select_draws(self, indices: Iterable[int]) -> Self:
        """Keep only the draws at `indices` in each chain."""
        selected = list(indices)
        return replace(self, entries=[[entries[index] for index in selected] for entries in self.entries])

    def copy_to(self, directory: Path | None) -> DrawStore:
        """Copy the draws to a temporary file in `directory`, to which more can be appended."""
        chains = [self.read_packed_chain(chain) for chain in range(self.shape[0])]
        return _build_store(self.dtypes, self.word_count, chains, directory)

    def __reduce__(self) -> tuple[Any, ...]:
        """An open file cannot be pickled, so the chunks are."""
        chains = [list(self.read_packed_chain(chain)) for chain in range(self.shape[0])]
        return _build_store, (self.dtypes, self.word_count, chains)

    def _append_draw(self, draw: PackedDraw) -> StoredDraw:
        return StoredDraw([self.file.append_chunk(chunk) for chunk in draw.chunks], draw.small_arrays)

    def _make_damage_error(self, chain: int, index: int) -> InputError:
        return InputError(f"{self.file.name}: the file is damaged at draw {index} of chain {chain}")


def _build_store(
    dtypes: dict[str, np.dtype], word_count: int, chains: Sequence[Iterable[PackedDraw]], directory: Path | None = None
) -> DrawStore:
    return DrawStore(ChunkFile.create_temporary(directory), dtypes, word_count, [[] for _ in chains]).append_draws(
        chains
    )
