"""Users' Python functions and classes as mappers, combiners and reducers."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from types import MethodType
from typing import Any, TypeVar, cast

from fastmr._core import Collector, Column, Emitter, Fields, Kind, Values
from fastmr.errors import JobError
from fastmr.formats.source import Reader, Rows, Source, Want
from fastmr.records.schema import Groups, Schema, keys_as_text
from fastmr.records.shape import Place, Records, Reduced, Shape, Side, side_of
from fastmr.records.types import Declared
from fastmr.steps.base import BoundMapper, Demand, MapStep, ReduceStep, Shuffled, Stretch
from fastmr.steps.blame import blaming
from fastmr.steps.partition.partitioners import Partitioner
from fastmr.steps.task import Task
from fastmr.tuples import NamedTuple

S = TypeVar("S")
Pairs = Iterable[tuple[Any, Any]] | None

_ANY_KEY, _ANY_VALUE = side_of("key", [Kind.OBJECT]), side_of("value", [Kind.OBJECT])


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
        values = values if source.json_column is None else [source.json_column]
        wants = [Want(column, optional=source.value_columns is None) for column in values]
        reader = source.select([*map(Want, source.key_columns), *wants])
        return reader, BoundPythonMapper(self.step, source, reader, demand)


class BoundPythonMapper(BoundMapper):
    runs = "python"

    def __init__(self, step: Any, source: Source, reader: Reader, demand: Demand) -> None:
        key, value = demand.declared
        self.step = step
        self.stateless = getattr(step, "__fastmr_stateless__", False)
        self.shape = Shape(key, value) if key and value else None
        self.declared = Declared(key or (None if demand.sorts else _ANY_KEY), value)
        self.key_count = len(source.key_columns)
        self._names = source.names() if source.value_columns is None else None
        self.parses_json = source.json_column is not None
        self._zones = [field.zone for field in reader.fields]
        # Of the columns that only some of the input's files have.
        self.optional = [
            i for i, f in enumerate(reader.fields) if f.nullable and f.blank_is_missing
        ]

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        run = self.new_run(task)
        function = yield from run.start(self.step, "map")
        for rows in blocks:
            yield from self.interpret(function, run, rows, 0, rows.size)
            if run.emitter.count:
                yield run.take()
        yield from run.finish()

    def new_run(self, task: Task) -> StepRun:
        return StepRun("mapper", self.declared.key, self.declared.value or _ANY_VALUE, task)

    def arguments(self, rows: Rows) -> tuple[Sequence[Column], Sequence[str] | None, Sequence[Any]]:
        """The columns of a block's keys and values, any names of the values, and time zones."""
        columns, names, count = rows.columns, self._names, self.key_count
        absent = [i for i in self.optional if rows.size and columns[i][0] is None]
        if names is None or not absent:
            return columns, names, self._zones
        kept = [i for i in range(len(columns)) if i not in absent]
        own_names = [names[i - count] for i in kept[count:]]
        return [columns[i] for i in kept], own_names, [self._zones[i] for i in kept]

    def row_mapper(self, function: Any, run: StepRun, rows: Rows) -> Callable[[int, int], Any]:
        """What maps a block's rows, from one to another, into the run's emitter."""
        (columns, names, zones), count = self.arguments(rows), self.key_count
        keys = Fields(columns[:count], zones=zones[:count])
        values = Fields(columns[count:], names=names, zones=zones[count:])
        called = _parsing_json(function) if self.parses_json else function
        return partial(run.emitter.map_rows, called, keys, values, rows.size)

    def interpret(
        self, function: Any, run: StepRun, rows: Rows, start: int, stop: int
    ) -> Iterator[Records]:
        with blaming("mapper", partial(run.place_in, rows.locate)):
            yield from run.collect(self.row_mapper(function, run, rows)(start, stop))


def _parsing_json(function: Any) -> Any:
    import json

    decode = json.JSONDecoder(strict=False).decode
    return lambda key, text: function(key, decode(text))


class Shortcut(NamedTuple):
    """Steps that pass values as they are, for a job whose `usual` ones pass them as text."""

    usual: tuple[Any, ReduceStep | None]  # The mapper's function, and the combiner.
    mapper: Any
    combiner: Any
    reducer: PythonReducer


