"""Many keys' values as NumPy arrays, and running a compiled function over them."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmr import _core
from fastmr._core import Column, Kind
from fastmr.errors import JobError, clipped
from fastmr.records.ordering import order_of
from fastmr.records.shape import REAL_KINDS, Field
from fastmr.steps.blame import blaming
from fastmr.steps.metrics.basic import KeyGroups

_TIME_UNITS = {
    Kind.DATE: "D",
    Kind.TIMESTAMP: "us",
    Kind.INSTANT: "us",
    Kind.TIMESTAMP_NS: "ns",
    Kind.INSTANT_NS: "ns",
}
_SECONDS_BETWEEN_CHECKS = 0.05

_compiled: dict[Hashable, Any] = {}
_compiling = threading.Lock()


def compiled_once(key: Hashable, compile: Callable[[], Any]) -> Any:
    if key not in _compiled:
        with _compiling:
            if key not in _compiled:
                _compiled[key] = compile()
    return _compiled[key]


def complete_rows(groups: KeyGroups) -> KeyGroups:
    """Leave out the rows in which any column is missing. A key may be left with none."""
    masks = [np.asarray(c.validity) for c in groups.columns if c.validity is not None]
    if not masks or (valid := np.logical_and.reduce(masks)).all():
        return groups
    rows = np.flatnonzero(valid)
    bounds = Column.wrap(Kind.INT64, np.searchsorted(rows, groups.bounds.values))
    return groups._replace(bounds=bounds, columns=[take(c, rows) for c in groups.columns])


def take(column: Column, rows: NDArray[Any]) -> Column:
    return column.take(Column.wrap(Kind.INDEX, rows.astype(np.uint32)))


def order_within_keys(bounds: Column, by: Sequence[Column], descending: Sequence[bool]) -> Column:
    keys = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds.values))
    return order_of([Column.wrap(Kind.INT64, keys), *by], [False, *descending]).rows


def dtype_of(field: Field, scale: int) -> np.dtype[Any]:
    """What a function sees of a column in which no number has more than `scale` decimals."""
    if field.kind in _TIME_UNITS:
        return np.dtype(f"datetime64[{_TIME_UNITS[field.kind]}]")
    if field.kind == Kind.BOOL:
        return np.dtype(np.bool_)
    return np.dtype(np.float64 if field.kind in REAL_KINDS or scale or field.scale else np.int64)


def array_of(column: Column, dtype: Any, name: str) -> NDArray[Any]:
    """The values in memory of their own, which a function is free to reorder."""
    if column.kind not in (Kind.NUMBER, Kind.OBJECT):
        return np.asarray(column.values).astype(dtype)
    try:
        plain = _core.cast(column, Kind.FLOAT64 if np.dtype(dtype) == np.float64 else Kind.INT64)
    except OverflowError as error:
        raise JobError(
            f'column "{clipped(name)}" cannot be an array of {np.dtype(dtype)}: {error}',
            f"give it as floats, as with Csv(path, types={{{name!r}: float}})",
        ) from None
    return np.asarray(plain.values)


def loop_arguments(arrays: Sequence[Any], bounds: Column, width: int) -> tuple[Any, ...]:
    """What `group_loops.compile_loop` makes a loop of."""
    keys = len(bounds) - 1
    out, valid = np.zeros((width, keys), np.int64), np.zeros((width, keys), np.uint8)
    return tuple(arrays), np.array(bounds.values), out, valid, np.zeros(1, np.int64), keys


def run_loop(
    loop: Any, arguments: tuple[Any, ...], groups: KeyGroups, kinds: Sequence[Kind], role: str
) -> list[Column]:
    """Run over ever more keys at a time, but never for long without a look at Ctrl-C."""
    *given, keys = arguments
    out, valid, progress = given[-3:]
    done, step = 0, 1
    with blaming(role, lambda: groups.place(int(progress[0]))):
        while done < keys:
            groups.stop_if_cancelled()
            progress[0], done, began = done, min(keys, done + step), time.perf_counter()
            loop(*given, done)
            if time.perf_counter() - began < _SECONDS_BETWEEN_CHECKS:
                step *= 4
    return [
        Column.wrap(kind, cells, None if present.all() else present)
        for kind, cells, present in zip(kinds, out, valid, strict=True)
    ]
