"""The run file: one NetCDF file, laid out in docs/formats.md. Any change to the layout needs a migration.

It is written with h5netcdf and not with xarray, whose writer takes seconds to import.

What only resuming and validation need:

- Root attributes: `sign_prior` (JSON: its `name`, its `site_shapes`, and a `fingerprint` of its values; no code),
  `hyperpriors` (JSON: the family and parameters, by site), `read_options` (JSON: the speaker, ages and filters of the
  training data), `replaces` (in a checkpoint: SHA-256 of the existing output that the fit may replace), and `checksum`
  (SHA-256 of all variables that are read back, but the chunked ones of `ubpcfg/draws`, which have their own).
- `ubpcfg/state`: the six fields of a draw, by chain, after `sweeps` sweeps. That is an attribute of the group, as is
  `next_check`, the length at which an open-ended run is diagnosed next. With a sign prior's sites, `position`,
  `precision` and `step_size` are their unconstrained values, and NUTS's mass matrix and step size. `chains` is each
  chain's PCG64 state and acceptance counts, as JSON. If a run of fixed length ends within a segment, the state is that
  at the segment's start, and an extension makes the segment again.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import IO, Any

import h5netcdf
import h5py
import numpy as np

from ubpcfg.corpus import Corpus
from ubpcfg.corpus.exclusion import shorten_pattern
from ubpcfg.errors import InputError
from ubpcfg.model.draw import Draw
from ubpcfg.model.priors import Hyperprior, SignPrior
from ubpcfg.model.problem import Problem
from ubpcfg.model.quantities import list_element_names
from ubpcfg.model.settings import Settings
from ubpcfg.signs.inventory import Inventory
from ubpcfg.signs.ragged import Ragged
from ubpcfg.storage.arviz_groups import (
    HELD_OUT,
    POSTERIOR,
    SAMPLE_STATS,
    Groups,
    Variable,
    build_draw_groups,
    build_posterior_attributes,
)
from ubpcfg.storage.atomic_writes import write_atomically
from ubpcfg.storage.chunk_file import ChunkFile, ChunkLocation, detach_readers
from ubpcfg.storage.deferred_errors import DeferredErrorFile, write_with_deferred_errors
from ubpcfg.storage.draw_store import BASE_FIELD, DEFLATE_LEVEL, SMALL_FIELDS, WORD_FIELDS, DrawStore, StoredDraw
from ubpcfg.storage.migrations import FORMAT_VERSION, Arrays, Header, migrate_contents
from ubpcfg.storage.run_data import ChainState, RunData, SiteState
from ubpcfg.storage.schedule import SamplingSchedule
from ubpcfg.storage.verdict import Verdict

FORMAT_NAME = "ubpcfg run"

# ArviZ opens every group at the top level, so those that are not for it lie one level down.
_DATA = "/ubpcfg/data"
_STATE = "/ubpcfg/state"
_DRAWS = "/ubpcfg/draws"
_CHECKED_GROUPS = (POSTERIOR, SAMPLE_STATS, HELD_OUT, _DATA, _STATE, _DRAWS)  # those that are read back
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def write_run_file(run: RunData, path: Path, overwrite: bool, predictive_groups: Groups | None = None) -> None:
    """Write a run or a checkpoint atomically.

    Parameters
    ----------
    run
        What to write.
    path
        The file. Runs that this process has loaded from it keep their draws.
    overwrite
        Whether to replace an existing file.
    predictive_groups
        Further groups for ArviZ, which `read_run_file` ignores.
    """
    groups = {
        **build_draw_groups(run),
        _DATA: _build_data_variables(run),
        _STATE: _build_state_variables(run),
        _DRAWS: _build_draw_variables(run),
    }
    arrays = {f"{group}/{name}": values for group in groups for name, (_, values) in groups[group].items()}

    def write_contents(file: DeferredErrorFile) -> None:
        with h5netcdf.File(file, "w") as root:
            root.attrs.update(_build_header(run, _compute_checksum(arrays)))
            for name, variables in (groups | (predictive_groups or {})).items():
                _write_variables(root.create_group(name), variables)
            root[POSTERIOR].attrs.update(build_posterior_attributes(run))
            root[_STATE].attrs.update(sweeps=run.completed_sweeps, next_check=run.next_check)
            _declare_trees(root[_DRAWS], run.store, len(run.problem.inventory))
        _write_trees(file, run.store)

    with write_atomically(path, overwrite) as temporary_path:
        write_with_deferred_errors(temporary_path, write_contents)
        detach_readers(path)


def read_run_file(path: Path) -> RunData:
    """Read a run or a checkpoint of any format so far.

    Parameters
    ----------
    path
        The file, which stays open.

    Returns
    -------
    RunData
        The contents. The trees are read from the file on demand.
    """
    try:
        file = path.open("rb", buffering=0)
    except OSError as error:
        raise InputError(f"{path}: cannot read the run: {error.strerror}") from None
    try:
        return _read_contents(file, str(path))
    except InputError as error:
        file.close()
        raise InputError(f"{path}: {error}") from None
    except (OSError, RuntimeError, LookupError, ValueError, TypeError, OverflowError) as error:
        file.close()
        raise InputError(f"{path}: the file is truncated or damaged; copy it again, or fit again") from error


def _build_header(run: RunData, checksum: str) -> Header:
    """Text has a fixed length, so that HDF5's checksums cover it. Damage to any other text can hang HDF5's reader."""
    header = {
        "format": FORMAT_NAME,
        "format_version": FORMAT_VERSION,
        "package_version": run.version,
        "settings": run.problem.settings.model_dump_json(),
        "plan": run.plan.model_dump_json(),
        "seed": run.plan.seed,
        "digest": run.train.digest,
        "checksum": checksum,
        "verdict": json.dumps(run.verdict and asdict(run.verdict)),
    }
    if prior := run.problem.sign_prior:
        header["sign_prior"] = json.dumps({key: getattr(prior, key) for key in ("name", "site_shapes", "fingerprint")})
    if run.problem.custom_hyperpriors:
        header["hyperpriors"] = json.dumps(run.problem.custom_hyperpriors)
    if run.read_options:
        header["read_options"] = json.dumps(_shorten_exclusions(run.read_options))
    if run.replaces:
        header["replaces"] = run.replaces
    return {name: np.bytes_(value) if isinstance(value, str) else value for name, value in header.items()}


def _shorten_exclusions(read_options: dict[str, Any]) -> dict[str, Any]:
    """An absolute path in `exclude` would disclose the user's directories."""
    if not (patterns := read_options.get("exclude")):
        return read_options
    return read_options | {"exclude": list(map(shorten_pattern, [patterns] if isinstance(patterns, str) else patterns))}


