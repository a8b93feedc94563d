"""Group a CSV or Parquet input by some columns, and work out figures for each group."""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import fastmr
from fastmr.cli.csv_options import add_csv_flags, table_input
from fastmr.cli.options import add_job_flags, prepared_job, run_options
from fastmr.cli.printing import print_summary, run_and_print
from fastmr.errors import JobError, OutputError, clipped
from fastmr.job import aggregation
from fastmr.steps.columns.dates import Day, Month, Period
from fastmr.steps.metrics.basic import Count, Metric

_EXAMPLE = """
fastmr aggregate visits.csv --by city --day time --sum amount --quantile amount:0.95
--where "amount>20" --order-by "sum_amount desc" --limit 10 --csv top.csv
"""
_METRICS = {
    "sum": ("Sum", "exact, also of decimals"),
    "min": ("Min", "of numbers, dates or text"),
    "max": ("Max", "likewise"),
    "mean": ("Mean", "the sum over the count"),
    "std": ("Std", "the sample standard deviation"),
    "median": ("Median", "the middle value"),
    "count-distinct": ("CountDistinct", "the number of different values"),
}
_CONDITION = r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>|\snot\s+in\s|\sin\s)\s*(.*?)\s*"
_LISTED = r"""\s*("[^"]*"|'[^']*'|[^,]*?)\s*(?:,|$)"""
_NUMBER = r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_LOCAL_NUMBER = r"[-+]?\d[\d.]*(,\d[\d.]*)+"
_LOCAL_DATE = r"\d\d?([./-])\d\d?\1\d{4}\b.*"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"example: {_EXAMPLE}"
    add = parser.add_argument_group("keys, in the order given").add_argument
    key = partial(add, dest="keys", action="append", metavar="COLUMN")
    key("--by", help="a key column; repeat for more")
    key("--day", type=Day, help="the date of a column of timestamps")
    key("--month", type=Month, help="its month, such as 2024-03")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y (default: ISO 8601)")

    add = parser.add_argument_group("metrics, in the order given (default: --count)").add_argument
    add("--count", dest="metrics", action="append_const", const=Count, help="the number of rows")
    metric = partial(add, dest="metrics", action="append")
    for flag, (name, summary) in _METRICS.items():
        metric(f"--{flag}", type=partial(partial, _metric, name), metavar="COLUMN", help=summary)
    metric(
        "--quantile", type=_with("Quantile", float), metavar="COLUMN:Q", help="as in amount:0.95"
    )
    metric("--largest", type=_with("Largest", int), metavar="COLUMN:N", help="a column for each")
    for name, which in (("First", "least"), ("Last", "greatest")):
        summary = f"the value in the {name.lower()} row, or in the row where BY is {which}"
        metric(f"--{name.lower()}", type=partial(_end, name), metavar="COLUMN[:BY]", help=summary)

    add = parser.add_argument_group("rows").add_argument
    add(
        "--where",
        action="append",
        type=_condition,
        metavar="CONDITION",
        help='such as "amount>20" or "item in tea,upma"; repeat to require more',
    )
    add("--order-by", action="append", metavar="COLUMN", help='of the result: "sum_amount desc"')
    add("--limit", type=int, metavar="N", help="keep only the first rows")

    add = parser.add_argument_group("other outputs").add_argument
    add("--csv", metavar="FILE", help="write one file for a spreadsheet; - for stdout")
    add("--bom", action="store_true", help="start it with the mark by which Excel knows UTF-8")
    add("--raw", action="store_true", help="put no apostrophe before text such as =A1 or +44 20")
    add("--format", choices=("text", "parquet"), default="text", help="of the parts under -o")
    add_job_flags(parser)
    add_csv_flags(parser)


