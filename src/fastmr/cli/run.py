"""Run the job that a Python file defines.

The file defines `job`: a Job, a list of jobs to run one after another, or a function from the
properties to either. It may also define `input_format`, which is called with the input paths:
fastmr.KeyValueLines, for one. If the job has a mapper for each named input, write NAME=PATH.
"""

from __future__ import annotations

import argparse

from fastmr.cli.job_file import load_job
from fastmr.cli.options import add_job_flags
from fastmr.cli.printing import run_and_print


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB.py")
    add_job_flags(parser)


def run(args: argparse.Namespace) -> int:
    job, given = load_job(args.job, args)
    return run_and_print(job, given, args)
