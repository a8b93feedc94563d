"""The loop that Numba compiles around a function of one key's values. This imports Numba."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def compile_loop(function: Any, arguments: tuple[Any, ...]) -> Any:
    """Compile a loop that calls `function` for each key that has values, without the GIL.

    `arguments` are samples of the loop's own. Each number returned goes into a row of `out`, as
    the bits of an int64 or a float64. `progress[0]` is the first key to do, then the key in hand.
    """

    def loop(columns: Any, bounds: Any, out: Any, valid: Any, progress: Any, stop: int) -> None:
        for key in range(progress[0], stop):
            if bounds[key] < bounds[key + 1]:
                progress[0] = key
                values = _cut(columns, bounds[key], bounds[key + 1])
                _store(function(*values), out, valid, key)

    dispatcher = numba.njit(nogil=True, error_model="numpy")(loop)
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
            place = cgutils.alloca_once(builder, context.get_value_type(kind))
            part = context.make_array(kind)(context, builder, ref=place)
            context.populate_array(
                part,
                data=builder.gep(whole.data, [given[1]]),
                shape=[builder.sub(given[2], given[1])],
                strides=whole.strides,
                itemsize=whole.itemsize,
                meminfo=None,
            )
            slices.append(builder.load(place))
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
