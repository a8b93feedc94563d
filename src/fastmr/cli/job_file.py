"""Loading a job from a Python file."""

from __future__ import annotations

import argparse
import atexit
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from fastmr.cli.options import configured
from fastmr.conf import Conf
from fastmr.errors import JobError, printable
from fastmr.job import DefaultCount, Job
from fastmr.pipeline import Pipeline
from fastmr.records.shape import Place
from fastmr.steps.blame import blaming


def load_job(path: str, args: argparse.Namespace) -> tuple[Job | Pipeline, Any]:
    """The file's job, with the command's properties applied, and its input.

    If the command was given an mrjob script instead, the job is that script's.
    """
    if getattr(args, "mrjob", None):
        from fastmr.cli.mrjob_script import pipeline_of

        found: tuple[Pipeline, Any] = args.held.enter_context(pipeline_of(args.mrjob, args))
        return found
    name = printable(path)
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise JobError(f"{name}: cannot be read: {error.strerror}") from None
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))  # As `python JOB.py` does.
    # Not a module that can be imported, so its functions and globals are copied for each task.
    module = sys.modules["__fastmr_job__"] = type(sys)("__fastmr_job__")
    module.__file__, defined = path, vars(module)
    del defined["__spec__"]  # Python 3.15 warns, in a traceback, of one that is None.
    # Left to the search for cycles, a file that it has open could be closed before it is flushed.
    atexit.register(defined.clear)
    with blaming("job file", lambda: Place(name)):
        try:
            exec(compile(source, path, "exec"), defined)
            job = defined.get("job")
            if callable(job):
                job = job(_properties(args))
            if isinstance(job, (list, tuple)):
                job = Pipeline(*job)
            first = job.jobs[0] if isinstance(job, Pipeline) else job
            given = _given(first, defined.get("input_format", list), args.inputs)
        finally:
            del sys.modules[module.__name__]
    if not isinstance(job, (Job, Pipeline)):
        raise JobError(
            f"{name}: does not define a job",
            "add `job = fastmr.Job(mapper, reducer)`, or a list of jobs, or `def job(conf):` that "
            "returns either",
        )
    if isinstance(job, Job):
        return configured(job, args), given
    return Pipeline(*(_configured_step(each, args) for each in job.jobs)), given


def _given(job: object, input_format: Any, words: Sequence[str]) -> Any:
    """With a mapper for each named input, the words are NAME=PATH, and formats may go by name."""
    if not (isinstance(job, Job) and isinstance(job.mapper, Mapping)):
        return input_format(words)
    paths: dict[str, list[str]] = {}
    for word in words:
        name, _, path = word.partition("=")
        paths.setdefault(name, []).append(path)
    formats = (
        input_format if isinstance(input_format, Mapping) else dict.fromkeys(paths, input_format)
    )
    return {name: formats.get(name, list)(own) for name, own in paths.items()}


def _configured_step(job: Job, args: argparse.Namespace) -> Job:
    """As in Hadoop, a count of reducers that a job states itself is not overridden."""
    changed = configured(job, args)
    return (
        changed
        if isinstance(job.num_reducers, DefaultCount)
        else changed.replace(num_reducers=job.num_reducers)
    )


def _properties(args: argparse.Namespace) -> Conf:
    """What a function that makes the job is told: -D, and also -r and the input, as in Hadoop."""
    conf = Conf({"mapreduce.input.fileinputformat.inputdir": ",".join(args.inputs)})
    if isinstance(count := getattr(args, "reducers", None), int):
        return conf.updated(dict(args.properties)).updated({"mapreduce.job.reduces": count})
    return conf.updated(dict(args.properties))
