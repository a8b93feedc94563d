"""The loop that Numba compiles around a function of one key's values, and our own such functions.

Ours share the loop's file because Numba drops its disk cache only when that one file changes.
Importing this module imports Numba.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

_EXACT_INTEGERS = 2.0**53
_FEW = 16


class _QuickCache(FunctionCache):  # type: ignore[misc]  # Numba has no types.
    """Numba's own first imports all that it could compile with, which doubles the start-up."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)


def compile_loop(function: Any, arguments: tuple[Any, ...], cache_as: str | None = None) -> Any:
    """Compile a loop that calls `function` for each key that has values, without the GIL.

    `arguments` are samples of the loop's own. Each number returned goes into a row of `out`, as
    the bits of an int64 or a float64. `progress[0]` is the first key to do, then the key in hand.
    """

    def loop(
        columns: Any, settings: Any, bounds: Any, out: Any, valid: Any, progress: Any, stop: int
    ) -> None:
        for key in range(progress[0], stop):
            if bounds[key] < bounds[key + 1]:
                progress[0] = key
                values = _cut(columns, bounds[key], bounds[key + 1])
                _store(function(*(values + settings)), out, valid, key)

    if cache_as:  # Processes that add different entries to one cache index can mix them up.
        loop.__qualname__ = cache_as
    dispatcher = numba.njit(nogil=True, error_model="numpy")(loop)
    if cache_as:
        with suppress(RuntimeError):  # No folder is writable.
            dispatcher._cache = _QuickCache(loop)
    dispatcher.compile(tuple(map(numba.typeof, arguments)))
    return dispatcher


def numbers_in(returned: Any) -> list[Any]:
    """The Numba type of each number in what a function returns, were it not None."""
    returned = getattr(returned, "type", returned)
    items = returned if isinstance(returned, types.BaseTuple) else [returned]
    return [types.unliteral(getattr(item, "type", item)) for item in items]


def _compiler_extension(typer: Callable[..., Any]) -> Any:
    return intrinsic(typer)


