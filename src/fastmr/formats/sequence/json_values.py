"""Python values as JSON that gives them back exactly. Unlike a pickle, it is safe to read.

A tuple is an array. Whatever else JSON lacks is an object with one member, named for its type.

>>> dumps(("chai", 2.5, [None, b"hot"]))
'["chai",2.5,{"list":[null,{"bytes":"hot"}]}]'
>>> loads(_)
('chai', 2.5, [None, b'hot'])
"""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from fastmr.errors import JobError

_SCALARS = (str, int, float, type(None))
_FROM_ITEMS: dict[str, Callable[[Any], object]] = {
    "list": list,
    "dict": dict,
    "set": set,
    "frozenset": frozenset,
}
_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "bytes": lambda text: text.encode("latin-1"),
    "decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def dumps(value: object) -> str:
    return _encode(_tagged(value))


def loads(text: str) -> object:
    """Raises ValueError for anything that `dumps` would not write."""
    try:
        return _untagged(json.loads(text))
    except (ArithmeticError, AttributeError, KeyError, RecursionError, TypeError) as error:
        raise ValueError(f"a record is not the JSON that fastmr writes: {error}") from None


def _tagged(value: object) -> object:
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, tuple):
        return list(map(_tagged, value))
    if isinstance(value, (list, dict)):
        items = value.items() if isinstance(value, dict) else value
        return {"dict" if isinstance(value, dict) else "list": list(map(_tagged, items))}
    if isinstance(value, (set, frozenset)):  # Their order differs from one process to the next.
        name = "set" if isinstance(value, set) else "frozenset"
        return {name: sorted(map(_tagged, value), key=_encode)}
    if isinstance(value, bytes):
        return {"bytes": value.decode("latin-1")}
    if isinstance(value, Decimal):
        return {"decimal": str(value)}
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    raise JobError(
        f"a SequenceFile cannot hold a {type(value).__name__}: {value!r:.60}",
        "yield text, bytes, numbers or dates, or tuples, lists, dicts or sets of those",
    )


def _untagged(value: Any) -> object:
    if isinstance(value, list):
        return tuple(map(_untagged, value))
    if not isinstance(value, dict):
        return value
    [(name, content)] = value.items()
    if name in _FROM_ITEMS:
        return _FROM_ITEMS[name](map(_untagged, content))
    return _FROM_TEXT[name](content)
