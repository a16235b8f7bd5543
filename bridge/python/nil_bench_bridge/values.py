"""Turns the app's values into JSON."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

LARGEST_SAFE_INTEGER = 2**53 - 1


def plain(value: Any, around: tuple[int, ...] = ()) -> Any:
    """A number that JavaScript would round becomes text. `around` holds the objects that contain this one."""
    if isinstance(value, enum.Enum):
        return plain(value.value)
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, int):
        return value if abs(value) <= LARGEST_SAFE_INTEGER else str(value)
    if isinstance(value, (float, Decimal)):
        return float(value) if math.isfinite(value) and (isinstance(value, float) or Decimal(repr(float(value))) == value) else str(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (bytes, bytearray)):
        return value.hex()
    if id(value) in around:
        return "(circular)"
    around = (*around, id(value))
    if hasattr(value, "_asdict"):
        return plain(value._asdict(), around)
    if isinstance(value, Mapping) or hasattr(value, "keys") and hasattr(value, "__getitem__"):
        return {str(key): plain(value[key], around) for key in value.keys()}
    if isinstance(value, (set, frozenset)):
        return sorted((plain(one, around) for one in value), key=repr)
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(), around)
    if hasattr(value, "__iter__"):
        return [plain(one, around) for one in value]
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name), around) for field in dataclasses.fields(value)}
    fields = {name: one for name, one in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    return plain(fields, around) if fields and not type(value).__module__ == "uuid" else str(value)