def parse(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """argparse would take the column in `--order-by -sum_amount` for a flag."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] == ["--order-by"] and re.match("-[^-]", argument):
            argument = f"{joined.pop()}={argument}"
        joined.append(argument)
    return parser.parse_args(joined)


def run(args: argparse.Namespace) -> int:
    if not args.keys:
        raise JobError("there is nothing to group by", "give --by, --day or --month")
    keys = [type(k)(k.column, args.date_format) if isinstance(k, Period) else k for k in args.keys]
    metrics = args.metrics and [make() for make in args.metrics]
    where = args.where and [_with_dates(args.date_format, *condition) for condition in args.where]
    job = aggregation(keys, metrics, where, args.order_by, args.limit, 1, args.format)
    if args.csv is not None:
        _check_csv(args)
    elif args.output is not None or args.format != "text" or not sys.stdout.isatty():
        return run_and_print(job, table_input(args), args)
    started = time.perf_counter()
    given = table_input(args)
    result = prepared_job(job, given, args).run(given, **run_options(args))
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
    if args.output is not None or args.format != "text":
        raise OutputError("--csv writes one file, and goes with neither -o nor --format")
    if args.csv != "-":
        from fastmr.formats.spreadsheet import require_csv_name
        from fastmr.storage.files import inputs_named
        from fastmr.storage.guard import check_output

        require_csv_name(args.csv)
        check_output(args.csv, inputs_named(args.inputs), args.overwrite)


def _metric(name: str, *arguments: object) -> Metric:
    metric: Metric = getattr(fastmr, name)(*arguments)  # Which imports only those in use.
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


def _condition(text: str) -> tuple[str, str, Any]:
    found = re.fullmatch(_CONDITION, text, re.DOTALL)
    if not found or found[3].startswith(("<", ">", "=")):
        raise argparse.ArgumentTypeError(
            f'expected a column, one of = != < <= > >= in, and a value, not "{clipped(text)}"'
        )
    column, operator, value = _unquoted(found[1]), " ".join(found[2].split()), found[3]
    if not operator.endswith("in"):
        if re.search(r"(?i)\s(and|or)\s.*[<>=]", value) and _unquoted(value) == value:
            raise argparse.ArgumentTypeError("give each condition a --where of its own")
        _check_constant(operator, value)
        if re.fullmatch(_ISO_DATE, value):
            return column, operator, _Date(value)
        return column, operator, _constant(value)
    listed = value[1:-1] if value[:1] + value[-1:] in ("()", "[]") else value
    items = [item for item in re.findall(_LISTED, listed) if item]
    constants = list(map(_constant, items))
    is_text = any(isinstance(constant, str) for constant in constants)
    return column, operator, list(map(_unquoted, items)) if is_text else constants


class _Date(str):
    """An ISO date that was not in quotes."""


def _with_dates(format: str | None, column: str, operator: str, value: Any) -> tuple[Any, str, Any]:
    """As text, a column of other dates would be out of order, and the wrong rows would be kept."""
    if not isinstance(value, _Date) or not (format or operator[0] in "<>"):
        return column, operator, value
    from datetime import date

    try:
        return Day(column, format) if format else column, operator, date.fromisoformat(value)
    except ValueError as error:
        raise JobError(f"in --where, {value} is not a date: {error}") from None


def _check_constant(operator: str, text: str) -> None:
    """Refuse a number or a date that would be compared as text, and so keep the wrong rows."""
    if re.fullmatch(_LOCAL_NUMBER, text):
        advice = 'write a number as in 1234.5, whatever the file\'s style, and a list after "in"'
    elif operator[0] in "<>" and re.fullmatch(_LOCAL_DATE, text):
        advice = "write a date as in 2024-03-31, and give the file's form as --date-format"
    else:
        return
    shown = clipped(text)
    raise argparse.ArgumentTypeError(
        f"{shown} would be compared as text: {advice}. "
        f"If that is meant, quote it twice, as in \"COLUMN {operator} '{shown}'\", and pass "
        "--type COLUMN:text"
    )


def _constant(text: str) -> object:
    """A number if it is written as one; in quotes, or with a leading zero, it is text."""
    from decimal import Decimal

    return Decimal(text) if re.fullmatch(_NUMBER, text) else _unquoted(text) if text else None


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
