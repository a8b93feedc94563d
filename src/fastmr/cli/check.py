"""Run a job several ways that should give one answer. The exit status is 1 if any gives another.

For a streaming job, write `fastmr check streaming` and then Hadoop Streaming's flags. For an
mrjob script, write `fastmr check mrjob SCRIPT.py` and then its arguments.
"""

from __future__ import annotations

import argparse

from fastmr.cli.options import add_run_flags, run_options
from fastmr.cli.streaming_flags import add_job_to_study, job_to_study
from fastmr.cli.streaming_flags import parse as parse
from fastmr.lab.check import TRIALS, check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_to_study(parser)
    add = parser.add_argument
    add("--skip", action="append", default=[], choices=TRIALS, help="leave a trial out")
    add("--digits", type=int, metavar="N", help="compare fractions to N significant digits")
    add_run_flags(parser)


def run(args: argparse.Namespace) -> int:
    job, given = job_to_study("check", args)
    report = check(job, given, skip=args.skip, digits=args.digits, **run_options(args))
    if not (args.quiet and report):
        print(report)
    return 0 if report else 1
