"""What `skew` and `bench` share: naming a job, and showing what was found."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fastmr.cli.csv_options import add_csv_flags, table_input
from fastmr.cli.options import add_properties, add_run_flags, configured, run_options
from fastmr.cli.streaming_flags import streaming_job
from fastmr.errors import JobError, printable
from fastmr.job import Job
from fastmr.pipeline import Pipeline
from fastmr.steps.columns.mappers import Columns, Words
from fastmr.steps.metrics.basic import Count, Sum

if TYPE_CHECKING:
    from fastmr.lab.profile.sweep import Sweep
    from fastmr.lab.timings import Timings


def add_lab_flags(parser: argparse.ArgumentParser, counts: str) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="INPUT",
        help="files, folders or patterns; or first of all `streaming` or `mrjob`, and its flags",
    )
    group = parser.add_argument_group("the job")
    add = group.add_mutually_exclusive_group().add_argument
    add("--by", action="append", metavar="COLUMN", help="a key column; repeat for more")
    add("--words", action="store_true", help="the keys are words, as in `fastmr wordcount`")
    add("--job", metavar="JOB.py", help="a file that defines `job`, as for `fastmr run`")
    add = group.add_argument
    add("--step", type=int, metavar="N", help="with --job: which job of a pipeline, from 1")
    add("--count", action="store_true", help="with --by: count the rows (the default)")
    add("--sum", action="append", default=[], metavar="COLUMN", help="with --by: also add this up")
    add = parser.add_argument
    add(
        "-r",
        "--reducers",
        metavar="COUNTS",
        help=f"the counts to show, such as 10, or 0,1,4, or 100-500:50 (default: {counts})",
    )
    add("--slots", type=int, metavar="N", help="how many reducers the cluster runs at once")
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--html", metavar="FILE", help="also write a page of charts")
    add_properties(parser)
    add_run_flags(parser)
    add_csv_flags(parser)


def chosen_job(args: argparse.Namespace) -> tuple[Job, Any]:
    pipeline, given = chosen_pipeline(args)
    return pipeline.step_with_input(args.step, given, **run_options(args))


def chosen_pipeline(args: argparse.Namespace) -> tuple[Pipeline, Any]:
    job, given = _named_job(args)
    return Pipeline(job), given


def _named_job(args: argparse.Namespace) -> tuple[Job | Pipeline, Any]:
    is_whole = args.is_streaming or args.mrjob
    if not is_whole and not (args.inputs and (args.by or args.words or args.job)):
        raise JobError(
            "an input and a job are both needed", "as in: orders.csv --by item, or --job JOB.py"
        )
    if "save_bad_rows" in args:
        raise JobError("the lab does not save bad rows", "pass --skip-bad-rows to count them")
    if args.html:
        _check_page(args)
    if args.is_streaming:
        return streaming_job(args)
    if args.job or args.mrjob:
        from fastmr.cli.job_file import load_job

        return load_job(args.job, args)
    if args.words:
        return configured(Job(Words(), Sum()), args), args.inputs
    job = Job(Columns(args.by), [Count(), *map(Sum, args.sum)])
    return configured(job, args), table_input(args)


def _check_page(args: argparse.Namespace) -> None:
    """Refuse a bad path before the work is done. An earlier page may be replaced unasked."""
    from fastmr.lab.report.page import OPENING
    from fastmr.storage.files import inputs_named
    from fastmr.storage.guard import check_output

    is_page = False
    if os.path.isfile(args.html):
        with suppress(OSError), open(args.html, "rb") as file:
            is_page = file.read(len(OPENING)) in (OPENING.encode(), b"")
    read = [*args.inputs, *filter(None, [args.job])]
    if args.is_streaming:
        from fastmr.compat.streaming.jobs import named_files

        read = named_files(args)
    read += [*args.mrjob.options.args, args.mrjob.mr_job_script()] if args.mrjob else []
    check_output(args.html, inputs_named(read), args.overwrite or is_page)


def show(findings: Sweep | Timings, args: argparse.Namespace) -> None:
    if args.html:
        findings.to_html(args.html)
    if args.json:
        import json

        print(json.dumps(findings.to_dict()))
    else:
        sys.stdout.buffer.write(f"{findings}\n".encode())
    for each in findings.profile.passed_over:
        print(printable(str(each)), file=sys.stderr)