class PythonReducer(ReduceStep):
    runs = "python"
    cost = 1  # How many times longer than usual CPython takes over each of its values.
    shortcut: Shortcut | None = None

    def __init__(self, step: Any, declared: Declared) -> None:
        self.step = step
        self.stateless = getattr(step, "__fastmr_stateless__", False)
        self._declared = declared

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        stretches, schema = self.regrouped(stretches, shuffled and shuffled.schema)
        return self._reduce(self.new_run(task), self.step, stretches, schema)

    def combine(
        self, stretches: Iterator[Stretch], schema: Schema, task: Task
    ) -> Iterator[Reduced]:
        stretches, grouping = self.regrouped(stretches, schema)
        return self._reduce(*self.new_combining(schema.shape, task), stretches, grouping)

    def regrouped(
        self, stretches: Iterator[Stretch], schema: Schema | None
    ) -> tuple[Iterator[Stretch], Schema | None]:
        """A subclass may join neighbouring groups, through a schema that gives them one name."""
        return stretches, schema

    def new_run(self, task: Task) -> StepRun:
        key, value = self._declared
        return StepRun("reducer", key or _ANY_KEY, value or _ANY_VALUE, task)

    def new_combining(self, shape: Shape, task: Task) -> tuple[StepRun, Any]:
        """A run, and a step of its own for it."""
        values = shape.value.fields
        named = side_of(values[0].name if len(values) == 1 else "value", [Kind.OBJECT])
        run = StepRun("combiner", shape.key, self._declared.value or named, task)
        return run, copy.deepcopy(self.step) if isinstance(self.step, Reducer) else self.step

    def interpret(
        self, function: Any, run: StepRun, shape: Shape, batches: Iterable[Groups]
    ) -> Iterator[Records]:
        in_python = (
            (names, shape.key.in_python(keys), bounds, shape.value.in_python(values))
            for names, keys, bounds, values in batches
        )
        with blaming(run.role, lambda: Place(f"key {run.emitter.key!r:.80}")):
            yield from run.collect(run.emitter.reduce_groups(function, in_python))

    def _reduce(
        self, run: StepRun, step: Any, stretches: Iterator[Stretch], schema: Schema | None
    ) -> Iterator[Records]:
        function = yield from run.start(step, "reduce")
        if schema:
            batches = (schema.groups(stretch.gather()) for stretch in stretches)
            yield from self.interpret(function, run, schema.shape, batches)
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


def bare_function(step: Any, method: str) -> Any:
    """What a step calls for each record, unless it also runs code of its own before or after."""
    kind = step if isinstance(step, type) else type(step)
    if not issubclass(kind, _Step):
        return step
    hooks = ("setup", "cleanup", *(("__init__", "__new__") if kind is step else ()))
    if any(getattr(kind, hook) is not getattr(_Step, hook) for hook in hooks):
        return None
    return getattr(step() if kind is step else step, method)


class StepRun:
    """One life of a step, from its setup to its cleanup. With no `key`, the first one decides."""

    def __init__(
        self, role: str, key: Side | None, value: Side, task: Task, inferred: Sequence[str] = ()
    ) -> None:
        """The `inferred` sides, of "key" and "value", were not declared, and so convert nothing."""
        self.role = role
        self._key, self._value = key, value
        self._place = Place(f"{'map' if task.is_map else 'reduce'} task {task.number}")
        self._instance: _Step | None = None
        nullable = [i for i, field in enumerate(key.fields if key else ()) if field.nullable]
        self.emitter = Emitter(
            Collector(
                "key", key and key.kinds, bool(key and key.as_tuple), "key" in inferred, nullable
            ),
            Collector("value", value.kinds, value.as_tuple, "value" in inferred),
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
            yield self.take()

    def collect(self, pauses: Iterator[None]) -> Iterator[Records]:
        for _ in pauses:
            yield self.take()

    def take(self) -> Records:
        keys = self.emitter.keys
        if self._key is None:
            found = side_of("key", keys.kinds or (), keys.as_tuple)
            zoned = (
                f._replace(zone=zone) for f, zone in zip_longest(found.fields, keys.zones or ())
            )
            self._key = found._replace(fields=tuple(zoned), as_text=keys.as_tuple)
        shape = Shape(self._key, self._value, foreign=self.emitter.values.saw_foreign)
        return Records(shape, *self.emitter.take())
