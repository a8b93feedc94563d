"""Loading a job from a Python file."""

from __future__ import annotations

import argparse
import os
import sys
from typing import Any

from fastmr.cli.options import configured
from fastmr.conf import Conf
from fastmr.errors import JobError, printable
from fastmr.job import Job
from fastmr.records.shape import Place
from fastmr.steps.python.functions import blaming


def load_job(path: str, args: argparse.Namespace) -> tuple[Job, Any]:
    """The file's job, with the command's properties applied, and its input."""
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
    with blaming("job file", lambda: Place(name)):
        try:
            exec(compile(source, path, "exec"), defined)
            job = defined.get("job")
            if callable(job):
                job = job(_properties(args))
            given = defined.get("input_format", list)(args.inputs)
        finally:
            del sys.modules[module.__name__]
    if not isinstance(job, Job):
        raise JobError(
            f"{name}: does not define a job",
            "add `job = fastmr.Job(mapper, reducer)`, or `def job(conf):` that returns one",
        )
    return configured(job, args), given


def _properties(args: argparse.Namespace) -> Conf:
    """What a function that makes the job is told: -D, and also -r and the input, as in Hadoop."""
    conf = Conf({"mapreduce.input.fileinputformat.inputdir": ",".join(args.inputs)})
    if isinstance(count := getattr(args, "reducers", None), int):
        return conf.updated(dict(args.properties)).updated({"mapreduce.job.reduces": count})
    return conf.updated(dict(args.properties))
