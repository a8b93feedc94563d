"""Users' Python functions and classes as mappers, combiners and reducers."""

from __future__ import annotations

import copy
import operator
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import MethodType
from typing import Any, TypeVar, cast

from fastmr._core import BadOutput, Collector, Column, Emitter, Fields, Kind, Values
from fastmr.errors import FastMRError, JobError, clipped
from fastmr.formats.source import Reader, Rows, Source, Want, WrongGuess
from fastmr.records.schema import Schema, keys_as_text
from fastmr.records.shape import Place, Records, Reduced, Shape, Side, side_of
from fastmr.records.types import Declared
from fastmr.steps.base import BoundMapper, Demand, MapStep, ReduceStep, Shuffled, Stretch
from fastmr.steps.partition.partitioners import Partitioner
from fastmr.steps.task import Task

S = TypeVar("S")
Pairs = Iterable[tuple[Any, Any]] | None

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_ANY_KEY, _ANY_VALUE = side_of("key", [Kind.OBJECT]), side_of("value", [Kind.OBJECT])
_CALLS = {
    "mapper": "it is called as mapper(key, value), or for lines as mapper(offset, line)",
    "combiner": "it is called as combiner(key, values)",
    "reducer": "it is called as reducer(key, values)",
    "partitioner": "it is called as partitioner(key, value, num_reducers)",
}


class _Step:
    def setup(self) -> Pairs:
        """Called once, before a task's first record. It may yield pairs."""
        return None

    def cleanup(self) -> Pairs:
        """Called once, after a task's last record. It may yield pairs."""
        return None


class Mapper(_Step):
    """A mapper with state. Each task has an instance of its own."""

    def map(self, key: Any, value: Any, /) -> Pairs:
        return [(key, value)]


class Reducer(_Step):
    """A reducer or combiner with state. Each task, or run of a combiner, has its own instance."""

    def reduce(self, key: Any, values: Values[Any], /) -> Pairs:
        return ((values.key, value) for value in values)


def stateless(step: S) -> S:
    """Promise that a step keeps nothing between calls, so that one task may use every core."""
    marked: Any = partial(step) if isinstance(step, MethodType) else step
    marked.__fastmr_stateless__ = True
    return cast(S, marked)


class PythonMapper(MapStep):
    def __init__(self, step: Any) -> None:
        self.step = step

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        values = source.names() if source.value_columns is None else source.value_columns
        reader = source.select([Want(column) for column in (*source.key_columns, *values)])
        return reader, _BoundPythonMapper(self.step, source, reader, demand)


class _BoundPythonMapper(BoundMapper):
    runs = "python"

    def __init__(self, step: Any, source: Source, reader: Reader, demand: Demand) -> None:
        key, value = demand.declared
        self.step = step
        self.stateless = getattr(step, "__fastmr_stateless__", False)
        self.shape = Shape(key, value) if key and value else None
        self._declared = Declared(key or (None if demand.sorts else _ANY_KEY), value)
        self._names = source.names() if source.value_columns is None else None
        self._key_count = len(source.key_columns)
        self._zones = [field.zone for field in reader.fields]

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        key, value = self._declared
        run = _Run("mapper", key, value or _ANY_VALUE, task)
        function = yield from run.start(self.step, "map")
        for columns, size, locate in blocks:
            count = self._key_count
            keys = Fields(columns[:count], zones=self._zones[:count])
            values = Fields(columns[count:], names=self._names, zones=self._zones[count:])
            with blaming("mapper", partial(run.place_in, locate)):
                yield from run.collect(run.emitter.map_rows(function, keys, values, size))
        yield from run.finish()


class PythonReducer(ReduceStep):
    runs = "python"

    def __init__(self, step: Any, declared: Declared) -> None:
        self.step = step
        self.stateless = getattr(step, "__fastmr_stateless__", False)
        self._declared = declared

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        key, value = self._declared
        run = _Run("reducer", key or _ANY_KEY, value or _ANY_VALUE, task)
        return self._reduce(self.step, run, stretches, shuffled and shuffled.schema)

    def combine(
        self, stretches: Iterator[Stretch], schema: Schema, task: Task
    ) -> Iterator[Reduced]:
        values = schema.shape.value.fields
        named = side_of(values[0].name if len(values) == 1 else "value", [Kind.OBJECT])
        run = _Run("combiner", schema.shape.key, self._declared.value or named, task)
        step = copy.deepcopy(self.step) if isinstance(self.step, Reducer) else self.step
        return self._reduce(step, run, stretches, schema)

    def _reduce(
        self, step: Any, run: _Run, stretches: Iterator[Stretch], schema: Schema | None
    ) -> Iterator[Records]:
        function = yield from run.start(step, "reduce")
        if schema:
            batches = (_in_python(schema, stretch) for stretch in stretches)
            with blaming(run.role, lambda: Place(f"key {run.emitter.key!r:.80}")):
                yield from run.collect(run.emitter.reduce_groups(function, batches))
        yield from run.finish()