def _compute_checksum(arrays: Arrays) -> str:
    """Needed because HDF5 silently gives fill values for a chunk that has dropped out of a damaged index."""
    return hashlib.sha256(b"".join(arrays[path].tobytes() for path in sorted(arrays))).hexdigest()


def _build_data_variables(run: RunData) -> dict[str, Variable]:
    inventory = run.problem.inventory
    variables = {
        "symbols": Variable(("symbol",), inventory.signs.values),
        "sign_starts": Variable(("sign_boundary",), inventory.signs.starts),
        "log_base": Variable(("candidate",), run.problem.log_base),
        "train": _encode_text("train", run.train.to_json()),
        "words": _encode_text("words", json.dumps(inventory.words)),
    }
    if run.test is not None:
        variables["test"] = _encode_text("test", run.test.to_json())
    return variables


def _build_state_variables(run: RunData) -> dict[str, Variable]:
    chains = [{"rng": state.rng, "acceptance": state.acceptance} for state in run.states]
    variables = {"chains": _encode_text("chains", json.dumps(chains))}
    if site_states := [state.sites for state in run.states if state.sites]:
        for name, values in zip(SiteState._fields, zip(*site_states, strict=True), strict=True):
            stacked = np.stack(values)
            variables[name] = Variable(("chain", "latent_row", "latent_column")[: stacked.ndim], stacked)
    for name in (*WORD_FIELDS, *SMALL_FIELDS):
        rows = [getattr(state.draw, name) for state in run.states]
        if name in WORD_FIELDS:
            variables[name] = Variable(("chain", "word"), np.stack(rows))
        else:
            variables[name] = Variable(("chain", f"{name}_index"), _pad_rows(rows))
    return variables


def _build_draw_variables(run: RunData) -> dict[str, Variable]:
    variables = {
        "sweep": Variable(("draw",), run.draw_sweeps),
        "acceptance": _encode_text("acceptance", json.dumps(run.acceptance)),
    }
    for index, name in enumerate(SMALL_FIELDS):
        rows = _pad_rows([entry.small_arrays[index] for entries in run.store.entries for entry in entries])
        variables[name] = Variable(("chain", "draw", f"{name}_index"), rows.reshape(*run.store.shape, rows.shape[1]))
    return variables


