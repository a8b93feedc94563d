"""Several jobs, each of which reads what the one before it wrote."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from fastmr.errors import JobError, counted
from fastmr.job import Job, Runnable
from fastmr.plan.stage import Stage, Step


class Pipeline(Runnable):
    """Jobs that run one after another, with one output and one commit.

    The records between two jobs keep their types, and go to disk only if memory is short. The
    output is what Hadoop writes for the same jobs with SequenceFiles between them.

    >>> from fastmr import Count, Words
    >>> count = Job(Words(), Count())
    >>> invert = Job(lambda word, count: [(count, word)], descending=True)
    >>> list(Pipeline(count, invert).run([(0, "to be to")]))
    [(2, 'to'), (1, 'be')]
    """

    def __init__(self, *jobs: Job | Pipeline) -> None:
        for number, job in enumerate(jobs, 1):
            if not isinstance(job, (Job, Pipeline)):
                raise JobError(
                    f"step {number} of the pipeline is {job!r:.60}, not a Job",
                    "write Pipeline(first, second), or Pipeline(*jobs) for a list",
                )
        self.jobs: tuple[Job, ...] = tuple(
            job for each in jobs for job in (each.jobs if isinstance(each, Pipeline) else [each])
        )
        if not self.jobs:
            raise JobError("a pipeline needs at least one job")
        if any(isinstance(job.mapper, Mapping) for job in self.jobs[1:]):
            raise JobError(
                "only the first job of a pipeline can have named inputs",
                "run the jobs before it on their own, and name their Result as one of its inputs",
            )

    def __repr__(self) -> str:
        return f"Pipeline({', '.join(map(repr, self.jobs))})"

    def last_stage(self, input: Any) -> Stage:
        for number, job in enumerate(self.jobs, 1):
            step = Step(number, len(self.jobs)) if len(self.jobs) > 1 else None
            input = job.finished(job.stage(input)._replace(step=step))
        stage: Stage = input
        return stage

    def with_inputs(self, input: Any, **run_options: Any) -> Iterator[tuple[Job, Any]]:
        """Each job and what it reads, for studying it alone. This runs all but the last."""
        from fastmr.runtime.execute import run_as_step
        from fastmr.runtime.runner import RunOptions

        for job in self.jobs[:-1]:
            yield job, input
            input = run_as_step(job.last_stage(input), RunOptions(**run_options))
        yield self.jobs[-1], input

    def step_with_input(self, step: int | None, input: Any, **run_options: Any) -> tuple[Job, Any]:
        """One of `with_inputs`, by its number from 1, which a single job does not need."""
        count = len(self.jobs)
        if step not in range(1, count + 1) and (step is not None or count > 1):
            raise JobError(
                f"the pipeline has {counted(count, 'step')}, so one must be chosen",
                f"pass --step (step=) with a number from 1 to {count}",
            )
        return next(islice(self.with_inputs(input, **run_options), (step or 1) - 1, None))
