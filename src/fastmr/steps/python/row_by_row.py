"""Noticing a batch mapper whose answer for a row depends on the rest of its batch."""

from __future__ import annotations

from collections.abc import Callable
from math import isclose
from typing import Any

from fastmr.errors import JobError
from fastmr.formats.source import Rows

_SAMPLE_ROWS = 64

Arrays = dict[str, Any]


def require_row_by_row(
    call: Callable[[Rows], tuple[Arrays, Arrays]], rows: Rows, name: str
) -> None:
    """Give it some rows with and without those before them, as another cut of the input would."""
    size = min(rows.size, _SAMPLE_ROWS)

    def from_row(start: int) -> list[Any]:
        columns = [column.slice(start, size) for column in rows.columns]
        keys, values = call(Rows(columns, size - start, rows.locate))
        return [*keys.values(), *values.values()]

    if size < 2:
        return
    whole, tail = from_row(0), from_row(size // 2)
    keeps_rows = len(whole[0]) == size and len(tail[0]) == size - size // 2
    keeps_types = [array.type for array in whole] == [array.type for array in tail]
    if not (keeps_rows and keeps_types) or _are_alike([a[size // 2 :] for a in whole], tail):
        return
    if _are_alike(whole, from_row(0)):  # Or it draws random numbers, which it may.
        raise JobError(
            f"{name} gives a row another result in another batch, so the answer would depend on "
            "where the input is cut",
            "work out a mean, a rank or a running total in a reducer, or in an earlier job",
        )


def _are_alike(one: Any, other: Any) -> bool:
    if hasattr(one, "to_pylist"):
        return _are_alike(one.to_pylist(), other.to_pylist())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_are_alike, one, other))
    if isinstance(one, float) and isinstance(other, float):  # Vector code may round differently.
        return isclose(one, other, rel_tol=1e-4, abs_tol=1e-6) or (one != one and other != other)
    return bool(one == other) or repr(one) == repr(other)
