"""Looking rows up in a table of the other side: all of it, or the part that a reducer has."""

from __future__ import annotations

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

from fastmr import _core, _tables
from fastmr._core import Batch, BatchFeed, Column, Feed, Operator
from fastmr._rows import HashJoin, JoinTable, RowPacker, empty_and_other_rows
from fastmr.errors import JobError
from fastmr.formats.loop import Outlet
from fastmr.formats.passed_over import Reason, counter_for
from fastmr.formats.source import Reader, Rows, Split, Tally
from fastmr.formats.wrapped import WrappedReader
from fastmr.records.kept import Kept
from fastmr.records.shape import Field, Records, Reduced, Shape, Side, made
from fastmr.sizes import size_text
from fastmr.steps.base import ReduceStep, Shuffled, Stretch
from fastmr.steps.rows.join_keys import KeyColumn, key_operators
from fastmr.steps.rows.packed import POSITION, packed_field, unpacked
from fastmr.steps.task import Task
from fastmr.threads import ordered_map
from fastmr.tuples import NamedTuple

_ROWS_IN_HAND = 500_000  # That a thread's pieces may hold, if the rows are short.
_SAFE_GROWTH = 256  # Bytes that a join may always add to each of those.
_BURST = 4 << 20  # What it adds at once, if it must take fewer rows at a time.
_CELL_COST = 16  # Of a column's note of where one value lies.


class Matching(NamedTuple):
    """What a join adds to a row, and what it does with a row that has no match."""

    label: str  # The right side's name, for the summary.
    fields: tuple[Field, ...]
    keeps_unmatched: bool

    def operator(self, table: JoinTable, tally: Tally) -> Operator:
        return _CountedJoin(self, table, tally)

    def report(self, tally: Tally, reason: Reason, amount: int) -> None:
        if amount:
            tally.count(counter_for(reason, self.label), amount)

    def growth(self, table: JoinTable, row_size: int, own_columns: int) -> int:
        """The bytes that one row can grow by, if the table's rows have this size."""
        copies = _CELL_COST * own_columns * max(table.most_matches - 1, 0)
        return copies + table.most_matches * row_size


class _CountedJoin(HashJoin):
    def __init__(self, matching: Matching, table: JoinTable, tally: Tally) -> None:
        fields = matching.fields
        nullable = [field.nullable for field in fields] if matching.keeps_unmatched else None
        super().__init__(table, [field.kind for field in fields], nullable)
        self._matching = matching
        self._tally = tally

    def finish(self) -> None:
        matching, tally = self._matching, self._tally
        kept = matching.keeps_unmatched
        matching.report(tally, "UNMATCHED_ROWS_KEPT" if kept else "UNMATCHED_ROWS", self.unmatched)
        matching.report(tally, "ROWS_MATCHED_AGAIN", self.matched_several)

    abort = finish  # A job that stops at its limit still says what it left out.


class SmallSide:
    """A right side that fits in memory. Each process that is sent it makes its own table."""

    def __init__(self, batches: Sequence[Kept]) -> None:
        self._batches = batches
        self._rows = sum(batch.size for batch in batches)
        self._size = sum(batch.nbytes for batch in batches)
        self._table: JoinTable | None = None
        self._making = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return SmallSide, (self._batches,)

    @property
    def nbytes(self) -> int:
        return self._size + JoinTable.overhead(self._rows)

    @property
    def row_size(self) -> int:
        return self._size // max(self._rows, 1)

    def table(self) -> JoinTable:
        with self._making:
            if self._table is None:
                table = JoinTable(self._rows)
                for records in map(made, self._batches):
                    table.add(records.values[0])
                self._table = table
        return self._table


