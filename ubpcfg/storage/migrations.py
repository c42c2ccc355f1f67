"""Converting the contents of older run files to the current format, in memory."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

Header = dict[str, Any]
"""The attributes of the root and of the group `ubpcfg/state`."""
Arrays = dict[str, np.ndarray]
"""All variables but the trees, by their paths in the file."""

_FORMAT_1_MOVE_NAMES = {
    "reparse": "resample_trees",
    "rephrase": "resample_phrase_type",
    "replace": "swap_rare_sign",
    "reframe": "resample_subtrees",
    "toggle": "toggle_sign",
    "reseat": "resample_seating",
    "relabel": "resample_node_categories",
    "recast": "resample_table_clusters",
    "exchange": "swap_sign_categories",
    "transfer": "transfer_nodes",
    "regroup": "split_merge_categories",
    "swap_sticks": "resample_sticks",
    "learn": "resample_hyperparameters",
}
_FORMAT_1_ANCHORED_MOVE_NAMES = {"relabel": "resample_table_categories", "exchange": "resample_word_categories"}


def _migrate_from_format_1(header: Header, arrays: Arrays) -> None:
    _add_check_schedule(header, arrays)
    _add_category_concentrations(arrays)
    _rename_moves(header, arrays)


def _add_category_concentrations(arrays: Arrays) -> None:
    """In format 1 all categories had the first hyperparameter as their concentration."""
    for group in ("/ubpcfg/draws", "/ubpcfg/state"):
        is_padding = np.isnan(arrays[f"{group}/beta"])
        arrays[f"{group}/concentrations"] = np.where(is_padding, np.nan, arrays[f"{group}/hyperparameters"][..., :1])


def _rename_moves(header: Header, arrays: Arrays) -> None:
    is_anchored = json.loads(header["settings"]).get("anchored", False)
    names = _FORMAT_1_MOVE_NAMES | (_FORMAT_1_ANCHORED_MOVE_NAMES if is_anchored else {})
    for path in ("/ubpcfg/draws/acceptance", "/ubpcfg/state/chains"):
        content = json.loads(
            arrays[path].tobytes(), object_hook=lambda item: {names.get(key, key): item[key] for key in item}
        )
        arrays[path] = np.frombuffer(json.dumps(content).encode(), arrays[path].dtype)


def _add_check_schedule(header: Header, arrays: Arrays) -> None:
    """Format 1 diagnosed an open-ended run exactly when its length had doubled."""
    plan = json.loads(header["plan"]) | {"stops_per_doubling": 1}
    header["plan"] = json.dumps(plan)
    length = arrays["/ubpcfg/draws/sweep"].max(initial=0)
    header["next_check"] = plan["grid"] * plan["thin"]
    while header["next_check"] < length:
        header["next_check"] *= 2


_MIGRATIONS: dict[int, Callable[[Header, Arrays], None]] = {1: _migrate_from_format_1}
"""By format: the function that converts it to the next one."""

FORMAT_VERSION = max(_MIGRATIONS) + 1


def migrate_contents(header: Header, arrays: Arrays) -> None:
    """Convert `header` and `arrays` to FORMAT_VERSION, in place."""
    for version in range(header["format_version"], FORMAT_VERSION):
        _MIGRATIONS[version](header, arrays)
