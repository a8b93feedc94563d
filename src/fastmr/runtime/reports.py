"""What a run says about itself."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from fastmr.tuples import NamedTuple

MAP_COUNTERS = ("MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS")
ALL_COUNTERS = (
    *MAP_COUNTERS,
    "MAP_OUTPUT_BYTES",
    "COMBINE_INPUT_RECORDS",
    "COMBINE_OUTPUT_RECORDS",
    "REDUCE_INPUT_GROUPS",
    "REDUCE_INPUT_RECORDS",
    "REDUCE_OUTPUT_RECORDS",
)


class TaskAttempt(NamedTuple):
    worker: str  # Its address.
    started: float  # As `time.time()`.
    seconds: float  # For one that did not win, until the winner finished.
    outcome: str  # "won", "stopped" because another won, or "lost" with its worker.


class TaskReport(NamedTuple):
    phase: str  # "map" or "reduce"; "recombine" in a salted job, and "order" for `order_by`.
    number: int
    records: int  # That it was given.
    bytes: int  # That a map read, or a reducer wrote.
    seconds: float
    started: float  # As `time.time()`.
    output_records: int
    groups: int = 0
    status: str | None = None  # The last that a command reported.
    log: tuple[str, ...] = ()  # The last lines of its commands' standard error.
    attempts: tuple[TaskAttempt, ...] = ()  # Only on a cluster. The winner comes last.


class StageReport(NamedTuple):
    counters: dict[str, int]
    tasks: list[TaskReport]
    seconds: dict[str, float]  # For each phase.
    plan: str  # Its shuffle: "fold" or "sort".
    notes: Sequence[str] = ()  # If it was long: why any Python step of it was interpreted.

    def finished_by(self, sequel: StageReport, phase: str, replaced: Iterable[str]) -> StageReport:
        """One report on this stage and the next, which takes the name `phase`."""
        counters = self.counters | {name: sequel.counters[name] for name in replaced}
        for name, count in sequel.counters.items():
            if "/" in name:  # The job's own.
                counters[name] = counters.get(name, 0) + count
        tasks = [task._replace(phase=phase) for task in sequel.tasks if task.phase != "map"]
        seconds = self.seconds | {phase: sum(sequel.seconds.values())}
        return StageReport(counters, self.tasks + tasks, seconds, self.plan, self.notes)

    def prepared_by(self, earlier: StageReport) -> StageReport:
        """One report on this stage and on one that ran only to make its input ready."""
        counters = dict(self.counters)
        for name in earlier.counters.keys() - ALL_COUNTERS[1:]:
            counters[name] = counters.get(name, 0) + earlier.counters[name]
        seconds = {"join": 0.0} | self.seconds
        seconds["join"] += sum(earlier.seconds.values())
        return self._replace(counters=counters, seconds=seconds)


def stage_counters(counted: Mapping[str, int], has_reducers: bool) -> dict[str, int]:
    """Hadoop's counters in Hadoop's order, even those that stayed at 0, and then any others."""
    counters = dict.fromkeys(ALL_COUNTERS if has_reducers else MAP_COUNTERS, 0)
    return counters | dict(sorted(counted.items()))


def overall_counters(reports: Sequence[StageReport]) -> dict[str, int]:
    """The last stage's counters of Hadoop's, and the sums of all the others."""
    counters = dict(reports[-1].counters)
    for report in reports[:-1]:
        for name in report.counters.keys() - ALL_COUNTERS:
            counters[name] = counters.get(name, 0) + report.counters[name]
    return stage_counters(counters, ALL_COUNTERS[-1] in counters)
