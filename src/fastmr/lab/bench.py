"""Timing a job with several reducer counts and cures. Each run has a new process."""

from __future__ import annotations

import glob
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal

from fastmr.errors import FastMRError, JobError, clipped
from fastmr.job import Job
from fastmr.lab.advice.rules import Cure, require_positive
from fastmr.lab.cures.salting import cured
from fastmr.lab.profile.profile import profile
from fastmr.lab.timed_run import Run, load, memory, save
from fastmr.lab.timings import Timing, Timings
from fastmr.plan.stage import PlanName
from fastmr.runtime.runner import RunOptions
from fastmr.steps.python.step_pickle import pickled
from fastmr.storage.scratch import Scratch, local_only

CURES = ("none", "balanced", "salted")
_SAMPLE_SECONDS = 0.02
_CHILD = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from fastmr.lab.timed_run import main; main(sys.argv[1])"
)


def bench(
    job: Job,
    input: Any,
    reducers: Iterable[int] = (1, 2, 4, 8),
    *,
    cures: Iterable[Cure | Literal["none"]] = ("none",),
    salts: int | None = None,
    repeats: int = 3,
    slots: int | None = None,
    plan: PlanName = "sort",
    on_run: Callable[[int, int], object] = lambda done, total: None,
    **run_options: Any,
) -> Timings:
    """Time the job with each count and cure, writing real parts to a temporary folder.

    The advised count is always timed too, and is the result's `advised`.

    The default plan is the sort, because a fold hides skew. With `slots`, the reduce
    phase is also projected for a cluster. `on_run` is told how many runs are done, of how many.
    """
    require_positive(repeats=repeats, slots=slots)
    names: list[Any] = list(dict.fromkeys([cures] if isinstance(cures, str) else cures))
    if not names or not set(names) <= set(CURES):
        raise JobError(f"cures must be some of {', '.join(CURES)}, not {names!r:.60}")
    found = profile(job, input, **run_options)  # This also warms the page cache.
    found.require_rereadable("a benchmark runs the job many times")
    jobs = {name: cured(found, None if name == "none" else name, salts) for name in names}
    sweep = found.sweep(reducers, slots=slots)
    timings = [
        Timing(loads.reducers, name, [], loads.rejected)
        for loads in sweep
        for name in (names if loads.reducers else ["none"])  # With no shuffle, nothing is skewed.
    ]
    count = sweep.advice.reducers
    advised = next((t for t in timings if (t.reducers, t.cure) == (count, "none")), None)
    extra = [Timing(count, "none", [])] if count and not advised else []
    options = RunOptions(**run_options)._replace(plan=plan, progress=False)
    if scheduler := getattr(options.cluster, "scheduler", None):  # A Client cannot be pickled.
        options = options._replace(cluster=scheduler.address)
    # Each round runs every setting once, so that a busy moment cannot slow all runs of one setting.
    runs = [timing for timing in timings + extra if not timing.rejected] * repeats
    for done, timing in enumerate(runs):
        on_run(done, len(runs))
        stage = jobs.get(timing.cure, job).replace(num_reducers=timing.reducers).last_stage(input)
        timing.runs.append(_run_apart((stage, options), options))
    return Timings(sweep, timings, advised or next(iter(extra), None))


def _run_apart(work: object, options: RunOptions) -> Run:
    """A new process has no memory or compiled code left from the run before."""
    with Scratch(local_only(options.temp_dir)) as scratch:
        try:
            save(scratch.folder, "work", pickled(work))
        except (TypeError, pickle.PicklingError) as error:
            raise JobError(
                f"the job or its input cannot be sent to a new process: {clipped(str(error), 200)}",
                "give the input as files or an Arrow table",
            ) from error
        command = [sys.executable, "-c", _CHILD, scratch.folder, *sys.path]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2) as child:
            try:
                peak = 0
                while child.poll() is None:
                    peak = max(peak, _resident_tree(child.pid))
                    time.sleep(_SAMPLE_SECONDS)
            finally:
                child.terminate()
        if child.returncode:
            raise JobError(f"a timed run ended with status {child.returncode}")
        outcome: Run | FastMRError = load(scratch.folder, "outcome")
    if isinstance(outcome, FastMRError):
        raise outcome
    return outcome._replace(peak_memory=max(peak, outcome.peak_memory))


def _resident_tree(process: int) -> int:
    """The resident bytes of a process and of all that it has started."""
    total = memory(process, "VmRSS")
    for path in glob.glob(f"/proc/{process}/task/*/children"):
        with suppress(OSError), open(path) as children:
            total += sum(map(_resident_tree, map(int, children.read().split())))
    return total
