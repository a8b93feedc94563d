"""Say how a job would run: which steps compile, and what becomes of the first few records.

The steps are run on a sample from the start of the input. Nothing is written. For a streaming
job, write `fastmr explain streaming` and then Hadoop Streaming's flags. For an mrjob script,
write `fastmr explain mrjob SCRIPT.py` and then its arguments.
"""

from __future__ import annotations

import argparse
import json
import sys

from fastmr.cli.streaming_flags import add_job_to_study, job_to_study
from fastmr.cli.streaming_flags import parse as parse
from fastmr.errors import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_to_study(parser)
    parser.set_defaults(temp_dir=None)
    parser.add_argument("--json", action="store_true", help="print the facts as JSON")


def run(args: argparse.Namespace) -> int:
    job, given = job_to_study("explain", args)
    explanation = job.explain(given)
    print(json.dumps({"jobs": explanation.jobs}, indent=2) if args.json else explanation)
    for remark in getattr(args, "remarks", ()):  # On the steps of an mrjob script.
        print(printable(remark), file=sys.stderr if args.json else sys.stdout)
    return 0
