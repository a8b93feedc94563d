"""Letting a command take an mrjob script, whose arguments are mixed with the command's flags."""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fastmr.compat.mrjob import pipeline, session
from fastmr.errors import JobError, printable
from fastmr.formats.source import Input
from fastmr.pipeline import Pipeline
from fastmr.records.shape import Place
from fastmr.steps.blame import blaming

_MASK = "--\0"  # No argument can hold a NUL, so a word that starts with this is nobody's flag.


class ScriptSession(session.Session):
    """It gathers the command's own flags in `args`, from before the script and after it."""

    def __init__(self, parser: argparse.ArgumentParser, arguments: Sequence[str]) -> None:
        self._parser, self._has_job = parser, False
        self.args = argparse.Namespace(session=self)
        parser.allow_abbrev = False
        scripts = [i for i, word in enumerate(arguments) if word.endswith(".py")]
        scripts += [i for i, word in enumerate(arguments) if os.path.isfile(word)]
        at = scripts[0] if scripts else len(arguments)
        if self._parse(arguments[:at]) or not scripts:
            parser.error("a script is needed, and its inputs and options come after it")
        self._script, *self._arguments = arguments[at:]

    def _parse(self, words: Sequence[str]) -> list[str]:
        """Return the words that are not the command's."""
        # The fillers take up any positional arguments that the command has, and the mask ends them.
        fillers = [f"\0{i}" for i in range(2)]
        rest = self._parser.parse_known_args([*fillers, _MASK, *words], self.args)[1]
        self.args.job, self.args.inputs = None, []
        return rest[rest.index(_MASK) + 1 :]

    def take_flags(self, arguments: Sequence[str], jobs_own: Collection[str]) -> Sequence[str]:
        def masked(word: str) -> str:
            is_jobs = {word.partition("=")[0], word[:2]} & {*jobs_own, "-h", "--help", "-D"}
            return _MASK + word if is_jobs else word

        self._has_job = True
        return [word.removeprefix(_MASK) for word in self._parse(list(map(masked, arguments)))]

    def run_script(self) -> None:
        name, before = printable(self._script), session.current
        if not os.path.isfile(self._script):
            raise JobError(f"{name}: no such script")
        session.current, ending = self, None
        try:
            with blaming("script", lambda: Place(name)):
                try:
                    session.run_script(self._script, self._arguments)
                except (SystemExit, BrokenPipeError) as error:  # Neither is a fault of the script.
                    ending = error
        finally:
            session.current = before
        if ending:
            raise ending
        if not self._has_job:
            raise self._ran_no_job()

    def _ran_no_job(self) -> JobError:
        return JobError(
            f"{printable(self._script)}: ran no job",
            'end it with `if __name__ == "__main__": YourJob.run()`',
        )


class _Found(BaseException):
    """Carries a job out of its script, past any `except Exception` there."""


class Studying(ScriptSession):
    """For the commands that study a job. It stops the script at the first that it would run."""

    def run_options(self, job: Any) -> dict[str, Any]:
        raise _Found(job)

    def launch(self, job: Any) -> None:
        raise _Found(job)

    def found(self) -> argparse.Namespace:
        try:
            self.run_script()
        except _Found as found:
            self.args.mrjob = found.args[0]
            return self.args
        raise self._ran_no_job()


@contextmanager
def pipeline_of(job: Any, args: argparse.Namespace) -> Iterator[tuple[Pipeline, Input]]:
    settings = pipeline.run_options(job, vars(args))
    args.workers, args.temp_dir = settings["workers"], settings["temp_dir"]
    if getattr(args, "html", None):
        args.html = pipeline.anchored(args.html)
    properties = dict(getattr(args, "properties", ())) | (job.options.jobconf or {})
    if isinstance(count := getattr(args, "reducers", None), int):
        properties["mapreduce.job.reduces"] = count
    job.options.jobconf = properties
    with pipeline.prepared(job, settings) as (jobs, given, args.remarks):
        yield jobs, given
