"""Compiled mappers, reducers and partitioners. Each wraps the interpreted step that it replaces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from fastmr._compiled import Machine, MachineOperator
from fastmr._core import Column, Kind, Operator
from fastmr.compiler.memory import Packed
from fastmr.errors import Replan
from fastmr.formats.source import Rows
from fastmr.records.schema import Schema
from fastmr.records.shape import Records, Reduced, Shape, joined_records
from fastmr.steps.base import BoundMapper, ReduceStep, Shuffled, Stretch
from fastmr.steps.native import NativeMapper
from fastmr.steps.partition.partitioners import Partitioner
from fastmr.steps.python.compiled.fallback import Fallback
from fastmr.steps.python.compiled.groups import reduce_groups
from fastmr.steps.python.compiled.life import Life
from fastmr.steps.python.compiled.programs import Programs
from fastmr.steps.python.compiled.protocols import ANYTHING, Call
from fastmr.steps.python.functions import (
    BoundPythonMapper,
    PythonPartitioner,
    PythonReducer,
    StepRun,
    bare_function,
)  # fmt: skip
from fastmr.steps.task import Task, current_task
from fastmr.threads import ordered_map


class Wrapper:
    """A step that is proved to keep no state runs on threads, as the engine's own steps do."""

    def __init__(self, plain: Any, programs: Programs, is_pure: bool) -> None:
        self.plain, self.programs = plain, programs
        self.runs: Any = "native" if is_pure else "python"
        self.stateless = is_pure or getattr(plain, "stateless", False)

    def __getstate__(self) -> bytes | dict[str, Any]:
        from fastmr.steps.python.step_pickle import pickled

        return pickled(vars(self)) if self.runs == "native" else vars(self)

    def __setstate__(self, state: bytes | dict[str, Any]) -> None:
        import pickle

        vars(self).update(pickle.loads(state) if isinstance(state, bytes) else state)


class CompiledMapper(Wrapper, BoundMapper):
    plain: BoundPythonMapper
    threads = 1  # That would be idle while one of its tasks runs.

    def __init__(self, plain: BoundPythonMapper, programs: Programs, is_pure: bool) -> None:
        super().__init__(plain, programs, is_pure)
        self.shape = plain.shape

    def new_run(self, task: Task) -> StepRun:
        return self.plain.new_run(task)

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        run = self.plain.new_run(task)
        function = yield from run.start(self.plain.step, "map")
        blocks, keys = iter(blocks), run.emitter.keys
        is_shared = self.threads > 1 and self.programs.is_pure(function)
        with closing(Life(self.programs, function, run, task)) as life:
            for rows in blocks:
                yield from self._map_block(life, rows)
                if is_shared and keys.kinds and life.is_steady:
                    if run.emitter.count:
                        yield run.take()
                    yield from self._map_on_threads(function, blocks, run, task)
        yield from run.finish()

    def _map_block(self, life: Life, rows: Rows) -> Iterator[Records]:
        interpret = partial(self.plain.interpret, life.function, life.run, rows)
        merge = partial(Fallback(self.plain, life.function, life.run, life.task, None).merged, rows)
        return life.records(*self.call_for(rows), 0, rows.size, interpret, merge=merge)

    def _map_on_threads(
        self, function: object, blocks: Iterator[Rows], first: StepRun, task: Task
    ) -> Iterator[Records]:
        """For a Mapper whose setup must run once for the task, but whose `map` keeps no state."""

        def apart(rows: Rows) -> tuple[list[Records], Task]:
            own, keys = task.for_thread(), first.emitter.keys
            run = self.plain.new_run(own)
            run.emitter.keys.assume(keys.kinds, keys.as_tuple)
            with own.as_current(), closing(Life(self.programs, function, run, own)) as life:
                made = list(self._map_block(life, rows))
            return [*made, run.take()] if run.emitter.count else made, own

        with closing(ordered_map(apart, blocks, self.threads, cancel=task.cancelled)) as outputs:
            for made, own in outputs:
                task.absorb(own.tally)
                yield from made

    def call_for(self, rows: Rows) -> tuple[Call, Sequence[Column]]:
        columns, names, _ = self.plain.arguments(rows)
        kinds = tuple(column.kind for column in columns)
        call = Call("mapper", kinds, self.plain.key_count, parses_json=self.plain.parses_json)
        return call if names is None else call._replace(names=tuple(names)), columns


