"""Count words, which are cut at spaces, tabs and line breaks as in Hadoop's example."""

from __future__ import annotations

import argparse

from fastmr.cli.options import add_job_flags
from fastmr.cli.printing import run_and_print
from fastmr.job import Job
from fastmr.steps.columns.mappers import Words
from fastmr.steps.metrics.basic import Count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_job_flags(parser)


def run(args: argparse.Namespace) -> int:
    return run_and_print(Job(Words(), Count()), args.inputs, args)
