"""Replacing a stage's Python steps with compiled ones, where that is worth its time."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from fastmr.compiler import llvm_process
from fastmr.formats.source import Split
from fastmr.plan.budget import MB, Budget
from fastmr.plan.plan import Plan
from fastmr.plan.stage import Stage, StageInput
from fastmr.steps.base import BoundMapper, MapStep
from fastmr.steps.python.trial import Trial
from fastmr.steps.wrapping import AlreadyBound, Rewriting, Rewritten
from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple

if TYPE_CHECKING:
    from fastmr.steps.python.compiled.verdicts import Verdict

LLVM_MEMORY = 72 * MB
# What loading LLVM takes, and then compiling one small step.
_LOADING_SECONDS, _STEP_SECONDS = 0.06, 0.025
_LEAST_HEAP = 4 * MB
# What to import while LLVM is busy with the mappers.
_LIKELY_NEXT = (
    "fastmr.compiler.linking",
    "fastmr.runtime.scheduler",
    "fastmr.shuffle.folding",
    "fastmr.shuffle.sorting",
    "queue",
)


class Compiled(NamedTuple):
    stage: Stage
    refused: Sequence[Verdict]


def reason_to_interpret(trials: Sequence[Trial], budget: Budget, is_eager: bool) -> str | None:
    """Why a run that may choose would compile nothing. If it `is_eager`, no input is too small."""
    monitoring = getattr(sys, "monitoring", None)
    if sys.gettrace() or (monitoring and (monitoring.get_tool(0) or monitoring.get_tool(1))):
        return "a debugger or a coverage tool is watching"
    if budget.spare < LLVM_MEMORY + _LEAST_HEAP:
        return "the memory limit leaves no room for the compiler"
    steps = len(trials) + max((trial.later_steps for trial in trials), default=0)
    cost = steps * _STEP_SECONDS + (
        0 if "fastmr.compiler.program" in sys.modules else _LOADING_SECONDS
    )
    if not is_eager and sum(trial.seconds for trial in trials) < cost:
        return "the input is so small that interpreting it is quicker than compiling"
    return None


def trials_of(plans: Sequence[Plan], splits: Sequence[Sequence[Split]]) -> list[Trial]:
    later = plans[0].combiner, plans[0].partitioner, plans[0].reducer
    count = sum(getattr(step, "cost", 1) for step in later if step and step.runs == "python")
    return [
        Trial(plan.reader, _unwrapped(plan.mapper), own, plan.conf, count)
        for plan, own in zip(plans, splits, strict=True)
    ]


def compiled(
    stage: Stage,
    plan: Plan,
    trials: Sequence[Trial],
    budget: Budget,
    insists: bool,
    is_eager: bool,
    bets: bool,
    hurries: bool = True,
) -> Compiled:
    """If it `bets`, a mapper may raise Replan."""
    from fastmr.compiler.loading import is_busy, preload

    preload()
    from fastmr.steps.python.compiled.choice import Chooser, unseen_narrowing

    if bets and (folded := _by_shortcut(stage, plan, trials, budget, is_eager)):
        return folded
    heap = max((budget.spare - LLVM_MEMORY) // (4 * budget.workers), _LEAST_HEAP)
    threads = budget.map_workers(False) // max(sum(len(trial.splits) for trial in trials), 1)
    is_brief = not insists and sum(trial.seconds for trial in trials) < THRESHOLDS.brief_seconds
    chooser, count = Chooser(insists, is_eager, is_brief, heap, threads), stage.num_reducers
    chooser.hurries = hurries and not insists  # Or a later step could be blamed first.
    narrows = unseen_narrowing(plan.combiner, plan.reducer) if len(trials) == 1 else None
    chosen = [chooser.mapper(trial, bets and count > 0, narrows) for trial in trials]
    inputs = tuple(
        StageInput(
            each.source, AlreadyBound(each.mapper, trial.reader, _wrapped_as(each.mapper, mapper))
        )
        for each, trial, (mapper, _) in zip(stage.inputs, trials, chosen, strict=True)
    )
    written, stage, given, trial = stage, stage._replace(inputs=inputs), chosen[0][1], trials[0]
    if count:
        combiner = chooser.reducer(stage.combiner, "combiner", given, trial)
        reducer = chooser.reducer(stage.reducer, "reducer", given, trial)
        if stage.ordering.group_fields is None and plan.ordering.comparator is None:
            shapes = [mapper.shape for mapper, _ in chosen]
            reducer = chooser.without_order(reducer, combiner, shapes)
        stage = stage._replace(combiner=combiner, reducer=reducer)
    if count > 1:
        stage = stage._replace(
            partitioner=chooser.partitioner(stage.partitioner, given, count, trial)
        )
    for name in takewhile(lambda _: is_busy(), _LIKELY_NEXT):
        import_module(name)
    if chooser.was_hasty():
        return compiled(written, plan, trials, budget, insists, is_eager, bets, False)
    if count and given and all(mapper.runs == "native" for mapper, _ in chosen):
        needs_llvm = chooser.compile_ahead(stage.combiner or stage.reducer, given, trial)
        if not (needs_llvm or stage.combiner or is_busy()):
            dismiss_llvm(stage, plan)
    return Compiled(stage, chooser.refused)


def dismiss_llvm(stage: Stage, plan: Plan) -> None:
    """End its process now, which takes milliseconds, unless a later job or a script may want it."""
    if not stage.step and "command" not in (plan.map_runs, plan.reducer.runs):
        llvm_process.end()


def _by_shortcut(
    stage: Stage, plan: Plan, trials: Sequence[Trial], budget: Budget, is_eager: bool
) -> Compiled | None:
    if not (getattr(stage.reducer, "shortcut", None) and stage.num_reducers and len(trials) == 1):
        return None
    from fastmr.steps.python.compiled.folded import FoldedReducer
    from fastmr.steps.python.compiled.shortcut import shortened

    if not (found := shortened(trials[0], stage.combiner, stage.reducer)):
        return None
    steps: dict[str, Any] = {"combiner": None, "reducer": found[1]}
    stage, plan = stage._replace(**steps), plan._replace(**steps)
    chosen = compiled(stage, plan, [found[0]], budget, False, is_eager, True)
    return chosen if isinstance(chosen.stage.reducer, FoldedReducer) else None


def _unwrapped(mapper: BoundMapper) -> BoundMapper:
    return mapper.inner if isinstance(mapper, Rewritten) else mapper


def _wrapped_as(step: MapStep, mapper: BoundMapper) -> BoundMapper:
    return Rewritten(mapper, step.rewrite) if isinstance(step, Rewriting) else mapper