@_compiler_extension
def _cut(typing: Any, columns: Any, start: Any, stop: Any) -> Any:
    """Slice each array. The slices borrow their memory, which spares atomic reference counts."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        slices = []
        for kind, array in zip(columns, cgutils.unpack_tuple(builder, given[0]), strict=True):
            whole = context.make_array(kind)(context, builder, array)
            part = context.make_array(kind)(context, builder)
            context.populate_array(
                part,
                data=builder.gep(whole.data, [given[1]]),
                shape=[builder.sub(given[2], given[1])],
                strides=whole.strides,
                itemsize=whole.itemsize,
                meminfo=None,
            )
            slices.append(part._getvalue())
        return context.make_tuple(builder, columns, slices)

    return columns(columns, types.int64, types.int64), build


@_compiler_extension
def _store(typing: Any, returned: Any, out: Any, valid: Any, key: Any) -> Any:
    """Store a number or a tuple of them, and leave whatever is None marked as missing."""

    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        def put(table: Any, array: Any, row: int, value: Any) -> None:
            where = [context.get_constant(types.intp, row), given[3]]
            cells = context.make_array(table)(context, builder, array)
            builder.store(value, cgutils.get_item_pointer(context, builder, table, cells, where))

        def store(kind: Any, value: Any, row: int) -> None:
            if isinstance(kind, types.Optional):
                optional = context.make_helper(builder, kind, value)
                with builder.if_then(cgutils.as_bool_bit(builder, optional.valid)):
                    store(kind.type, optional.data, row)
            elif isinstance(kind, types.BaseTuple):
                for position, item in enumerate(cgutils.unpack_tuple(builder, value)):
                    store(kind[position], item, position)
            else:
                wide = types.float64 if isinstance(kind, types.Float) else types.int64
                number = context.cast(builder, value, kind, wide)
                put(out, given[1], row, builder.bitcast(number, cgutils.intp_t))
                put(valid, given[2], row, context.get_constant(types.uint8, 1))

        store(returned, given[0], 0)
        return context.get_dummy_value()

    return types.none(returned, out, valid, types.int64), build


def std(values: Floats) -> float | None:
    count = len(values)
    if count == 1:
        return None
    # Measured from the first value, equal values come out as exactly 0.
    mean = squares = 0.0
    for value in values:
        mean += value - values[0]
    mean /= count
    for value in values:
        deviation = value - values[0] - mean
        squares += deviation * deviation
    return float(np.sqrt(squares / (count - 1)))


def quantile(values: Floats, numerator: int, denominator: int) -> float:
    count = len(values)
    rank, rest = divmod(numerator * (count - 1), denominator)
    numbers = count
    for i in range(count):  # As in SQL, NaN lies above all else.
        if values[i] != values[i]:
            values[i] = np.inf
            numbers -= 1
    if rank + (rest > 0) >= numbers:
        return np.nan
    select(values, rank)
    low: float = values[rank] + 0.0  # Or the order of values would choose between 0.0 and -0.0.
    if rest == 0:
        return low
    high = np.inf
    for i in range(rank + 1, count):
        high = min(high, values[i])
    unit = 1.0
    while 4 * max(-low, high, 1.0) * unit * denominator < _EXACT_INTEGERS:
        # Short decimals are weighed exactly: between 0.10 and 0.20 lies 0.15, not 0.15000...02.
        lower, higher = np.rint(low * unit), np.rint(high * unit)
        if lower / unit == low and higher / unit == high:
            return float((lower * (denominator - rest) + higher * rest) / (denominator * unit))
        unit *= 100
    share = rest / denominator
    return low if low == high else low * (1 - share) + high * share


def select(values: Floats, rank: int) -> None:
    """Reorder `values` so that none before `rank` is greater, and none after it less, than it."""
    start, stop, chance = 0, len(values), 1
    while stop - start > 1:
        chance = (chance * 48271 + 11) & 0x7FFFFFFF
        a, b = values[start + (chance * (stop - start) >> 31)], values[(start + stop) >> 1]
        pivot = max(min(a, b), min(max(a, b), values[stop - 1]))
        middle = start + move_to_front(values[start:stop], pivot, False)
        if middle == start:  # The pivot is the least, and may be very common.
            middle += move_to_front(values[start:stop], pivot, True)
            if rank < middle:
                return
        start, stop = (start, middle) if rank < middle else (middle, stop)


def move_to_front(values: Floats, pivot: float, or_equal: bool) -> int:
    """Move the values below `pivot` to the front with no branch to mispredict, and count them."""
    front = np.uint64(0)  # Unsigned, an index needs no test for being negative.
    for i in range(len(values)):
        value = values[i]
        values[i] = values[front]
        values[front] = value
        front += np.uint64(value <= pivot if or_equal else value < pivot)
    return int(np.int64(front))


def count_distinct(codes: Integers) -> int:
    count = 0
    if len(codes) <= _FEW:
        for i in range(len(codes)):
            new = True
            for earlier in range(i):
                new &= codes[earlier] != codes[i]
            count += new
        return count
    bits = 5
    while 1 << bits < 2 * len(codes):
        bits += 1
    seen = np.full(1 << bits, codes[0])  # The first code marks an empty slot.
    for code in codes:
        mixed = np.uint64(code ^ code >> 32) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(mixed >> np.uint64(64 - bits))
        while seen[slot] != code and seen[slot] != codes[0]:
            slot = (slot + 1) & (len(seen) - 1)
        count += seen[slot] != code
        seen[slot] = code
    return count + 1


def largest(codes: Integers, rows: Integers, wanted: int) -> int:
    """Bring the `wanted` largest codes to the front with their rows, and return how many."""
    for i in range(1, len(codes)):
        code, row, at = codes[i], rows[i], min(i, wanted)
        while at > 0 and codes[at - 1] < code:
            codes[at], rows[at] = codes[at - 1], rows[at - 1]
            at -= 1
        codes[at], rows[at] = code, row
    return min(len(codes), wanted)


for _function in (std, quantile, select, move_to_front, count_distinct, largest):
    register_jitable(error_model="numpy")(_function)
