"""The loads for one count, from a real map phase, for jobs whose keys do not decide them."""

from __future__ import annotations

from fastmr.errors import JobError
from fastmr.lab.loads import Loads, new_cells
from fastmr.lab.profile.census import planned_from, prepared_inputs
from fastmr.plan.stage import Stage
from fastmr.runtime.planner import Planned
from fastmr.runtime.runner import Runner, RunOptions
from fastmr.shuffle.runs import windows
from fastmr.steps.partition.partitioners import ByHash


def mapped_loads(stage: Stage, options: RunOptions, combined: bool) -> Loads:
    """Run the map side for real, and count what it leaves for each reducer."""
    count, cells = stage.num_reducers, new_cells(stage.num_reducers)
    with Runner(options) as runner:
        planned = runner.plan(stage._replace(shuffle="sort"))
        if stage.combiner and not combined:  # A combiner can affect what the mapper emits.
            planned = planned_from(runner, planned, _without_combiner)
        try:
            mapped = runner.map(planned)
        except JobError as error:  # The mapper has worked before, so a later step has failed.
            if isinstance(stage.partitioner, ByHash):
                raise
            return Loads(count, [], [], [], error.message)
        shuffled = mapped.shuffled()
        for part, run in mapped.partitions(runner.scratch, planned.budget):
            assert shuffled is not None
            schema = shuffled.schema
            for window in windows(run, True):
                batch = window.gather()
                records = schema.records(batch)
                cells[3 * part] += len(batch) - window.continues
                cells[3 * part + 1] += records.size
                cells[3 * part + 2] += records.hadoop_bytes()
    return Loads.from_cells(cells)


def _without_combiner(own: Planned) -> Stage:
    return own.stage._replace(inputs=prepared_inputs(own), combiner=None)
