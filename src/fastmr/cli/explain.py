"""Say how a job would run: which steps compile, and what becomes of the first few records.

The steps are run on a sample from the start of the input. Nothing is written. For a streaming
job, write `fastmr explain streaming` and then Hadoop Streaming's flags. For an mrjob script,
write `fastmr explain mrjob SCRIPT.py` and then its arguments.
"""

from __future__ import annotations

import argparse
import json
import sys
from contextlib import ExitStack

from fastmr.cli.job_file import load_job
from fastmr.cli.options import add_properties
from fastmr.cli.streaming_flags import parse as parse
from fastmr.cli.streaming_flags import streaming_job
from fastmr.errors import JobError, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB.py", nargs="?")
    parser.set_defaults(temp_dir=None)
    parser.add_argument(
        "inputs", nargs="*", metavar="INPUT", help="files, folders, patterns or URLs"
    )
    parser.add_argument("-r", "--reducers", type=int, metavar="N", help="how many parts")
    add_properties(parser)
    parser.add_argument("--json", action="store_true", help="print the facts as JSON")


def run(args: argparse.Namespace) -> int:
    if not (args.is_streaming or args.mrjob or args.inputs):
        raise JobError("a job and an input are both needed", "as in: fastmr explain job.py in.txt")
    with ExitStack() as args.held:
        job, given = streaming_job(args) if args.is_streaming else load_job(args.job, args)
        explanation = job.explain(given)
    print(json.dumps({"jobs": explanation.jobs}, indent=2) if args.json else explanation)
    for remark in getattr(args, "remarks", ()):  # On the steps of an mrjob script.
        print(printable(remark), file=sys.stderr if args.json else sys.stdout)
    return 0
