"""Run the job that a Python file defines.

The file defines `job`: a Job, a list of jobs to run one after another, or a function from the
properties to either. It may also define `input_format`, which is called with the input paths:
fastmr.KeyValueLines, for one. If the job has a mapper for each named input, write NAME=PATH.
"""

from __future__ import annotations

import argparse
from typing import Any

from fastmr.cli.job_file import load_job
from fastmr.cli.options import add_job_flags
from fastmr.cli.printing import run_and_print
from fastmr.cli.table_output import add_output_flags, run_and_write
from fastmr.formats.output import FormatName
from fastmr.job import Job
from fastmr.pipeline import Pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB.py")
    add_job_flags(parser)
    add_output_flags(parser, default_format=None)


def run(args: argparse.Namespace) -> int:
    job, given = load_job(args.job, args)
    mapper: Any = job.mapper if isinstance(job, Job) else None
    if args.owns_process and hasattr(mapper, "hides_pandas"):
        mapper.hides_pandas = True
    if args.format is not None:
        job = _with_format(job, args.format)
    if args.csv is not None:
        return run_and_write(job, given, args)
    return run_and_print(job, given, args)


def _with_format(job: Job | Pipeline, name: FormatName) -> Job | Pipeline:
    if isinstance(job, Job):
        return job.replace(output_format=name)
    return Pipeline(*job.jobs[:-1], job.jobs[-1].replace(output_format=name))
