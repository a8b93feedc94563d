"""The steps of a stage that orders an earlier one's rows or cuts them short, as SQL would."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

from fastmr._core import KeyOrder
from fastmr.errors import JobError, clipped
from fastmr.formats.pairs import PairSource
from fastmr.formats.source import Reader, Rows, Source
from fastmr.records.kept import sliced
from fastmr.records.ordering import ColumnOrder, SortKey, sort_key
from fastmr.records.shape import Records, Reduced, Shape, made
from fastmr.steps.base import BoundMapper, Demand, IdentityReducer, MapStep, Shuffled, Stretch
from fastmr.steps.task import Task
from fastmr.steps.unchanged import BoundUnchanged
from fastmr.threads import ordered_map


class OrderBy(MapStep):
    """Rows that tie stay in the order in which they came."""

    def __init__(
        self, order_by: str | Sequence[str] | None, limit: int | None, knows_names: bool
    ) -> None:
        """`knows_names` says that the earlier stage names its columns before it has run."""
        listed = order_by if isinstance(order_by, (list, tuple)) else [order_by] if order_by else []
        self._order_by: list[Any] = list(listed)
        self._knows_names = knows_names
        self.limit = limit
        if not all(isinstance(name, str) for name in self._order_by):
            raise JobError(
                f"order_by must name columns of the result, not {order_by!r:.60}",
                'write, say, order_by="sum_amount desc"',
            )
        if limit is not None and (not hasattr(limit, "__index__") or limit < 0):
            raise JobError(f"limit must be a whole number from 0 up, not {limit!r:.60}")

    def check_input(self, shape: Shape) -> None:
        if self._knows_names:
            self._sort_keys(shape)

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        assert isinstance(source, PairSource)
        shape = source.shape
        order = ColumnOrder(
            self._sort_keys(shape) if shape and source.batches else [], source.batches
        )
        return source.whole(), _Ordered(shape, order, self.limit)

    def _sort_keys(self, shape: Shape) -> list[tuple[int, bool]]:
        names = [field.name for field in (*shape.key.fields, *shape.value.fields)]
        keys = [SortKey(text) if text in names else sort_key(text) for text in self._order_by]
        for name, _ in keys:
            if name not in names:
                listed = ", ".join(f'"{clipped(name)}"' for name in names)
                raise JobError(
                    f'the result has no column "{clipped(name)}" to order by',
                    f'its columns are {listed}; add " desc" to one for the largest first',
                )
        return [(names.index(name), descending) for name, descending in keys]


class _Ordered(BoundUnchanged):
    comparator: ColumnOrder

    def __init__(self, shape: Shape | None, order: ColumnOrder, limit: int | None) -> None:
        super().__init__(shape)
        self.comparator = order
        self._limit = limit

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        """A row that is not among the first of its own batch cannot be among the first of all."""
        for records in super().map(blocks, task):
            if self._limit is not None and 2 * self._limit < records.size:
                rows = KeyOrder(self.comparator.sort_keys(records)).rows.slice(0, self._limit)
                keys, values = ([c.take(rows) for c in side] for side in records[1:3])
                records = Records(records.shape, keys, values, len(rows))
            yield records


class FirstRows(IdentityReducer):
    stateless = False
    row_for_each = None

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        left, outputs = self._limit, super().reduce(stretches, shuffled, task)
        with closing(ordered_map(made, outputs, shuffled.threads if shuffled else 1)) as batches:
            for records in batches:
                yield sliced(records, 0, min(left, records.size))
                left -= records.size
                if left <= 0:
                    return
