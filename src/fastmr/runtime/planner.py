"""Making a stage ready to run: its plans, its splits and its budget."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, TypeAlias

from fastmr.errors import JobError
from fastmr.formats.source import Source, Split
from fastmr.plan.budget import Budget, library_memory, memory_limit
from fastmr.plan.machine import usable_cores
from fastmr.plan.plan import Plan, make_plans
from fastmr.plan.stage import Stage
from fastmr.tuples import NamedTuple

Compile: TypeAlias = Literal["auto"] | bool

_SMALLEST_COMPILED = 64 << 10  # Below this many bytes of input, even asking takes too long.
_SMALLEST_FOR_FORMULAS = 2 << 20
_ROWS_BEFORE_COMPILING = 8192  # A job that stops after its first rows never needs the compiler.


class Planned(NamedTuple):
    """A stage that is ready to run. Each list has an item for each of its inputs."""

    stage: Stage
    sources: Sequence[Source]
    plans: Sequence[Plan]
    splits: Sequence[Sequence[Split]]
    budget: Budget
    notes: Sequence[str] = ()  # On the Python steps that were not compiled.
    cautious: Callable[[], Planned] | None = None  # The plan to take if a mapper raises Replan.


class Planner(NamedTuple):
    workers: int | None
    memory: int | str | None
    compile: Compile

    def plan(self, stage: Stage, sources: Sequence[Source]) -> Planned:
        stage = stage.compiling(self.compile, memory_limit(self.memory) // (4 * usable_cores()))
        plans, splits = make_plans(stage, sources), [source.splits() for source in sources]
        return self._sealed(self._planned(stage, sources, plans, splits))

    def _sealed(self, planned: Planned, bets: bool = True) -> Planned:
        planned = self._compiled(planned, bets)
        return planned._replace(plans=[plan.sealed(bool(self.compile)) for plan in planned.plans])

    def _compiled(self, planned: Planned, bets: bool) -> Planned:
        """The same, with its Python steps as native code if that is wanted and pays."""
        choice, plans, budget = self.compile, planned.plans, planned.budget
        if choice != "auto" and not isinstance(choice, bool):
            raise JobError(f'compile must be "auto", True or False, not {choice!r:.60}')
        if choice and any(plan.reader.formulas for plan in plans):
            planned = self._with_compiled_formulas(planned)
        if not choice or all("python" not in (p.map_runs, p.reducer.runs) for p in plans):
            return planned
        is_eager = choice is True or bool(os.environ.get("FASTMR_COMPILE_EAGERLY"))
        if budget.size < _SMALLEST_COMPILED and not is_eager:
            return planned
        from fastmr.runtime import compiling

        trials = compiling.trials_of(plans, planned.splits)
        if choice is not True and compiling.reason_to_interpret(trials, budget, is_eager):
            compiling.dismiss_llvm(planned.stage, plans[0])
            return planned
        stage, refused = compiling.compiled(
            planned.stage, plans[0], trials, budget, choice is True, is_eager, bets
        )
        sources, plans = planned.sources, make_plans(stage, planned.sources)
        native = self._planned(planned.stage, sources, plans, planned.splits, compiling.LLVM_MEMORY)
        return native._replace(
            notes=[verdict.as_note() for verdict in refused],
            cautious=partial(self._sealed, planned, False),
        )

    def _with_compiled_formulas(self, planned: Planned) -> Planned:
        """Expressions are compiled in the worker's loop, once they have seen a few rows."""
        stage, sources, plans, splits, budget, *_ = planned
        found = [f for plan in plans for f in plan.reader.formulas if f.gains_by_compiling]
        insists = self.compile is True
        given = max((formulas.count_input(budget.size) for formulas in found), default=0)
        if not found or not (insists or given >= _SMALLEST_FOR_FORMULAS):
            return planned
        from fastmr.runtime.compiling import LLVM_MEMORY

        if budget.spare < LLVM_MEMORY:
            return planned
        is_familiar = given - budget.size >= _SMALLEST_FOR_FORMULAS
        for formulas in found:
            formulas.patience = 0 if insists or is_familiar else _ROWS_BEFORE_COMPILING
        return self._planned(stage, sources, plans, splits, LLVM_MEMORY)

    def _planned(
        self,
        stage: Stage,
        sources: Sequence[Source],
        plans: Sequence[Plan],
        splits: Sequence[Sequence[Split]],
        libraries: int = 0,
    ) -> Planned:
        held = sum(source.held for source in sources)
        all_splits = [split for each in splits for split in each]
        conf = stage.conf.updated({"mapreduce.job.maps": len(all_splits)})
        plans = [plan._replace(conf=conf) for plan in plans]
        dearest = max(plans, key=lambda plan: plan.map_runs == "python")
        libraries += library_memory(stage, sources)
        budget = Budget(dearest, all_splits, self.workers, self.memory, libraries, held)
        return Planned(stage, sources, plans, splits, budget)
