"""Saying how a job would run, by trying its Python steps on a sample of its input."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from fastmr.errors import printable
from fastmr.plan.plan import make_plans
from fastmr.plan.stage import Stage
from fastmr.runtime import compiling
from fastmr.runtime.planner import Planned
from fastmr.runtime.runner import Runner, RunOptions
from fastmr.runtime.trace import Trace
from fastmr.shuffle.forms import shuffle_of
from fastmr.steps.base import Step
from fastmr.steps.command.verdicts import verdict_on
from fastmr.steps.python.compiled import rehearsal
from fastmr.steps.python.compiled.verdicts import Verdict
from fastmr.steps.task import Task

_SHUFFLES = {
    "none": "There are no reducers, so the map's output is written as it comes.",
    "fold": "Each key's values are folded as they are mapped, and only the keys are sorted.",
    "free": "The map's output is sorted. No step can see the order of a key's values.",
    "input": "The map's output is sorted, and each key's values keep the input's order.",
    "hadoop": "The map's output is sorted, and each key's values come in Hadoop's order.",
}


class Explanation:
    """Printing it gives a report. `jobs` has the same facts, for each job of a pipeline."""

    def __init__(self, stages: Iterable[Stage]) -> None:
        self._studied = list(map(_study, stages))
        self.jobs: list[dict[str, Any]] = [
            {
                "steps": [v.as_json() for v in verdicts],
                "shuffle": shuffle,
                "interprets": reason,
                "records": trace.records,
                "groups": trace.groups,
            }
            for verdicts, shuffle, reason, trace in self._studied
        ]

    def __repr__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        for number, (verdicts, shuffle, reason, trace) in enumerate(self._studied, 1):
            if len(self._studied) > 1:
                yield from [*([""] * (number > 1)), f"Job {number}"]
            for verdict in verdicts:
                yield from verdict.lines()
            if not verdicts:
                yield "The job has no Python steps, so there is nothing to compile."
            yield _SHUFFLES[shuffle]
            if reason:
                yield f"This run would compile nothing, because {reason}."
            yield from trace.lines()


def _study(stage: Stage) -> tuple[Sequence[Verdict], str, str | None, Trace]:
    with Runner(RunOptions(compile=False)) as runner:
        planned = runner.plan(stage)
        plans, budget = planned.plans, planned.budget
        trace = Trace(planned)
        verdicts: list[Verdict] = []
        reason = None
        if any("python" in (plan.map_runs, plan.reducer.runs) for plan in plans):
            trials = compiling.trials_of(plans, planned.splits)
            reason = compiling.reason_to_interpret(trials, budget, False)
            chosen = compiling.compiled(planned.stage, plans[0], trials, budget, False, True, True)
            copies, plans = (
                [plan.for_task() for plan in plans],
                make_plans(chosen.stage, planned.sources),
            )
            verdicts = rehearsal.verdicts(copies, plans, trials, budget.limit // 4)
        verdicts += _on_scripts(planned)
    plan = plans[0]
    shuffle = "fold" if shuffle_of(plan).name == "fold" else plan.order
    return verdicts, shuffle if plan.num_reducers else "none", reason, trace


def _on_scripts(planned: Planned) -> Iterator[Verdict]:
    stage, conf = planned.stage, planned.plans[0].conf
    steps: list[tuple[str, Step | None, Task]] = [
        ("mapper", each.mapper, Task(conf, 0, next(iter(splits), None)))
        for each, splits in zip(stage.inputs, planned.splits, strict=True)
    ]
    if stage.num_reducers:
        steps += [
            ("combiner", stage.combiner, steps[0][2]),
            ("reducer", stage.reducer, Task(conf, 0)),
        ]
    for role, step, task in steps:
        if step and step.command and (verdict := verdict_on(step.command, role, task)):
            yield verdict
