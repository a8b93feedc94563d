"""Running the stages that a source needs before it can be read, as one with a join does."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from typing import Any

from fastmr.formats.pairs import PairSource
from fastmr.formats.source import Source, Tally
from fastmr.formats.wrapped import WrappedReader
from fastmr.plan.stage import Stage
from fastmr.plan.staged import Pending, Staged
from fastmr.runtime.planner import Planned
from fastmr.runtime.reports import StageReport
from fastmr.thresholds import THRESHOLDS


def prepared_sources(runner: Any, planned: Planned) -> Sequence[Source]:
    """`planned` was made over the sources as they are, and so shows what is wanted of them."""
    stages, sources = _EarlierStages(runner, planned), list(planned.sources)
    for number, (source, plan) in enumerate(zip(planned.sources, planned.plans, strict=True)):
        if isinstance(source, Staged):
            reader = plan.reader
            while isinstance(reader, WrappedReader):
                reader = reader.inner
            assert isinstance(reader, Pending)
            sources[number] = source.prepared(reader.wants, stages)
    runner.preparations.append(StageReport(stages.tally.counters, [], {}, ""))
    return sources


class _EarlierStages:
    def __init__(self, runner: Any, planned: Planned) -> None:
        self._runner = runner
        self._conf = planned.stage.conf
        self.tally = Tally()
        self.room = planned.budget.spare // 2
        self.threads = planned.budget.workers
        self.reducers = 1  # Which uses every core of one machine.
        if runner.cluster:
            self.room = min(self.room, THRESHOLDS.largest_sent_table)
            self.reducers = runner.cluster.slots

    def run(self, stage: Stage) -> PairSource:
        runner = self._runner
        planned = runner.plan(stage._replace(conf=self._conf, shuffle="sort"))
        output = runner.run(planned, runner.store(planned))
        runner.preparations.append(runner.reports.pop())
        if stage.num_reducers:  # A shuffle means that memory is short.
            gc.collect()
        return PairSource(output.batches() or (), output.shape or planned.plans[0].mapper.shape)
