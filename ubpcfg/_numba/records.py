"""Structured types that behave alike in compiled and in interpreted code."""

import numpy as np


def define_record(**fields: object) -> np.dtype:
    """Return an aligned structured type whose fields are attributes, in compiled and in interpreted code."""
    if conflicts := fields.keys() & dir(np.record):
        raise ValueError(f"in interpreted code, an attribute of numpy.record would hide the field {min(conflicts)!r}")
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))