class TypedMapper(CompiledMapper, NativeMapper):
    """A pure mapper, on the bet that it yields only what its native code does.

    Its output then has a shape before it runs, so it joins the engine's native loop, and numbers
    stay numbers. If CPython yields something else, the stage is planned again.
    """

    def __init__(self, mapper: CompiledMapper, shape: Shape, sample: Rows) -> None:
        super().__init__(mapper.plain, mapper.programs, True)
        self.shape, self._sample = shape, [c.packed() for c in mapper.call_for(sample)[1]]
        self._call = mapper.call_for(sample)[0]

    def new_run(self, task: Task) -> StepRun:
        (key, value), shape = self.plain.declared, self.shape
        is_narrowed = not value and shape.value.kinds != (Kind.OBJECT,)
        inferred = ["key"] * (not key) + ["value"] * is_narrowed
        return StepRun("mapper", shape.key, shape.value, task, inferred)

    def operators(self, task: Task) -> list[Operator]:
        function, typed, shape = (
            bare_function(self.plain.step, "map"),
            self.new_run(task),
            self.shape,
        )
        fast, slow = (Life(self.programs, function, typed, task) for _ in range(2))
        fallback = Fallback(self.plain, function, self.plain.new_run(task), task, shape)

        def slowly(columns: list[Column], size: int, locate: Any, row: int) -> Iterator[Any]:
            def interpret(start: int, stop: int) -> Iterator[Records]:
                if typed.emitter.count:
                    yield typed.take()
                yield from fallback.span(rows, start, stop)

            rows = Rows(columns, size, locate)
            merge = partial(fallback.merged, rows)
            for each in slow.records(*self.call_for(rows), row, size, interpret, merge=merge):
                yield [*each.keys, *each.values], each.size

        def at_end() -> None:
            fast.close()
            slow.compiled += machine.finished if machine else 0
            slow.close()

        machine = fast.enter(self._call, self._sample)
        if machine is None:
            raise Replan
        return [MachineOperator(machine, shape.key.kinds + shape.value.kinds, slowly, at_end)]


class CompiledReducer(Wrapper, ReduceStep):
    plain: PythonReducer
    is_spread = False  # Whether threads may take a stretch each, and hold all of its output.
    is_order_free = False

    def sees_order(self, shape: Shape | None) -> bool:
        return not self.is_order_free

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        stretches, schema = self.plain.regrouped(stretches, shuffled and shuffled.schema)
        # A task has one long group in hand at a time. The rest of its share is for the merge.
        memory = shuffled.memory * shuffled.threads * 2 // 3 if shuffled else 0
        live = partial(self.live, step=self.plain.step, schema=schema, task=task, memory=memory)
        if not (self.is_spread and shuffled and shuffled.threads > 1):
            yield from live(self.plain.new_run(task), stretches=stretches)
            return
        for stretch in stretches:
            if stretch.continues:
                long = _through_its_group(stretch, stretches)
                yield from live(self.plain.new_run(task), stretches=long)
            else:
                yield partial(self._apart, stretch, schema, task)

    def _apart(self, stretch: Stretch, schema: Schema | None, task: Task) -> Records:
        own = task.for_thread()
        run = self.plain.new_run(own)
        with own.as_current():
            made = list(self.live(run, self.plain.step, [stretch], schema, own))
        for name, count in own.tally.counters.items():
            task.tally.count(name, count)
        return joined_records(made or [run.take()])

    def combine(
        self, stretches: Iterator[Stretch], schema: Schema, task: Task
    ) -> Iterator[Reduced]:
        stretches, grouping = self.plain.regrouped(stretches, schema)
        return self.live(*self.plain.new_combining(schema.shape, task), stretches, grouping, task)

    def live(
        self,
        run: StepRun,
        step: Any,
        stretches: Iterable[Stretch],
        schema: Schema | None,
        task: Task,
        memory: int = 0,
    ) -> Iterator[Records]:
        function = yield from run.start(step, "reduce")
        if schema:
            batches = (schema.groups(stretch.gather()) for stretch in stretches)
            with closing(Life(self.programs, function, run, task)) as life:
                interpret = partial(self.plain.interpret, function, run, schema.shape)
                call = reducer_call(schema.shape)
                yield from reduce_groups(life, call, batches, interpret, memory)
        yield from run.finish()


def reducer_call(shape: Shape) -> Call:
    return Call("reducer", (), 0, (shape.key.as_tuple, shape.value.as_tuple))


def _through_its_group(stretch: Stretch, stretches: Iterator[Stretch]) -> Iterator[Stretch]:
    yield stretch
    while stretch.continues:
        yield (stretch := next(stretches))


class CompiledPartitioner(Wrapper, Partitioner):
    """It is pure, so CPython can simply start again on a batch in which a record bails."""

    plain: PythonPartitioner
    by_key = False

    def partitions(self, records: Records, schema: Schema, count: int) -> Column:
        return self.natively(records, count) or self.plain.partitions(records, schema, count)

    def natively(self, records: Records, count: int) -> Column | None:
        shape, columns, task = records.shape, [*records.keys, *records.values], current_task()
        kinds, tuples = tuple(c.kind for c in columns), (shape.key.as_tuple, shape.value.as_tuple)
        call = Call(
            "partitioner", kinds, len(records.keys), tuples, None, ANYTHING, ANYTHING, count
        )
        roots = (self.plain.function, task, dict[str, int]())
        program = self.programs.find(call, roots, columns)
        if (
            not program
            or program.state.members
            or program.counters
            or not self.programs.is_ready(program)
        ):
            return None
        try:
            frozen = self.programs.frozen(program, roots)
        except ValueError:
            return None
        state, chosen = (
            Packed(program.state, roots, self.programs.memory),
            Column.of(Kind.INDEX, ()),
        )
        machine = Machine(program.code.address, kinds, 1, 0, task.stop_if_cancelled)
        machine.hold(state.heap.address, frozen.address, state.address)
        machine.read(columns)
        machine.write_to([chosen], 0)
        while len(chosen) < records.size:
            if machine.run(len(chosen), records.size):
                return None
        return chosen
