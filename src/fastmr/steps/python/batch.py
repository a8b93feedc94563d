"""`@batch`: a user's function from an Arrow record batch to columns, as a mapper."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, overload

from fastmr._core import Column
from fastmr.errors import JobError, clipped
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import ColumnRef, Reader, Rows, Source, Tally, Want
from fastmr.records.shape import Field, Place, Records, Shape, Side
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.blame import blaming
from fastmr.steps.columns.mappers import as_key, require_key_kinds, with_kinds
from fastmr.steps.python.columns_used import columns_used
from fastmr.steps.python.row_by_row import require_row_by_row
from fastmr.steps.task import Task

BatchFunction = Callable[[Any], tuple[Any, Any]]

_SHAPE_HINT = 'return (keys, values): each an array, a tuple of them, or a dict like {"net": array}'


class BatchMapper(MapStep, BoundMapper):
    """What `batch` makes of a function. Calling it calls the function."""

    tabular = needs_arrow = True
    hides_pandas = False  # Set by `fastmr run`, whose process ends with the job.
    # Once bound:
    _inputs: Sequence[Field]
    _demand: Demand

    def __init__(self, function: BatchFunction, columns: Sequence[ColumnRef] | None = None) -> None:
        if not callable(function):
            raise JobError(f"@batch goes on a function, not on {function!r:.60}")
        self.function = function
        self.columns = [columns] if isinstance(columns, (str, int)) else columns
        self.__doc__ = function.__doc__

    def __call__(self, batch: Any) -> tuple[Any, Any]:
        return self.function(batch)

    def __repr__(self) -> str:
        return f"batch({getattr(self.function, '__name__', self.function)})"

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        # A Python step, or one of Arrow's other types, may need pyarrow to know of pandas.
        if self.hides_pandas and source.is_untyped and demand.other_use == "cell":
            from fastmr.steps.python import late_pandas

            late_pandas.hide()
        columns, optional = self.columns or self._columns_of(source), not self.columns
        reader = source.select([Want(column, "cell", optional=optional) for column in columns])
        bound = copy.copy(self)
        bound._inputs, bound._demand = reader.fields, demand
        # The first rows tell the types that it returns, and those decide the plan.
        for split in sorted(source.splits(), key=lambda split: (split.source, split.start)):
            for rows in reader.read(split, Tally()):
                if rows.size:
                    bound._settle(*bound._call(rows))
                    require_row_by_row(bound._call, rows, repr(self))
                    return reader, bound
        return reader, bound

    def _columns_of(self, source: Source) -> Sequence[str]:
        names, used = source.names(), columns_used(self.function)
        return [name for name in names if name in used] if used and used <= {*names} else names

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        for rows in blocks:
            if rows.size and self.shape is not None:
                with task.as_current():
                    keys, values = self._call(rows)
                size = len(next(iter(keys.values())))
                locate = rows.locate if size == rows.size else partial(_in_batch, rows)
                columns = self._columns(keys, self._returned[0], self.shape.key, locate)
                yield Records(
                    self.shape,
                    list(map(as_key, columns, self.shape.key.fields)),
                    self._columns(values, self._returned[1], self.shape.value, locate),
                    size,
                    locate,
                )

    def _call(self, rows: Rows) -> tuple[dict[str, Any], dict[str, Any]]:
        import pyarrow as pa

        from fastmr.records.arrow import to_arrow
        from fastmr.steps.python import late_pandas

        arrays = list(map(to_arrow, rows.columns, self._inputs))
        given = pa.record_batch(arrays, [field.name for field in self._inputs])
        with blaming("batch mapper", partial(_in_batch, rows, 0)):
            returned = late_pandas.call(self.function, given)
        if not isinstance(returned, tuple) or len(returned) != 2 or returned[0] is None:
            raise JobError(f"{self!r} returned a {type(returned).__name__}", _SHAPE_HINT)
        keys, values = _named_arrays(returned[0], "key"), _named_arrays(returned[1], "value")
        sizes = sorted({len(array) for array in (*keys.values(), *values.values())})
        if len(sizes) != 1 or not keys:
            raise JobError(f"{self!r} returned columns of lengths {sizes}", _SHAPE_HINT)
        return keys, values

    def _settle(self, keys: dict[str, Any], values: dict[str, Any]) -> None:
        from fastmr.records.arrow import field_of

        self._returned = [[field_of(n, a.type) for n, a in side.items()] for side in (keys, values)]
        key, value = (
            tuple(map(wanted_field, fields, with_kinds([Want(None)] * len(fields), declared, name)))
            for fields, declared, name in zip(
                self._returned, self._demand.declared, ("key", "value"), strict=True
            )
        )
        require_key_kinds(key)
        many = len(key) > 1
        as_text = many and not self._demand.declared.key
        self.shape = Shape(Side(key, many, as_text), Side(value, len(value) > 1), quoted=True)

    def _columns(
        self,
        arrays: dict[str, Any],
        first: Sequence[Field],
        side: Side,
        locate: Callable[[int], Place],
    ) -> list[Column]:
        import pyarrow as pa

        from fastmr.records.arrow import field_of, from_arrow

        now = [field_of(name, array.type) for name, array in arrays.items()]
        if [f.name for f in now] != [f.name for f in first]:
            raise JobError(f"{self!r} returned other columns than it did for the first batch")
        columns = []
        for array, own, settled, field in zip(
            arrays.values(), now, first, side.fields, strict=True
        ):
            try:
                if own.arrow != settled.arrow:
                    array, own = array.cast(settled.arrow), settled
            except pa.ArrowException:
                raise JobError(
                    f'{self!r} returned "{clipped(field.name)}" as {settled.arrow} for the first '
                    f"batch, but later as {array.type}",
                    "cast it to one type",
                ) from None
            columns.append(as_wanted(from_arrow(array, own.kind), field, locate))
        return columns


def _in_batch(rows: Rows, row: int) -> Place:
    return Place(f"the batch that starts at {rows.locate(0).where}")


def _named_arrays(given: Any, side: str) -> dict[str, Any]:
    import pyarrow as pa

    from fastmr.formats.arrow.tables import as_stored, in_one_piece

    if isinstance(given, tuple):
        given = {f"{side}_{i}": array for i, array in enumerate(given)}
    elif hasattr(given, "column_names"):
        given = dict(zip(given.column_names, given.columns, strict=True))
    elif not isinstance(given, Mapping):
        given = {} if given is None else {side: given}
    arrays = {
        str(name): a if isinstance(a, pa.Array) else in_one_piece(as_stored(a, str(name)))
        for name, a in given.items()
    }
    for name, array in arrays.items():
        if isinstance(array, Column):
            raise JobError(f'a batch mapper returned "{clipped(name)}" with values of mixed types')
    return arrays


@overload
def batch(function: BatchFunction, /) -> BatchMapper: ...
@overload
def batch(*, columns: Sequence[ColumnRef]) -> Callable[[BatchFunction], BatchMapper]: ...
def batch(function: Any = None, /, *, columns: Sequence[ColumnRef] | None = None) -> Any:
    """Make a mapper of a function from a `pyarrow.RecordBatch` to keys and values.

    Each is an array, a tuple of arrays or a dict of them by name; values may be None. Only
    `columns` are read, if given. Threads call the function at once, on batches of any size and on
    the first one twice, so it must treat each row by itself.
    """
    return (
        partial(BatchMapper, columns=columns)
        if function is None
        else BatchMapper(function, columns)
    )
