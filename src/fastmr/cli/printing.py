"""Running a job for a command: rows go to standard output, and the summary to standard error."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

from fastmr.cli.options import chosen_cure, prepared_job, run_options
from fastmr.errors import JobError, clipped, counted, printable
from fastmr.formats.passed_over import is_passed_over
from fastmr.job import Job, Runnable
from fastmr.result import Result
from fastmr.runtime.reports import StageReport
from fastmr.storage import name_of


def prepared(job: Runnable, given: Any, args: argparse.Namespace) -> Runnable:
    if isinstance(job, Job):
        return prepared_job(job, given, args)
    if chosen_cure(args):
        raise JobError(
            "a cure for skew is for one job, and this is a pipeline",
            "give that job mr.Balanced as its partitioner, or wrap it in mr.salted",
        )
    return job


def run_and_print(job: Runnable, given: Any, args: argparse.Namespace) -> int:
    started = time.perf_counter()
    output = args.output
    if output is None:
        output = _Terminal() if sys.stdout.isatty() else sys.stdout.buffer
    result = prepared(job, given, args).run(given, output, **run_options(args))
    print_summary(result, args, time.perf_counter() - started)
    return 0


def print_summary(result: Result, args: argparse.Namespace, seconds: float) -> None:
    counters, lines = result.counters, []
    if not args.quiet:
        # If it has no part of its own, as with --partition-by, its named outputs stand for it.
        outputs = list(result.named.values()) if args.output and not result.parts else [result]
        parts, written = sum(len(each.parts) for each in outputs), sum(map(len, outputs))
        folder = args.output and name_of(args.output)
        place = f" in {counted(parts, 'part')} under {folder}" if folder else ""
        read = result.steps[0].counters["MAP_INPUT_RECORDS"]
        lines.append(f"{read:,} records in, {written:,} out{place} ({seconds:.2f} s)")
        lines += _step_lines(result.steps) if len(result.steps) > 1 else ()
        lines += _named_lines(result, "written") if result.parts else ()
        own = [name for name in counters if "/" in name and not is_passed_over(name)]
        lines += [f"  {name}: {counters[name]:,}" for name in own]
        lines += [f"  {note}" for note in result.notes]
        lines += _last_words(result)
    lines += map(str, result.passed_over)  # Even when quiet: no loss is silent.
    lines += () if args.output else _named_lines(result, "not written: name a folder with -o")
    for line in lines:
        print(printable(line), file=sys.stderr)


def _step_lines(steps: Sequence[StageReport]) -> Iterator[str]:
    for number, (counters, _, seconds, *_) in enumerate(steps, 1):
        read = counters["MAP_INPUT_RECORDS"]
        written = counters.get("REDUCE_OUTPUT_RECORDS", counters["MAP_OUTPUT_RECORDS"])
        yield f"  step {number}: {read:,} in, {written:,} out ({sum(seconds.values()):.2f} s)"


def _named_lines(result: Result, fate: str) -> Iterator[str]:
    if result.named:
        first, others = clipped(next(iter(result.named))), len(result.named) - 1
        count = sum(map(len, result.named.values()))
        more = f" and {others:,} more" if others else ""
        yield f'  {counted(count, "record")} for the output "{first}"{more} {fate}'


def _last_words(result: Result) -> list[str]:
    """The end of what the job's commands wrote to standard error."""
    said = [
        f"  {task.phase} task {task.number}: {clipped(line.expandtabs(), 200)}"
        for step in result.steps
        for task in step.tasks
        for line in (*task.log, *([f"status: {task.status}"] if task.status else []))
    ]
    return said[-10:]


class _Terminal:
    """Prints lines so that nothing in them can act on the terminal."""

    def __init__(self) -> None:
        self._unfinished = b""

    def write(self, chunk: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        for line in lines:
            print(*map(printable, line.decode("utf-8", "surrogateescape").split("\t")), sep="\t")

    def flush(self) -> None:
        if self._unfinished:
            self.write(b"\n")
        sys.stdout.flush()