def _write_variables(group: h5netcdf.Group, variables: dict[str, Variable]) -> None:
    sizes = {
        dimension: size
        for dimensions, values in variables.values()
        for dimension, size in zip(dimensions, values.shape, strict=True)
    }
    group.dimensions = sizes
    for name, (dimensions, values) in variables.items():
        is_boolean = values.dtype == bool  # NetCDF has no such type; xarray decodes bytes with this attribute
        data = values.astype(np.int8) if is_boolean else values
        variable = group.create_variable(name, dimensions, data=data, compression="gzip")
        if is_boolean:
            variable.attrs["dtype"] = np.bytes_("bool")


def _declare_trees(group: h5netcdf.Group, store: DrawStore, sign_count: int) -> None:
    compression = {"compression": "gzip", "compression_opts": DEFLATE_LEVEL, "shuffle": True}
    for name, dtype in store.dtypes.items():
        dimension, size = ("candidate", sign_count) if name == BASE_FIELD else ("word", store.word_count)
        if dimension not in group.dimensions:
            group.dimensions[dimension] = size
        group.create_variable(name, ("chain", "draw", dimension), dtype, chunks=(1, 1, size), **compression)


def _write_trees(file: DeferredErrorFile, store: DrawStore) -> None:
    """Copy the compressed chunks as they are."""
    with h5py.File(file, "r+") as root:
        variables = [root[_DRAWS][name] for name in store.dtypes]
        for chain, index in np.ndindex(store.shape):
            if file.error:
                return
            for variable, chunk in zip(variables, store.read_packed_draw(chain, index).chunks, strict=True):
                variable.id.write_direct_chunk((chain, index, 0), chunk)


def _read_contents(file: IO[bytes], name: str) -> RunData:
    if file.read(len(_HDF5_SIGNATURE)) != _HDF5_SIGNATURE:
        raise InputError("this is not a run file; `ubpcfg fit` writes them")
    with h5py.File(file, "r") as root:
        header = _read_header(root)
        arrays = _read_arrays(root)
        if _compute_checksum(arrays) != header["checksum"]:
            raise InputError("the file is damaged or has been edited: its contents do not match their checksum")
        migrate_contents(header, arrays)
        train = Corpus.from_json(_decode_text(arrays[f"{_DATA}/train"]))
        problem = _read_problem(arrays, header, train)
        store = _read_store(root[_DRAWS], arrays, ChunkFile(file, name), has_sites=bool(problem.site_shapes))
    test_bytes = arrays.get(f"{_DATA}/test")
    verdict = json.loads(header["verdict"])
    return RunData(
        problem=problem,
        train=train,
        test=None if test_bytes is None else Corpus.from_json(_decode_text(test_bytes)),
        plan=SamplingSchedule.model_validate_json(header["plan"]),
        version=header["package_version"],
        draw_sweeps=arrays[f"{_DRAWS}/sweep"],
        quantities=_select_draws(arrays, POSTERIOR),
        store=store,
        acceptance=json.loads(_decode_text(arrays[f"{_DRAWS}/acceptance"])),
        verdict=verdict and Verdict(**verdict | {"failed": tuple(verdict["failed"])}),
        states=_read_states(arrays),
        completed_sweeps=header["sweeps"],
        next_check=header["next_check"],
        read_options=json.loads(header.get("read_options", "{}")),
        replaces=header.get("replaces", ""),
        nuts_statistics={name: values for name, values in _select_draws(arrays, SAMPLE_STATS).items() if name != "lp"},
        test_log_prob=arrays.get(f"{HELD_OUT}/log_prob"),
    )


def _read_header(root: h5py.File) -> Header:
    header: Header = {key: value.decode() if isinstance(value, bytes) else value for key, value in root.attrs.items()}
    if str(header.get("format")) != FORMAT_NAME:
        raise InputError("this is a NetCDF or HDF5 file, but not a run that `ubpcfg fit` wrote")
    header["format_version"] = np.asarray(header["format_version"]).item()
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"the run has format {header['format_version']}, from ubpcfg {header['package_version']}, "
            f"and this version reads formats up to {FORMAT_VERSION}; upgrade ubpcfg"
        )
    return header | {name: value.item() for name, value in root[_STATE].attrs.items()}


def _read_arrays(root: h5py.File) -> Arrays:
    """Read all variables but the trees. HDF5 also lists the dimensions, which have values only in ArviZ's groups."""
    tree_paths = {f"{_DRAWS}/{name}" for name in (*WORD_FIELDS, BASE_FIELD)}
    return {
        item.name: item[:].view(bool) if "dtype" in item.attrs else item[:]
        for group in _CHECKED_GROUPS
        if group in root  # the checksum shows whether it ought to be
        for item in map(root[group].__getitem__, root[group])  # `values` would give None for a damaged one
        if item.name not in tree_paths and (not group.startswith("/ubpcfg") or not item.is_scale)
    }


