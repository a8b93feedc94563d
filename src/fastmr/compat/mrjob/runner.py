"""`mrjob.runner`: running a job from a program or a test."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, Self

from fastmr.compat.mrjob import session, util
from fastmr.compat.mrjob.pipeline import prepared, run_options
from fastmr.compat.mrjob.step import StepFailedException
from fastmr.compat.mrjob.tasks import chunks_of
from fastmr.errors import JobError
from fastmr.formats.passed_over import is_passed_over
from fastmr.result import Result
from fastmr.storage import is_url
from fastmr.storage.scratch import Scratch


class MRJobRunner:
    """Unless the job has an --output-dir, its output lasts until `cleanup`."""

    alias = "fastmr"

    def __init__(self, job: Any) -> None:
        self._job = job
        self._held = ExitStack()
        self._output: str | None = job.options.output_dir
        self.result: Result | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.cleanup()

    def cleanup(self, mode: object = None) -> None:
        self._held.close()

    def run(self) -> None:
        if self.result is not None:
            raise JobError("this runner has run its job already", "make another with make_runner()")
        options = run_options(self._job, session.current.run_options(self._job))
        if self._output is None:
            self._output = self._held.enter_context(Scratch(options["temp_dir"])).path("output")
        output = self._output if is_url(self._output) else os.path.abspath(self._output)
        with prepared(self._job, options) as (pipeline, given, _):
            try:
                self.result = pipeline.run(given, output, **options)
            except JobError as error:
                failure = StepFailedException(error.message, error.hint, error.line)
                failure.traceback = error.traceback
                raise failure from error.__cause__

    def get_output_dir(self) -> str | None:
        return self._output

    def cat_output(self) -> Iterator[bytes]:
        if self.result is None:
            raise JobError("there is no output yet", "call run() first")
        return chunks_of(self.result.parts)

    def stream_output(self) -> Iterator[bytes]:
        return util.to_lines(self.cat_output())

    def counters(self) -> list[dict[str, dict[str, int]]]:
        """For each step, the job's own counters by group and by name."""
        found: list[dict[str, dict[str, int]]] = []
        for step in self.result.steps if self.result is not None else ():
            found.append({})
            for label, count in step.counters.items():
                group, slash, name = label.partition("/")
                if slash and not is_passed_over(label):
                    found[-1].setdefault(group, {})[name] = count
        return found
