"""Sort key<TAB>value lines by key. Lines with one key come in the order that Hadoop gives."""

from __future__ import annotations

import argparse

from fastmr.cli.options import add_job_flags
from fastmr.cli.printing import run_and_print
from fastmr.formats.text.lines import KeyValueLines
from fastmr.job import Job
from fastmr.steps.partition.partitioners import TotalOrder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", "--numeric", action="store_true", help="order keys by their value as numbers")
    add("--total-order", action="store_true", help="make even parts that are sorted end to end")
    add("--stable", action="store_true", help="keep lines with one key in their input order")
    add_job_flags(parser)


def run(args: argparse.Namespace) -> int:
    job = Job(
        partitioner=TotalOrder() if args.total_order else None,
        value_order="input" if args.stable else "hadoop",
        conf={"fastmr.sort.numeric": True} if args.numeric else None,
    )
    return run_and_print(job, KeyValueLines(args.inputs), args)
