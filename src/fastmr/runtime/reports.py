"""What a run says about itself."""

from __future__ import annotations

from typing import Literal, NamedTuple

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


class TaskReport(NamedTuple):
    phase: Literal["map", "reduce", "recombine"]  # The last is a salted job's second step.
    number: int
    records: int  # That it was given.
    bytes: int  # That a map read, or a reducer wrote.
    seconds: float
    started: float  # As `time.time()`.
    output_records: int
    groups: int = 0
    status: str | None = None  # The last that a command reported.
    log: tuple[str, ...] = ()  # The last lines of its commands' standard error.
