"""Results as values that strict JSON can hold."""

import math
from typing import Any

import pandas as pd


def convert_for_json(value: Any) -> Any:
    """Replace named tuples by dictionaries, tables by lists of rows, and NaN by None, at every depth."""
    if isinstance(value, pd.DataFrame):
        return convert_for_json(value.to_dict("records"))
    if hasattr(value, "_asdict"):
        return convert_for_json(value._asdict())
    if isinstance(value, dict):
        return {key: convert_for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_for_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