class PythonPartitioner(Partitioner):
    runs = "python"
    by_key = False

    def __init__(self, function: Callable[[Any, Any, int], int]) -> None:
        self.function = function

    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        function, chosen = self.function, list[Any]()
        with blaming("partitioner", lambda: records.place(len(chosen))):
            for key, value in records.pairs():
                chosen.append(function(key, value, count))
        for row, partition in enumerate(chosen):
            if not (hasattr(partition, "__index__") and 0 <= partition < count):
                key = keys_as_text(records).viewed_as(Kind.TEXT)[row]
                raise JobError(
                    f"Illegal partition for {repr(key)[1:-1]:.80} ({partition!r:.40})",
                    f"a partitioner must return an int from 0 to {count - 1}",
                )
        return Column.of(Kind.INDEX, map(operator.index, chosen))


def _in_python(schema: Schema, stretch: Stretch) -> tuple[Column, Fields, Column, Fields]:
    names, keys, bounds, values = schema.groups(stretch.gather())
    return names, schema.shape.key.in_python(keys), bounds, schema.shape.value.in_python(values)


class _Run:
    """One life of a step, from its setup to its cleanup. With no `key`, the first one decides."""

    def __init__(self, role: str, key: Side | None, value: Side, task: Task) -> None:
        self.role = role
        self._key, self._value = key, value
        self._place = Place(f"{'map' if task.is_map else 'reduce'} task {task.number}")
        self._instance: _Step | None = None
        nullable = [i for i, field in enumerate(key.fields if key else ()) if field.nullable]
        self.emitter = Emitter(
            Collector("key", key and key.kinds, bool(key and key.as_tuple), nullable=nullable),
            Collector("value", value.kinds, value.as_tuple),
        )

    def place_in(self, locate: Callable[[int], Place]) -> Place:
        return locate(self.emitter.row)

    def start(self, step: Any, method: str) -> Any:
        """A generator of setup's records, which returns the function to call for each record."""
        with blaming(f"{self.role}'s setup", lambda: self._place):
            instance = step() if isinstance(step, type) else step
            if not isinstance(instance, _Step):
                return instance
            self._instance = instance
            yield from self.collect(self.emitter.emit_all(instance.setup()))
        return getattr(instance, method)

    def finish(self) -> Iterator[Records]:
        if self._instance is not None:
            with blaming(f"{self.role}'s cleanup", lambda: self._place):
                yield from self.collect(self.emitter.emit_all(self._instance.cleanup()))
        if self.emitter.count:
            yield self._take()

    def collect(self, pauses: Iterator[None]) -> Iterator[Records]:
        for _ in pauses:
            yield self._take()

    def _take(self) -> Records:
        keys = self.emitter.keys
        if self._key is None:
            found = side_of("key", keys.kinds or (), keys.as_tuple)
            self._key = found._replace(as_text=keys.as_tuple)
        shape = Shape(self._key, self._value, foreign=self.emitter.values.saw_foreign)
        return Records(shape, *self.emitter.take())


@contextmanager
def blaming(role: str, locate: Callable[[], Place]) -> Iterator[None]:
    """Turn a fault in a user's step into a JobError that names the record, caused by that fault."""
    try:
        yield
    except (FastMRError, WrongGuess):
        raise
    except BadOutput as error:
        where, line = locate()
        hint = _hint_about_values(error) or error.args[1]
        raise JobError(f"{where}: the {role} {error.args[0]}", hint, line) from None
    except (Exception, SystemExit) as error:
        import traceback

        where, line = locate()
        frames = traceback.extract_tb(error.__traceback__)
        own = [
            f for f in frames if not f.filename.startswith(_PACKAGE) and ".pyx" not in f.filename
        ]
        message = f"{where}: the {role} raised {type(error).__name__}: {clipped(str(error), 300)}"
        is_bad_call = isinstance(error, TypeError) and not own
        failure = JobError(
            message, _CALLS.get(role) if is_bad_call else _hint_about_values(error), line
        )
        failure.traceback = "".join(traceback.format_list(own))
        raise failure from error


def _hint_about_values(error: BaseException) -> str | None:
    if "fastmr._core.Values" in str(error):
        return (
            "values can be read only once, in order, since they may not fit in memory: count "
            "them as you go, or keep them with values = list(values)"
        )
    return None
