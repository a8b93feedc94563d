"""Which of a stage's Python steps are compiled, and how far the engine may then rely on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

from fastmr._core import Column, Kind
from fastmr.compiler.outputs import SideType
from fastmr.errors import Replan
from fastmr.records.shape import Records, Shape, Side, joined_records, side_of
from fastmr.steps.base import BoundMapper, ReduceStep
from fastmr.steps.metrics.basic import Count, Mean, Sum
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.partition.partitioners import Partitioner
from fastmr.steps.python.compiled.fallback import shaped
from fastmr.steps.python.compiled.folded import FoldedReducer
from fastmr.steps.python.compiled.folding import cut
from fastmr.steps.python.compiled.groups import with_columns
from fastmr.steps.python.compiled.life import Life, side_type
from fastmr.steps.python.compiled.programs import Programs
from fastmr.steps.python.compiled.protocols import Call, StepProgram
from fastmr.steps.python.compiled.steps import (
    CompiledMapper,
    CompiledPartitioner,
    CompiledReducer,
    TypedMapper,
    reducer_call,
)  # fmt: skip
from fastmr.steps.python.compiled.verdicts import Verdict, obstacle_of
from fastmr.steps.python.functions import (
    BoundPythonMapper,
    PythonPartitioner,
    PythonReducer,
    bare_function,
)  # fmt: skip
from fastmr.steps.python.trial import Trial, grouped

_MOST_FALLING_BACK = 0.2  # Past this share, bails cost more than native code saves.
_PATIENCE = 200_000  # Values that CPython reduces in the time that compiling takes.
_INTEGERS = (Kind.INT32, Kind.INT64)


class Chooser:
    """If it `insists`, a step that cannot be compiled is an error. `memory` is for one heap."""

    def __init__(
        self, insists: bool, is_eager: bool, is_brief: bool, memory: int, threads: int
    ) -> None:
        self._is_brief = is_brief  # Whether CPython would soon be done with the whole stage.
        self._threads = threads  # For each map task, if every split is one.
        self._insists, self._is_eager, self._memory = insists, is_eager, memory
        self._may_lack_values = False  # Metrics pass over missing values, and Python does not.
        self._later: dict[object, StepProgram] = {}  # For the steps that follow the mappers.
        self._unrehearsed: list[Callable[[], object]] = []
        # Whether to choose the later steps while a mapper's machine code is still being made.
        self.hurries = False
        self.refused: list[Verdict] = []

    def _programs(self, patience: int = 0) -> Programs:
        patience = 0 if self._is_eager else patience
        return Programs(self._insists, self._memory, patience, self._is_brief)

    def mapper(
        self, trial: Trial, bets: bool, narrows: Callable[[SideType], bool] | None
    ) -> tuple[BoundMapper, Records | None]:
        """The mapper to run, and some of its output if that can be had without side effects.

        If it `bets`, the mapper may get a shape. `narrows` says which types of value may then be
        plain columns.
        """
        plain, sample, task = trial.mapper, trial.sample, trial.new_task()
        if not isinstance(plain, BoundPythonMapper) or sample is None:
            self._may_lack_values |= not isinstance(plain, BoundPythonMapper)
            return plain, trial.output()
        programs = self._programs()
        if not trial.is_pure:
            mapper = CompiledMapper(plain, programs, False)
            mapper.threads = 1 if plain.stateless else self._threads
            return mapper, None
        programs.known_doubts = ()
        mapper, function = CompiledMapper(plain, programs, True), bare_function(plain.step, "map")
        call, columns = mapper.call_for(sample.rows)
        if bets and not plain.optional:
            emitter, (key, value) = plain.new_run(task).emitter, plain.declared
            call = call._replace(keys=side_type(emitter.keys), values=side_type(emitter.values))
            asked = call._replace(values=None) if narrows and not value else call
            program = programs.find(asked, (function, task, {}), columns)
            if program and program.values and not (value or (narrows and narrows(program.values))):
                program = programs.find(call, (function, task, {}), columns)
            if program and program.keys and program.values and _is_typable(program):
                shape = Shape(
                    key or _side("key", program.keys), value or _side("value", program.values)
                )
                mapper = TypedMapper(mapper, shape, sample.rows)
                if self.hurries:
                    program.compile_ahead()
                if self.hurries and (given := _interpreted(mapper, trial)):
                    self._unrehearsed.append(partial(self._rehearse, mapper, trial, call, columns))
                    return mapper, given
        made = self._rehearse(mapper, trial, call, columns)
        if made is None:
            return plain, trial.output()
        if not made:  # Nothing has borne out the bet, and the job may well have no output.
            return CompiledMapper(plain, programs, True), None
        return mapper, joined_records(made)

    def _rehearse(
        self, mapper: CompiledMapper, trial: Trial, call: Call, columns: Sequence[Column]
    ) -> list[Records] | None:
        """What native code makes of the sample, or None if too much of that falls back."""
        task, function = trial.new_task(), bare_function(mapper.plain.step, "map")
        run = mapper.new_run(task)
        with closing(Life(mapper.programs, function, run, task)) as life:
            assert trial.sample is not None
            size = trial.sample.rows.size
            made = list(life.records(call, columns, 0, size, lambda *span: iter(())))
            verdict = life.verdict()
        if not self._insists and verdict.fell_back > 1 + _MOST_FALLING_BACK * verdict.sampled:
            self.refused.append(verdict._replace(is_compiled=False))
            return None
        return [*made, run.take()] if run.emitter.count else made

    def was_hasty(self) -> bool:
        """Whether a mapper that was chosen in a hurry turns out to be of no use."""
        rehearsals, self._unrehearsed = self._unrehearsed, []
        return not all(rehearse() for rehearse in rehearsals)

    def reducer(self, plain: Any, role: str, given: Records | None, trial: Trial) -> Any:
        """`given` is some of what it will be given."""
        if not isinstance(plain, PythonReducer):
            return plain
        programs = self._programs(_PATIENCE // plain.cost)
        function = bare_function(plain.step, "reduce")
        if given is None or function is None or not programs.is_pure(function):
            return CompiledReducer(plain, programs, False)
        task, groups = trial.new_task(), grouped(given)
        run = (
            plain.new_run(task) if role == "reducer" else plain.new_combining(given.shape, task)[0]
        )
        call = with_columns(reducer_call(given.shape), groups)
        call = call._replace(keys=side_type(run.emitter.keys), values=side_type(run.emitter.values))
        program = programs.find(call, (function, task, {}), [*groups.keys, *groups.values])
        if not (program and program.is_useful):
            return self._refuse(
                plain, Verdict.of(role, function)._replace(obstacles=programs.obstacles())
            )
        # Threads would wait for one another if many groups needed CPython, and processes do not.
        reducer = CompiledReducer(plain, programs, not program.obstacles)
        reducer.is_spread = reducer.runs == "native" and program.is_bounded
        self._later[reducer] = program
        return reducer

    def compile_ahead(self, step: Any, given: Records, trial: Trial) -> bool:
        """Compile the step that follows the maps while they run, if it is likely to be needed.

        Return whether that step may still need LLVM.
        """
        assert trial.sample is not None
        pairs = given.size * trial.sample.total / trial.sample.rows.size
        if step in self._later and pairs > step.programs.patience:
            step.programs.patience = 0
            self._later[step].compile_ahead()
        elif isinstance(step, FoldedReducer) and pairs > _PATIENCE:
            return step.compile_ahead(given, trial.new_task())
        return isinstance(step, CompiledReducer)

    def partitioner(
        self, plain: Partitioner, given: Records | None, count: int, trial: Trial
    ) -> Any:
        if not isinstance(plain, PythonPartitioner):
            return plain
        programs, verdict = self._programs(), Verdict.of("partitioner", plain.function)
        if doubts := programs.doubts(plain.function):
            return self._refuse(plain, verdict._replace(obstacles=(obstacle_of(doubts[0]),)))
        compiled = CompiledPartitioner(plain, programs, given is not None)
        with trial.new_task().as_current():
            if given is None or compiled.natively(given, count):
                return compiled
        verdict = verdict._replace(obstacles=programs.obstacles())
        return self._refuse(plain, verdict) if verdict.obstacles else plain

    def _refuse(self, plain: Any, verdict: Verdict) -> Any:
        if self._insists:
            raise verdict.as_error()
        self.refused.append(verdict)
        return plain

    def without_order(
        self, reducer: ReduceStep, combiner: ReduceStep | None, shapes: Sequence[Shape | None]
    ) -> ReduceStep:
        """If the values are integers, see whether their order matters, and fold them if not."""
        shape = shapes[0]
        if (
            self._may_lack_values
            or shape is None
            or len({each and each.value.kinds for each in shapes}) > 1
        ):
            return reducer
        if not shape.value.fields or not all(kind in _INTEGERS for kind in shape.value.kinds):
            return reducer
        width = len(shape.value.kinds) if shape.value.as_tuple or shape.value.kinds[1:] else None
        steps = [step for step in (reducer, combiner) if step is not None]
        compiled = [
            step for step in steps if isinstance(step, CompiledReducer) and step.runs == "native"
        ]
        cuts = [cut(step.plain.step, width) for step in compiled]
        if len(compiled) < len(steps) or not all(cuts):
            return reducer
        if combiner is None and cuts[0]:
            return FoldedReducer(compiled[0], width, cuts[0])
        if cuts[1] and cuts[1].gives_totals:
            for step in compiled:
                step.is_order_free = True
        return reducer


def unseen_narrowing(
    combiner: ReduceStep | None, reducer: ReduceStep
) -> Callable[[SideType], bool] | None:
    """For which types of value these steps cannot tell a plain column from boxed values."""
    if all(isinstance(step, PythonReducer) for step in (combiner or reducer, reducer)):
        return lambda values: not (values.as_tuple and combiner)
    if combiner is None and isinstance(reducer, MetricReducer):
        totals = (type(m) in (Count, Mean, Sum) and m.column is None for m in reducer.metrics)
        if all(totals):  # Of integers, they then fold.
            return lambda values: not values.as_tuple and tuple(values.kinds) == (Kind.INT64,)
    return None


def _interpreted(mapper: TypedMapper, trial: Trial) -> Records | None:
    """Some of its output, as CPython gives it, if that has the shape that was bet on."""
    made, key = trial.output(), mapper.shape.key
    if made and (made.shape.key.kinds, made.shape.key.as_tuple) == (key.kinds, key.as_tuple):
        with suppress(Replan):
            return shaped(made, mapper.shape)
    return None


def _is_typable(program: StepProgram) -> bool:
    return program.is_useful and not program.has_lists and not program.state.members


def _side(name: str, chosen: SideType) -> Side:
    """In Hadoop, a tuple whose types are not declared is one Text."""
    return side_of(name, chosen.kinds, chosen.as_tuple)._replace(as_text=chosen.as_tuple)