def _select_draws(arrays: Arrays, group: str) -> dict[str, np.ndarray]:
    """Return a group's scalar quantities, by chain and draw."""
    quantities: dict[str, np.ndarray] = {}
    for path, values in arrays.items():
        if path.startswith(group) and values.ndim >= 2:  # the coordinates have one dimension
            names = list_element_names(PurePosixPath(path).name, values.shape[2:])
            elements = values.reshape(*values.shape[:2], len(names))
            quantities.update(zip(names, np.moveaxis(elements, -1, 0), strict=True))
    return quantities


def _read_problem(arrays: Arrays, header: Header, train: Corpus) -> Problem:
    words = tuple(json.loads(_decode_text(arrays[f"{_DATA}/words"])))
    hyperpriors = json.loads(header.get("hyperpriors", "{}"))
    return Problem(
        Settings.from_values(json.loads(header["settings"])),
        train.sentences,
        Inventory(words, Ragged(arrays[f"{_DATA}/symbols"], arrays[f"{_DATA}/sign_starts"])),
        arrays[f"{_DATA}/log_base"],
        SignPrior(**json.loads(header["sign_prior"])) if "sign_prior" in header else None,
        {name: Hyperprior(family, tuple(parameters)) for name, (family, parameters) in hyperpriors.items()},
    )


def _read_states(arrays: Arrays) -> list[ChainState]:
    states = []
    for chain, other_fields in enumerate(json.loads(_decode_text(arrays[f"{_STATE}/chains"]))):
        draw = Draw(
            **{name: arrays[f"{_STATE}/{name}"][chain] for name in WORD_FIELDS},
            **{name: _strip_padding(arrays[f"{_STATE}/{name}"][chain]) for name in SMALL_FIELDS},
        )
        site_state = None
        if f"{_STATE}/position" in arrays:
            position, precision, step_size = (arrays[f"{_STATE}/{name}"][chain] for name in SiteState._fields)
            site_state = SiteState(position, precision, float(step_size))
        states.append(ChainState(draw, sites=site_state, **other_fields))
    return states


def _read_store(group: h5py.Group, arrays: Arrays, file: ChunkFile, has_sites: bool) -> DrawStore:
    chain_count, draw_count, word_count = group["sign"].shape
    dtypes = {name: group[name].dtype for name in (*WORD_FIELDS, BASE_FIELD) if name != BASE_FIELD or has_sites}
    locations = [_locate_chunks(group[name]) for name in dtypes]
    small_arrays = [arrays[f"{_DRAWS}/{name}"] for name in SMALL_FIELDS]

    def build_entry(chain: int, index: int) -> StoredDraw:
        return StoredDraw(
            [field[chain, index] for field in locations],
            tuple(_strip_padding(field[chain, index]) for field in small_arrays),
        )

    entries = [[build_entry(chain, index) for index in range(draw_count)] for chain in range(chain_count)]
    return DrawStore(file, dtypes, word_count, entries)


def _locate_chunks(variable: h5py.Dataset) -> dict[tuple[int, ...], ChunkLocation]:
    """Return the location of each chunk, by chain and draw."""
    if (variable.chunks, variable.compression, variable.shuffle) != ((1, 1, variable.shape[2]), "gzip", True):
        raise InputError("another program has rewritten the trees in its own layout; use the file as it was saved")
    chunks: list[Any] = []
    variable.id.chunk_iter(chunks.append)
    return {chunk.chunk_offset[:2]: ChunkLocation(chunk.byte_offset, chunk.size) for chunk in chunks}


def _encode_text(name: str, text: str) -> Variable:
    """Text is stored as bytes, which NetCDF can compress and so check."""
    return Variable((f"{name}_byte",), np.frombuffer(text.encode(), np.uint8))


def _decode_text(values: np.ndarray) -> str:
    return values.tobytes().decode()


def _pad_rows(rows: Sequence[np.ndarray]) -> np.ndarray:
    table = np.full((len(rows), max(map(len, rows), default=1)), np.nan)
    for padded, row in zip(table, rows, strict=True):
        padded[: len(row)] = row
    return table


def _strip_padding(row: np.ndarray) -> np.ndarray:
    return row[~np.isnan(row)]
