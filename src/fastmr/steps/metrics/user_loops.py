"""Compiling and running the functions that users mark as `@numeric`."""

from __future__ import annotations

import linecache
import os
import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from fastmr._core import Column, Kind
from fastmr.errors import JobError, clipped, printable
from fastmr.steps.blame import blaming
from fastmr.steps.metrics.arrays import compiled_once, loop_arguments, run_loop
from fastmr.steps.metrics.basic import KeyGroups

_CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic)
_PLAIN_HINT = "or mark it @fastmr.numeric(compile=False) to run it as plain Python, more slowly"


class _Compiled(NamedTuple):
    loop: Any
    kinds: Sequence[Kind]
    items: Sequence[str]  # The fields of a named tuple.


def can_compile() -> bool:
    """False under NUMBA_DISABLE_JIT=1, with which people debug their functions as plain Python."""
    import numba

    return not numba.config.DISABLE_JIT


def run_compiled(
    function: Any, arrays: Sequence[Any], groups: KeyGroups
) -> tuple[list[Column], Sequence[str]]:
    """A column for each number that the function returns, and their names if it gives any."""
    key = (function.__code__, *_frozen_by_numba(function), *(array.dtype for array in arrays))
    loop, kinds, items = compiled_once(key, lambda: _compile(function, arrays))
    arguments = loop_arguments(arrays, groups.bounds, len(kinds))
    return run_loop(loop, arguments, groups, kinds, f"function {function.__name__}"), items


def _frozen_by_numba(function: Any) -> Iterator[Hashable]:
    """The outside values that compiled code takes as constants: if one changes, it is stale."""
    names = list(dict.fromkeys(_names_in(function.__code__)))
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    for value in (*map(function.__globals__.get, names), *cells, function.__defaults__):
        yield _fingerprint(value)
        if isinstance(value, ModuleType):
            yield from (
                _fingerprint(vars(value)[name])
                for name in names
                if isinstance(vars(value).get(name), _CONSTANTS) and name in vars(value)
            )


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _fingerprint(value: Any) -> Hashable:
    if isinstance(value, tuple):
        return tuple(map(_fingerprint, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hash(value.tobytes())
    if isinstance(value, _CONSTANTS):
        return repr(value)
    if isinstance(value, type):  # A task's copy of a named tuple's class is a new object.
        return value.__qualname__, getattr(value, "_fields", ())
    return value if callable(value) or isinstance(value, ModuleType) else repr(type(value))


def _compile(function: Any, arrays: Sequence[Any]) -> _Compiled:
    import numba
    from numba import types

    from fastmr.steps.metrics import group_loops

    dispatcher = numba.njit(nogil=True, boundscheck=True, error_model="numpy")(function)
    try:
        dispatcher.compile(tuple(map(numba.typeof, arrays)))
    except Exception as error:  # Not all that Numba raises is a NumbaError.
        raise _cannot_compile(function, arrays, error) from None
    returned = dispatcher.nopython_signatures[0].return_type
    returned = getattr(returned, "type", returned)
    kinds = []
    for number in group_loops.numbers_in(returned) or [returned]:
        if not isinstance(number, (types.Integer, types.Float, types.Boolean)):
            raise JobError(
                f"{_place(function)}: {function.__name__} returns {returned}",
                "a @numeric function returns a number or a tuple of numbers; for anything else, "
                "write a reducer function",
            )
        is_whole = Kind.INT64 if isinstance(number, types.Integer) else Kind.BOOL
        kinds.append(Kind.FLOAT64 if isinstance(number, types.Float) else is_whole)
    samples = loop_arguments(arrays, Column.counting(3), len(kinds))
    loop = group_loops.compile_loop(dispatcher, samples)
    return _Compiled(loop, kinds, getattr(returned, "fields", ()))


def _place(function: Any, line: int | None = None) -> str:
    return f"{printable(function.__code__.co_filename)}:{line or function.__code__.co_firstlineno}"


def _cannot_compile(function: Any, arrays: Sequence[Any], error: Exception) -> JobError:
    """Numba's own message runs to pages. Keep its cause, and the line."""
    text, path = re.sub(r"\x1b\[[0-9;]*m", "", str(error)), function.__code__.co_filename
    found = re.search(rf'{re.escape(os.path.basename(path))}(?:", line | \()(\d+)', text)
    line = int(found[1]) if found else None
    lines = [part.strip() for part in text.splitlines()]
    causes = [part for part in lines if part and not part.startswith("Failed in ")] or [repr(error)]
    calls = [f"it has no {part[4:]}" for part in causes[:2] if part.startswith(">>> ")]
    cause = re.sub(r"\(<module ('[^']*').*|\. Raised from .*", r" \1", (calls or causes)[0]).strip()
    dtypes = ", ".join(f"{array.dtype}[]" for array in arrays)
    return JobError(
        f"{_place(function, line)}: Numba cannot compile {function.__name__}({dtypes}): "
        f"{clipped(cause, 200)}",
        f"keep to NumPy, numbers and helpers marked @numba.njit, {_PLAIN_HINT}",
        linecache.getline(path, line or 0).strip() or None,
    )


def run_plain(
    function: Any, arrays: Sequence[Any], groups: KeyGroups, width: int | None
) -> tuple[list[Column], Sequence[str]]:
    """Call the function for each key. Each number that it returns keeps its own type.

    With no `width`, its first result says how many numbers it returns.
    """
    rows: list[Sequence[Any]] = []
    items: Sequence[str] = ()
    with blaming(f"function {function.__name__}", lambda: groups.place(len(rows))):
        for start, stop in pairwise(groups.bounds.to_list()):
            groups.stop_if_cancelled()
            returned = function(*(array[start:stop] for array in arrays)) if start < stop else None
            row = (
                returned if isinstance(returned, tuple) else [] if returned is None else [returned]
            )
            if row and width is None:
                width, items = len(row), getattr(row, "_fields", ())
            if (returned is not None and len(row) != width) or not all(map(_is_number, row)):
                raise JobError(
                    f"{groups.place(len(rows)).where}: the function returned {returned!r:.60}",
                    "return a number, or a tuple with a name for each item: .of(..., name=[...])",
                )
            rows.append(row)
    rows = [row or [None] * (width or 1) for row in rows]
    return [
        Column.of(Kind.NUMBER, (0 if v is None else v + 0 for v in cells)).with_validity(
            bytes(value is not None for value in cells)
        )
        for cells in zip(*rows, strict=True)
    ], items


def _is_number(value: object) -> bool:
    return value is None or isinstance(value, (int, float, np.integer, np.floating, np.bool_))
