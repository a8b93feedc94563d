"""Where a table goes: to a terminal as a grid, to one CSV file, or to parts."""

from __future__ import annotations

import argparse
import sys
import time
from typing import Any

from fastmr.cli.options import run_options
from fastmr.cli.printing import prepared, print_summary, run_and_print
from fastmr.errors import OutputError
from fastmr.job import Runnable
from fastmr.runtime.execute import OneFile
from fastmr.storage import without_file_scheme


def add_output_flags(parser: argparse.ArgumentParser, default_format: str | None = "text") -> None:
    add = parser.add_argument_group("other outputs").add_argument
    add("--csv", metavar="FILE", help="write one file for a spreadsheet; - for stdout")
    add("--bom", action="store_true", help="start it with the mark by which Excel knows UTF-8")
    add("--raw", action="store_true", help="put no apostrophe before text such as =A1 or +44 20")
    formats = ("text", "csv", "jsonl", "parquet", "sequence")
    add("--format", choices=formats, default=default_format, help="of the parts under -o")


def run_and_write(
    job: Runnable, given: Any, args: argparse.Namespace, has_one_part: bool = False
) -> int:
    """A job that `has_one_part`, with the same columns throughout, can write a CSV as it goes."""
    if args.csv is not None:
        _check_csv(args)
    elif args.output is not None or args.format != "text" or not sys.stdout.isatty():
        return run_and_print(job, given, args)
    started = time.perf_counter()
    if has_one_part and args.csv not in (None, "-") and not args.cluster:
        from fastmr.formats.spreadsheet import SpreadsheetFormat
        from fastmr.storage.whole_file import is_replaceable

        if is_replaceable(path := without_file_scheme(args.csv)):
            format = SpreadsheetFormat(args.bom, args.raw)
            result = job.run(given, OneFile(path, format), **run_options(args))
            if format.note:
                print(format.note, file=sys.stderr)
            print_summary(result, args, time.perf_counter() - started)
            return 0
    result = prepared(job, given, args).run(given, **run_options(args))
    if args.csv is not None:
        from fastmr.formats.spreadsheet import write_csv

        path = "/dev/stdout" if args.csv == "-" else args.csv
        if note := write_csv(path, result.as_batches(), args.bom, args.raw):
            print(note, file=sys.stderr)
    else:
        from fastmr.display import Grid

        for line in Grid.of(result.as_batches()).lines():
            print(line)
    print_summary(result, args, time.perf_counter() - started)
    return 0


def _check_csv(args: argparse.Namespace) -> None:
    """Refuse before the job, rather than after it."""
    if args.output is not None or args.format not in ("text", None):
        raise OutputError("--csv writes one file, and goes with neither -o nor --format")
    if args.csv != "-":
        from fastmr.formats.spreadsheet import require_csv_name
        from fastmr.storage.files import inputs_named
        from fastmr.storage.guard import check_output

        require_csv_name(args.csv)
        joined = [join["path"] for join in getattr(args, "joins", None) or ()]
        check_output(args.csv, inputs_named([*args.inputs, *joined]), args.overwrite)
