"""Group a CSV or Parquet input by some columns, and work out figures for each group."""

from __future__ import annotations

import argparse

from fastmr.cli.csv_options import add_csv_flags, table_input
from fastmr.cli.options import add_job_flags
from fastmr.cli.printing import run_and_print
from fastmr.job import Job
from fastmr.steps.mappers import Columns
from fastmr.steps.metrics import Count, Max, Mean, Min, Sum


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        required=True,
        action="append",
        metavar="COLUMN",
        help="a key column; repeat for more",
    )
    add = parser.add_argument_group(
        "metrics, printed in the order given (default: --count)"
    ).add_argument
    add("--count", dest="metrics", action="append_const", const=Count(), help="the number of rows")
    for metric in (Sum, Min, Max, Mean):
        add(f"--{metric.label}", dest="metrics", action="append", type=metric, metavar="COLUMN")
    add_job_flags(parser)
    add_csv_flags(parser)


def run(args: argparse.Namespace) -> int:
    return run_and_print(Job(Columns(args.by), args.metrics or Count()), table_input(args), args)
