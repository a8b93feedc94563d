"""Loads where one pass cannot give them: from a real map side, for one reducer count."""

from __future__ import annotations

from typing import Any

from fastmr.errors import JobError
from fastmr.lab.profile.census import merged_windows
from fastmr.lab.profile.loads import Loads, new_cells
from fastmr.plan.plan import Steps
from fastmr.runtime.execute import RunOptions, driving
from fastmr.steps.partition.partitioners import ByHash


def mapped_loads(steps: Steps, given: Any, options: RunOptions, combined: bool) -> Loads:
    """Run the map side for real, and count what it leaves for each reducer."""
    count, cells = steps.num_reducers, new_cells(steps.num_reducers)
    with driving(steps, given, options._replace(plan="sort")) as (driver, _):
        if not combined:  # Only now, since the combiner has a say in what the mapper emits.
            driver.plan = driver.plan.for_task()._replace(combiner=None, python_steps=b"").sealed()
        try:
            maps = driver.map()
        except JobError as error:  # The mapper has run before, so the fault is a later step's.
            if isinstance(steps.partitioner, ByHash):
                raise
            return Loads(count, [], [], [], error.message)
        shuffled = driver.shuffled(maps)
        for part, run in driver.partition_runs(maps).items():
            assert shuffled is not None
            schema = shuffled.schema
            for window in merged_windows(driver, run):
                batch = window.gather()
                records = schema.records(batch)
                cells[3 * part] += len(batch) - window.continues
                cells[3 * part + 1] += records.size
                cells[3 * part + 2] += records.hadoop_bytes()
    return Loads.from_cells(cells)
