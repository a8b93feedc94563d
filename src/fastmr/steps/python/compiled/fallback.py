"""Running in CPython the rows on which a pure mapper has bailed.

Such a mapper's rows can run in any order. So native code goes on past its bails, and CPython then
runs them all in one go, which spares each the cost of changing hands.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar

from fastmr import _core
from fastmr._compiled import inserted
from fastmr.errors import Replan
from fastmr.formats.source import Rows
from fastmr.records.shape import Records, Shape
from fastmr.steps.blame import blaming
from fastmr.steps.python.functions import BoundPythonMapper, StepRun
from fastmr.steps.task import Task

T = TypeVar("T")


class Fallback:
    """With a `bet`, the output is given that shape, or else Replan is raised."""

    def __init__(
        self,
        plain: BoundPythonMapper,
        function: object,
        run: StepRun,
        task: Task,
        bet: Shape | None,
    ) -> None:
        self._plain, self._function, self._run = plain, function, run
        self._task, self._bet = task, bet

    def span(self, rows: Rows, start: int, stop: int) -> Iterator[Records]:
        batches = self._plain.interpret(self._function, self._run, rows, start, stop)
        yield from map(self._shaped, self._watched(batches))
        if self._run.emitter.count:
            yield self._shaped(self._run.take())

    def merged(self, rows: Rows, native: Records, bails: Sequence[int]) -> Iterator[Records]:
        """`bails` has each row that bailed, followed by how many native pairs came before it."""
        start = 0
        for made, places, stop in self._watched(self._interpreted(rows, bails, native.size)):
            made, count = self._shaped(made), len(native.keys)
            pairs = zip((*native.keys, *native.values), (*made.keys, *made.values), strict=True)
            columns = [inserted(own, start, stop, extra, places) for own, extra in pairs]
            yield Records(made.shape, columns[:count], columns[count:], stop - start + made.size)
            start = stop

    def _interpreted(
        self, rows: Rows, bails: Sequence[int], end: int
    ) -> Iterator[tuple[Records, list[int], int]]:
        """Some pairs, the place of each among the native ones, and how far those have now come."""
        run, emitter, places = self._run, self._run.emitter, list[int]()
        map_rows = self._plain.row_mapper(self._function, run, rows)
        with blaming("mapper", partial(run.place_in, rows.locate)):
            for row, place in zip(bails[::2], bails[1::2], strict=True):
                for _ in map_rows(row, row + 1):
                    places += [place] * (emitter.count - len(places))
                    yield run.take(), places, place
                    places = []
                places += [place] * (emitter.count - len(places))
        if emitter.keys.kinds is None and self._bet:  # It has yielded nothing so far.
            emitter.keys.assume(self._bet.key.kinds, self._bet.key.as_tuple)
        yield run.take(), places, end

    def _watched(self, batches: Iterator[T]) -> Iterator[T]:
        keys, key = self._run.emitter.keys, self._bet and self._bet.key
        while True:
            try:
                with self._task.as_current():
                    made = next(batches, None)
            finally:  # Even an error could be another one, had the keys come in their order.
                if key and keys.kinds and (keys.kinds, keys.as_tuple) != (key.kinds, key.as_tuple):
                    raise Replan
            if made is None:
                return
            yield made

    def _shaped(self, records: Records) -> Records:
        return records if self._bet is None else shaped(records, self._bet)


def shaped(records: Records, bet: Shape) -> Records:
    """The interpreter's records with their values in the columns that were bet on, or Replan."""
    side, values = bet.value, records.values
    if records.shape.foreign:
        raise Replan
    if not records.size:
        values = [_core.Column.of(kind, ()) for kind in side.kinds]
    elif records.shape.value.kinds != side.kinds:
        if side.as_tuple and _core.tuple_length(values[0]) != len(side.kinds):
            raise Replan
        items = range(len(side.kinds))
        boxed = [_core.tuple_item(values[0], i)[0] for i in items] if side.as_tuple else values
        plain = [column and _core.unbox_alike(column) for column in boxed]
        values = [column for column in plain if column and column.validity is None]
        if tuple(column.kind for column in values) != side.kinds:
            raise Replan
    return Records(bet, records.keys, values, records.size)
