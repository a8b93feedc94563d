"""Run a job several ways that should give one answer. The exit status is 1 if any gives another.

For a streaming job, write `fastmr check streaming` and then Hadoop Streaming's flags. For an
mrjob script, write `fastmr check mrjob SCRIPT.py` and then its arguments.
"""

from __future__ import annotations

import argparse

from fastmr.cli.job_file import load_job
from fastmr.cli.options import add_properties, add_run_flags, configured, run_options
from fastmr.cli.streaming_flags import parse as parse
from fastmr.cli.streaming_flags import streaming_job
from fastmr.errors import JobError
from fastmr.job import Job
from fastmr.lab.check import TRIALS, check
from fastmr.pipeline import Pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("job", nargs="?", metavar="JOB.py", help="a file that defines `job`, as for `fastmr run`")
    add("inputs", nargs="*", metavar="INPUT", help="files, folders, patterns or URLs")
    add("-r", "--reducers", type=int, metavar="N", help="the job's reducer count")
    add("--skip", action="append", default=[], choices=TRIALS, help="leave a trial out")
    add("--digits", type=int, metavar="N", help="compare fractions to N significant digits")
    add_properties(parser)
    add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.is_streaming or args.mrjob or args.inputs):
        raise JobError("a job and an input are both needed", "as in: fastmr check job.py in.txt")
    job: Job | Pipeline
    if args.is_streaming:
        job, given = streaming_job(args)
        job = configured(job, args)
    else:
        job, given = load_job(args.job, args)
    report = check(job, given, skip=args.skip, digits=args.digits, **run_options(args))
    if not (args.quiet and report):
        print(report)
    return 0 if report else 1
