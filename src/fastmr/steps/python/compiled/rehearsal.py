"""Running each Python step of a job for real on a sample, to see how much of that is native."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from typing import Any

from fastmr.compiler.effects import Effects
from fastmr.errors import FastMRError
from fastmr.records.shape import Records, joined_records
from fastmr.steps.python.compiled.folded import FoldedReducer
from fastmr.steps.python.compiled.groups import reduce_groups
from fastmr.steps.python.compiled.life import Life
from fastmr.steps.python.compiled.programs import Programs
from fastmr.steps.python.compiled.steps import CompiledMapper, CompiledPartitioner, reducer_call
from fastmr.steps.python.compiled.verdicts import Verdict, obstacle_of
from fastmr.steps.python.functions import (
    BoundPythonMapper,
    PythonPartitioner,
    PythonReducer,
    StepRun,
)  # fmt: skip
from fastmr.steps.python.trial import Trial, grouped
from fastmr.steps.task import Task

_NO_SAMPLE = "The sample gave it no records, so it could not be tried."


def verdicts(
    plain: Sequence[Any], chosen: Sequence[Any], trials: Sequence[Trial], memory: int
) -> list[Verdict]:
    """`plain` and `chosen` are the plans of each input: as written, and as they would run."""
    found: list[Verdict] = []
    given = None
    for plan, running, trial in zip(plain, chosen, trials, strict=True):
        if isinstance(plan.mapper, BoundPythonMapper):
            verdict, output = _mapper(plan.mapper, trial, memory)
            found.append(_as_run(verdict, running.mapper))
        else:
            output = trial.output()
        given = given or output
    plan, running, task = plain[0], chosen[0], trials[0].new_task()
    if isinstance(plan.combiner, PythonReducer):
        found.append(
            _as_run(_reducer(plan.combiner, "combiner", given, task, memory), running.combiner)
        )
    if isinstance(plan.partitioner, PythonPartitioner):
        found.append(
            _partitioner(
                plan.partitioner, running.partitioner, given, plan.num_reducers, task, memory
            )
        )
    if isinstance(plan.reducer, PythonReducer):
        found.append(
            _as_run(_reducer(plan.reducer, "reducer", given, task, memory), running.reducer)
        )
    return found


def _mapper(plain: BoundPythonMapper, trial: Trial, memory: int) -> tuple[Verdict, Records | None]:
    if trial.sample is None:
        return Verdict.of("mapper", plain.step)._replace(remarks=(_NO_SAMPLE,)), None
    task, rows = trial.new_task(), trial.sample.rows
    call, columns = CompiledMapper(plain, Programs(False, memory), False).call_for(rows)

    def feed(life: Life) -> Iterable[Records]:
        def interpret(start: int, stop: int) -> Any:
            return plain.interpret(life.function, life.run, rows, start, stop)

        return life.records(call, columns, 0, rows.size, interpret)

    return _lived(plain.new_run(task), plain.step, "map", feed, task, memory)


def _reducer(
    plain: PythonReducer, role: str, given: Records | None, task: Task, memory: int
) -> Verdict:
    if given is None:
        return Verdict.of(role, plain.step)._replace(remarks=(_NO_SAMPLE,))
    shape, groups = given.shape, grouped(given)
    run = plain.new_run(task) if role == "reducer" else plain.new_combining(shape, task)[0]

    def feed(life: Life) -> Iterable[Records]:
        def interpret(batches: Any) -> Any:
            return plain.interpret(life.function, run, shape, batches)

        return reduce_groups(life, reducer_call(shape), [groups], interpret, 0)

    return _lived(run, plain.step, "reduce", feed, task, memory)[0]


def _lived(
    run: StepRun,
    step: Any,
    method: str,
    feed: Callable[[Life], Iterable[Records]],
    task: Task,
    memory: int,
) -> tuple[Verdict, Records | None]:
    """One whole life of a step, and its output."""
    verdict = Verdict.of(run.role, step)

    def live() -> Iterable[Records]:
        nonlocal verdict
        function = yield from run.start(step, method)
        remarks = tuple(map(_on_state, Effects(function).doubts[:1]))
        with closing(Life(Programs(False, memory), function, run, task)) as life:
            try:
                yield from feed(life)
            finally:
                verdict = life.verdict()._replace(remarks=remarks)
        yield from run.finish()

    try:
        with task.as_current():
            made = list(live())
    except FastMRError as error:
        remark = f"It failed on the sample: {str(error).splitlines()[0]}"
        return verdict._replace(remarks=(*verdict.remarks, remark)), None
    return verdict, joined_records(made) if made else None


def _on_state(doubt: Any) -> str:
    return f"It may keep state, so each task runs on one core: line {doubt.line} {doubt.what}."


def _as_run(verdict: Verdict, running: Any) -> Verdict:
    """With what the planner makes of the step."""
    remarks = verdict.remarks
    if running is None:
        return verdict._replace(remarks=("It is left out, since the totals are the same without.",))
    if isinstance(running, FoldedReducer):
        remarks += ("It only takes totals of integers, so built-in metrics do that for it.",)
    elif running.runs == "native":
        remarks += ("It keeps no state, so it can run on every core at once.",)
    elif running.stateless:
        remarks = tuple(each for each in remarks if not each.startswith("It may keep"))
    is_plain = isinstance(running, (BoundPythonMapper, PythonReducer))
    return verdict._replace(is_compiled=verdict.is_compiled and not is_plain, remarks=remarks)


def _partitioner(
    plain: PythonPartitioner,
    running: Any,
    given: Records | None,
    count: int,
    task: Task,
    memory: int,
) -> Verdict:
    programs, verdict = Programs(False, memory), Verdict.of("partitioner", plain.function)
    if doubts := programs.doubts(plain.function):
        return verdict._replace(obstacles=(obstacle_of(doubts[0]),))
    if given is None:
        return verdict._replace(remarks=(_NO_SAMPLE,))
    with task.as_current():
        is_native = CompiledPartitioner(plain, programs, True).natively(given, count) is not None
    return verdict._replace(
        is_compiled=running is not plain and is_native,
        obstacles=programs.obstacles(),
        sampled=given.size,
        fell_back=0 if is_native else given.size,
    )
