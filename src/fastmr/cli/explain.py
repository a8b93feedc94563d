"""Say how a job would run: which steps compile, and what becomes of the first few records.

The steps are run on a sample from the start of the input. Nothing is written. For an mrjob
script, write `fastmr explain mrjob SCRIPT.py` and then its arguments.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence

from fastmr.cli.job_file import load_job
from fastmr.cli.options import add_inputs, add_properties
from fastmr.errors import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB.py")
    add_inputs(parser)
    parser.add_argument("-r", "--reducers", type=int, metavar="N", help="how many parts")
    add_properties(parser)
    parser.add_argument("--json", action="store_true", help="print the facts as JSON")


def parse(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> argparse.Namespace:
    if "mrjob" not in arguments[:1]:
        return parser.parse_args(arguments)
    from fastmr.cli.mrjob_script import Studying

    return Studying(parser, arguments[1:]).found()


def run(args: argparse.Namespace) -> int:
    job, given = load_job(args.job, args)
    explanation = job.explain(given)
    print(json.dumps({"jobs": explanation.jobs}, indent=2) if args.json else explanation)
    for remark in getattr(args, "remarks", ()):  # On the steps of an mrjob script.
        print(printable(remark), file=sys.stderr if args.json else sys.stdout)
    return 0
