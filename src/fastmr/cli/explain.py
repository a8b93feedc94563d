"""Say how a job would run: which steps compile, and what becomes of the first few records.

The steps are run on a sample from the start of the input. Nothing is written.
"""

from __future__ import annotations

import argparse
import json

from fastmr.cli.job_file import load_job
from fastmr.cli.options import add_inputs, add_properties


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", metavar="JOB.py")
    add_inputs(parser)
    parser.add_argument("-r", "--reducers", type=int, metavar="N", help="how many parts")
    add_properties(parser)
    parser.add_argument("--json", action="store_true", help="print the facts as JSON")


def run(args: argparse.Namespace) -> int:
    job, given = load_job(args.job, args)
    explanation = job.explain(given)
    print(json.dumps({"jobs": explanation.jobs}, indent=2) if args.json else explanation)
    return 0
