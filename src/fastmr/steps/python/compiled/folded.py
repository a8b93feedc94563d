"""The reducer that runs when a Python reducer has been cut into metrics and a rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from fastmr._core import Column, Fields
from fastmr.records.shape import Records, Reduced, Shape, Side, joined_records, made
from fastmr.records.types import Declared
from fastmr.steps.base import Shuffled, Stretch
from fastmr.steps.blame import blaming
from fastmr.steps.metrics.basic import Count, Max, Min, Sum
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.python.compiled.folding import Cut, cut
from fastmr.steps.python.compiled.groups import KEY_COST
from fastmr.steps.python.compiled.life import Life, side_type
from fastmr.steps.python.compiled.protocols import Call
from fastmr.steps.python.compiled.steps import CompiledReducer
from fastmr.steps.task import Task

_METRICS: dict[str, Any] = {"count": Count, "sum": Sum, "min": Min, "max": Max}
_FEWEST_KEYS = 2000  # CPython finishes a smaller batch before native code has been set up.
_MANY_KEYS = 0.5  # If more than this share of a sample's keys are new, the input will have many.
_FEW_KEYS = 0.1


class FoldedReducer(MetricReducer):
    row_for_each: Any = None

    def __init__(self, reducer: CompiledReducer, width: int | None, parts: Cut) -> None:
        super().__init__([_METRICS[name](item) for name, item in parts.totals], Declared())
        self._reducer, self._width = reducer, width
        self._rest: Callable[..., object] | None = parts.rest

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rest": None}

    def output_shape(self, shape: Shape) -> Any:
        return None

    def compile_ahead(self, given: Records, task: Task) -> bool:
        """Compile the rest on another thread, if a sample of the map's output has many keys.

        Return False if it has so few that the rest is unlikely ever to be compiled.
        """
        keys, programs = given.shape.key.in_python(given.keys), self._reducer.programs
        rows = range(min(given.size, _FEWEST_KEYS))
        if (count := len({keys[row] for row in rows})) <= _MANY_KEYS * len(rows):
            return count > _FEW_KEYS * len(rows)
        totals = [Column.of(kind, [1]) for kind in super().output_shape(given.shape).value.kinds]
        columns, emitter = [*given.keys, *totals], self._reducer.plain.new_run(task).emitter
        call = _call(given.shape.key, columns)
        call = call._replace(keys=side_type(emitter.keys), values=side_type(emitter.values))
        if program := programs.find(call, (self._rest, task, {}), columns):
            programs.patience = 0
            program.compile_ahead()
        return True

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        if self._rest is None:
            parts = cut(self._reducer.plain.step, self._width)
            assert parts is not None
            self._rest = parts.rest
        for totals in super().reduce(stretches, shuffled, task):
            if self._reducer.is_spread:
                yield partial(self._finish_apart, totals, task)
            else:
                yield from self._finish_keys(made(totals), task)

    def _finish_apart(self, totals: Reduced, task: Task) -> Records:
        own = task.for_thread()
        with own.as_current():
            finished = list(self._finish_keys(made(totals), own))
        for name, count in own.tally.counters.items():
            task.tally.count(name, count)
        return joined_records(finished)

    def _finish_keys(self, totals: Records, task: Task) -> Iterator[Records]:
        run, rest, key = self._reducer.plain.new_run(task), self._rest, totals.shape.key
        assert rest is not None

        def interpret(start: int, stop: int) -> Iterator[Records]:
            arguments = key.in_python(totals.keys), Fields(totals.values, True)
            with blaming("reducer", lambda: totals.place(run.emitter.row)):
                yield from run.collect(
                    run.emitter.map_rows(rest, *arguments, totals.size, start, stop)
                )

        programs = self._reducer.programs
        if totals.size < _FEWEST_KEYS or programs.waits(KEY_COST * totals.size):
            yield from interpret(0, totals.size)
        else:
            columns = [*totals.keys, *totals.values]
            with closing(Life(programs, rest, run, task)) as life:
                yield from life.records(_call(key, columns), columns, 0, totals.size, interpret)
        yield run.take()


def _call(key: Side, columns: Sequence[Column]) -> Call:
    """The rest is called as a mapper is, with a key and a tuple of totals."""
    return Call("mapper", tuple(c.kind for c in columns), len(key.fields), (key.as_tuple, True))
