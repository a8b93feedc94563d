"""Run a Hadoop Streaming job: write `fastmr streaming` for `hadoop jar hadoop-streaming.jar`."""

from __future__ import annotations

import argparse

from fastmr.cli.options import add_run_flags
from fastmr.cli.printing import run_and_print
from fastmr.cli.streaming_flags import warn_of_unheeded_options
from fastmr.compat.streaming import options
from fastmr.compat.streaming.jobs import prepared
from fastmr.errors import JobError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_arguments(parser)
    add_run_flags(parser)
    parser.set_defaults(properties=[])  # Hadoop's flags have applied them by then.


def run(args: argparse.Namespace) -> int:
    if not args.output:
        raise JobError("-output is missing", "name a new folder, or give - to print the rows")
    with prepared(args, args.temp_dir) as (job, given, output):
        warn_of_unheeded_options(job)
        args.output = None if output == "-" else output
        return run_and_print(job, given, args)