class JoinedReader(WrappedReader):
    """The inner reader gives the key columns, and then the left side's other columns."""

    def __init__(
        self,
        inner: Reader,
        keys: Sequence[KeyColumn],
        matching: Matching,
        right: SmallSide,
        positions: Sequence[int],
        room: int,
    ) -> None:
        """`positions` picks the wanted columns from those of the left side and then the right.

        `room` is the memory that each thread has for the rows that the join makes.
        """
        super().__init__(inner)
        both = (*inner.fields[len(keys) :], *matching.fields)
        self.fields = tuple(both[position] for position in positions)
        self._keys = keys
        self._matching = matching
        self._right = right
        self._positions = positions
        growth = matching.growth(right.table(), right.row_size, len(inner.fields))
        # An operator cannot pause, so a join that makes far more than it is given is fed slowly.
        fits = growth <= max(_SAFE_GROWTH, room // _ROWS_IN_HAND)
        self._step = None if fits else max(1, _BURST // growth)

    def is_small(self, piece: Split) -> bool:
        return self._step is None and self.inner.is_small(piece)

    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed:
        if self._step is None:
            return self.inner.feed(piece, tally, threads)
        return BatchFeed(_in_steps(self.inner.read(piece, tally, threads), self._step))

    def operators(self, tally: Tally) -> list[Operator]:
        return [
            *(self.inner.operators(tally) if self._step is None else ()),
            *key_operators(self._keys),
            self._matching.operator(self._right.table(), tally),
            _tables.Filter([], self._positions),
        ]


def _in_steps(blocks: Any, step: int) -> Generator[Rows, None, None]:
    with closing(blocks):
        for rows in blocks:
            yield from (
                _some(rows, at, min(at + step, rows.size)) for at in range(0, rows.size, step)
            )


def _some(rows: Rows, start: int, stop: int) -> Rows:
    columns = [column.slice(start, stop) for column in rows.columns]
    return Rows(columns, stop - start, lambda row: rows.locate(start + row))


class JoinReducer(ReduceStep):
    """Joins two shuffled sides, and gives each row that results under its left row's position.

    A record's values are a position and a packed row. The right side's records come first among a
    key's. Their positions are empty, and their rows begin with the key, as a table needs.
    """

    stateless = False

    def __init__(self, left_fields: Sequence[Field], matching: Matching) -> None:
        self._left = packed_field(left_fields)
        self._matching = matching
        self._shape = Shape(
            Side((POSITION,)), Side((packed_field([*left_fields, *matching.fields]),))
        )

    def output_shape(self, shape: Shape) -> Shape:
        return self._shape

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        assert shuffled is not None
        table, size, rows, goes_on = JoinTable(0), 0, 0, False
        with closing(ordered_map(_sides, stretches, shuffled.threads)) as each:
            for left, right, continues in each:
                if not goes_on:  # Otherwise the table has the first rows of this stretch's key.
                    self._matching.report(task.tally, "REPEATED_KEYS", table.repeated_keys)
                    table, size, rows = JoinTable(len(right)), 0, 0
                table.add(right)
                goes_on, size, rows = continues, size + right.nbytes, rows + len(right)
                if size + _CELL_COST * rows > shuffled.memory * shuffled.threads:
                    raise self._too_many(size)
                yield from self._joined(left, table, size // max(rows, 1), task)
        self._matching.report(task.tally, "REPEATED_KEYS", table.repeated_keys)

    def _joined(
        self, left: Sequence[Column], table: JoinTable, row_size: int, task: Task
    ) -> Iterator[Records]:
        keys, positions, packed = left
        outlet = Outlet(lambda both, size, _: Records(self._shape, both[:1], both[1:], size))
        head = _core.chained([self._matching.operator(table, task.tally), RowPacker(1), outlet])
        row_size += packed.nbytes // max(len(packed), 1)
        step = max(1, _BURST // (1 + self._matching.growth(table, row_size, 1)))
        whole = Rows([keys, positions, *unpacked(packed, self._left).values], len(keys), _nowhere)
        for start in range(0, whole.size, step):
            head.send(*_some(whole, start, min(start + step, whole.size)))
            yield from outlet.ready
            outlet.ready.clear()
        _core.finish_all(head)

    def _too_many(self, size: int) -> JobError:
        return JobError(
            f"one key has over {size_text(size)} of rows in {self._matching.label}, and a key's "
            "rows there must fit in memory",
            "raise --memory (memory=), or join on more columns",
        )


def _nowhere(row: int) -> Any:
    return None


def _sides(stretch: Stretch) -> tuple[list[Column], Column, bool]:
    """The left side's keys, positions and rows; and the right side's rows."""
    batch: Batch = stretch.gather()
    positions, packed = batch.values
    keys = batch.keys.take(batch.key_of_each_record())
    right, left = empty_and_other_rows(positions)
    right = right.take(empty_and_other_rows(keys.take(right))[1])  # A missing key matches nothing.
    own = packed.take(right).packed()
    return [column.take(left) for column in (keys, positions, packed)], own, stretch.continues
