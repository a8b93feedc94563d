"""Group a table (CSV, Parquet or JSON Lines) by some columns, and work out each group's figures."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial

import fastmr
from fastmr.cli.csv_options import add_csv_flags
from fastmr.cli.join_options import add_join_flags, joined_input
from fastmr.cli.options import add_job_flags
from fastmr.cli.row_options import add_row_flags, row_options
from fastmr.cli.row_options import parse as parse
from fastmr.cli.table_output import add_output_flags, run_and_write
from fastmr.errors import JobError, clipped
from fastmr.queries.aggregate import aggregation
from fastmr.steps.columns.dates import Day, Hour, Month, Period, Week, Year
from fastmr.steps.metrics.basic import Count, Metric

_EXAMPLE = """
fastmr aggregate visits.csv --by city --day time --sum amount --quantile amount:0.95
--where "amount>20" --order-by "sum_amount desc" --limit 10 --csv top.csv
"""
_METRICS = {
    "sum": ("Sum", "exact, also of decimals"),
    "min": ("Min", "of numbers, dates or text"),
    "max": ("Max", "of numbers, dates or text"),
    "mean": ("Mean", "the sum over the count"),
    "std": ("Std", "the sample standard deviation"),
    "median": ("Median", "the middle value"),
    "count-distinct": ("CountDistinct", "the number of different values"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"example: {_EXAMPLE}"
    add = parser.add_argument_group(
        "keys, in the order given (default: one row of totals)"
    ).add_argument
    key = partial(add, dest="keys", action="append", metavar="COLUMN")
    key("--by", help="a key column; repeat for more")
    key("--day", type=Day, help="the date of a column of timestamps")
    key("--hour", type=Hour, help="the start of its hour")
    key("--week", type=Week, help="its ISO week, such as 2024-W09")
    key("--month", type=Month, help="its month, such as 2024-03")
    key("--year", type=Year, help="its year")
    add("--time-zone", metavar="ZONE", help="on whose clock to read times, such as Asia/Kolkata")

    add = parser.add_argument_group("metrics, in the order given (default: --count)").add_argument
    add("--count", dest="metrics", action="append_const", const=Count, help="the number of rows")
    metric = partial(add, dest="metrics", action="append")
    for flag, (name, summary) in _METRICS.items():
        metric(f"--{flag}", type=partial(partial, _metric, name), metavar="COLUMN", help=summary)
    metric(
        "--quantile", type=_with("Quantile", float), metavar="COLUMN:Q", help="as in amount:0.95"
    )
    metric(
        "--largest",
        type=_with("Largest", int),
        metavar="COLUMN:N",
        help="the N largest values, each in a column",
    )
    for name, which in (("First", "least"), ("Last", "greatest")):
        summary = f"the value in the {name.lower()} row, or in the row where BY is {which}"
        metric(f"--{name.lower()}", type=partial(_end, name), metavar="COLUMN[:BY]", help=summary)

    summary = 'keep the groups for which it is true, in Python: "sum_amount > 1000"'
    add("--having", action="append", metavar="EXPRESSION", help=summary)

    add_join_flags(parser)
    add_row_flags(parser)
    add_output_flags(parser)
    add_job_flags(parser)
    add_csv_flags(parser)


def run(args: argparse.Namespace) -> int:
    keys = [
        type(key)(key.column, args.date_format, time_zone=args.time_zone)
        if isinstance(key, Period)
        else key
        for key in args.keys or ()
    ]
    metrics = args.metrics and [make() for make in args.metrics]
    options = row_options(args)
    tested = (column for column, _, _ in options["where"] or ())
    if args.time_zone and not any(isinstance(column, Period) for column in (*keys, *tested)):
        raise JobError(
            "--time-zone has nothing to apply to",
            "it goes with --hour, --day, --week, --month, --year, or a date in --where",
        )
    job = aggregation(keys, metrics, having=args.having, output_format=args.format, **options)
    return run_and_write(job, joined_input(args), args)


def _metric(name: str, *arguments: object) -> Metric:
    metric: Metric = getattr(fastmr, name)(*arguments)  # Only the metrics in use are imported.
    return metric


def _end(name: str, text: str) -> Callable[[], Metric]:
    column, by = text.rsplit(":", 1) if ":" in text else (text, "")
    return partial(_metric, name, column, by or None)


def _with(name: str, setting: Callable[[str], object]) -> Callable[[str], Callable[[], Metric]]:
    def parse(text: str) -> Callable[[], Metric]:
        try:
            column, given = text.rsplit(":", 1)
            return partial(_metric, name, column, setting(given))
        except ValueError:
            message = f'expected a column, a colon and a number, not "{clipped(text)}"'
            raise argparse.ArgumentTypeError(message) from None

    return parse
