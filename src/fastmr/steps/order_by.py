"""The mapper of a stage that filters and orders an earlier one's rows, as SQL would."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fastmr._core import KeyOrder, Kind
from fastmr.errors import JobError, clipped
from fastmr.formats.pairs import PairSource
from fastmr.formats.source import Reader, Rows, Source, Want
from fastmr.records.ordering import ColumnOrder, SortKey, sort_key
from fastmr.records.shape import Records, Shape
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.columns.view import View
from fastmr.steps.task import Task
from fastmr.steps.unchanged import BoundUnchanged


def column_names(given: Any, option: str, example: str) -> list[str]:
    listed = list(given) if isinstance(given, (list, tuple)) else [given] if given else []
    if not all(isinstance(name, str) for name in listed):
        raise JobError(
            f"{option} must name columns of the result, not {given!r:.60}",
            f'write, say, {option}="{example}"',
        )
    return listed


class OrderBy(MapStep):
    """It orders by the `per` columns first. Rows that tie stay in the order in which they came.

    With neither those nor `order_by`, the rows keep their keys' own order.
    """

    def __init__(
        self,
        having: str | Sequence[str] | None,
        order_by: str | Sequence[str] | None,
        per: str | Sequence[str] | None,
        limit: int | None,
        knows_names: bool,
    ) -> None:
        """`knows_names` says that the earlier stage names its columns before it has run."""
        self._having = View(filter=having, filter_name="having") if having else None
        self._order_by = column_names(order_by, "order_by", "sum_amount desc")
        self.per = list(dict.fromkeys(column_names(per, "per", "store")))
        self._knows_names = knows_names
        self.limit = limit
        if limit is not None and (not hasattr(limit, "__index__") or limit < 0):
            raise JobError(f"limit must be a whole number from 0 up, not {limit!r:.60}")
        if self.per and limit is None:
            raise JobError(
                "per needs a limit, which says how many rows each group keeps",
                "add, say, --limit 3 (limit=3)",
            )

    @property
    def only_filters(self) -> bool:
        return not self._order_by and self.limit is None

    def check_input(self, shape: Shape) -> None:
        if self._knows_names:
            self._sort_keys(shape)
            self._reader(PairSource((), shape))

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        assert isinstance(source, PairSource)
        shape, batches = source.shape, source.batches
        reader = self._reader(source) if batches else source.whole()
        if self.only_filters:
            return reader, BoundUnchanged(shape)
        by = self._sort_keys(shape) if shape and batches else []
        order = ColumnOrder(by, batches, len(self.per))
        return reader, _Ordered(shape, order, None if self.per else self.limit)

    def _reader(self, source: PairSource) -> Reader:
        if self._having is None:
            return source.whole()
        from fastmr.steps.columns.as_meant import AsMeant

        wants = [Want(position) for position in range(len(source.names()))]
        return self._having.over(AsMeant(source)).select(wants)

    def _sort_keys(self, shape: Shape) -> list[tuple[int, bool]]:
        fields = (*shape.key.fields, *shape.value.fields)
        names = [field.name for field in fields]
        keys = [SortKey(text) if text in names else sort_key(text) for text in self._order_by]
        for name in (*self.per, *(key.name for key in keys)):
            if name not in names:
                shown = (field.name for field in fields if field.kind != Kind.NOTHING)
                hint = "its columns are " + ", ".join(f'"{clipped(name)}"' for name in shown)
                if name in self.per:
                    raise JobError(f'the result has no column "{clipped(name)}" for per', hint)
                raise JobError(
                    f'the result has no column "{clipped(name)}" to order by',
                    f'{hint}; add " desc" to one for the largest first',
                )
        keys = [*map(SortKey, self.per), *keys]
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
