"""The flags that compute columns, and that choose and order rows."""

from __future__ import annotations

import argparse
import re
from typing import Any

from fastmr.cli.conditions import read_condition, with_dates
from fastmr.errors import JobError, clipped

_MAY_START_WITH_MINUS = (["--order-by"], ["--time-zone"], ["--filter"], ["--having"])


def add_row_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows").add_argument
    add(
        "--let",
        action="append",
        type=_definition,
        metavar="NAME=EXPRESSION",
        help='a computed column, in Python: "revenue = quantity * price"',
    )
    add(
        "--where",
        action="append",
        type=read_condition,
        metavar="CONDITION",
        help='such as "amount>20" or "item in tea,upma"; repeat to require more',
    )
    add(
        "--filter",
        action="append",
        metavar="EXPRESSION",
        help="keep the rows for which it is true, in Python: 'price > 9 or city.startswith(\"P\")'",
    )
    add(
        "--date-format",
        metavar="FORMAT",
        help="such as %%d/%%m/%%Y, epoch or epoch-ms (default: ISO 8601)",
    )
    add("--order-by", action="append", metavar="COLUMN", help='of the result: "price desc"')
    add("--per", action="append", metavar="COLUMN", help="apply --limit to each of its values")
    add("--limit", type=int, metavar="N", help="keep only the first rows")


def row_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that `aggregate` and `select` share."""
    let = args.let and dict(args.let)
    if let and len(let) < len(args.let):
        raise JobError("two of the --let flags define the same name", "give each its own")
    zone = getattr(args, "time_zone", None)
    where = args.where and [with_dates(args.date_format, zone, *each) for each in args.where]
    given = {name: getattr(args, name) for name in ("filter", "order_by", "per", "limit")}
    return {"let": let, "where": where, **given}


def parse(parser: argparse.ArgumentParser, arguments: list[str]) -> argparse.Namespace:
    """argparse would take the column in `--order-by -sum_amount` for a flag."""
    joined: list[str] = []
    for argument in arguments:
        if joined[-1:] in _MAY_START_WITH_MINUS and re.match("-[^-]", argument):
            argument = f"{joined.pop()}={argument}"
        joined.append(argument)
    return parser.parse_args(joined)


def _definition(text: str) -> tuple[str, str]:
    name, _, expression = (part.strip() for part in text.partition("="))
    if not name or not expression or expression[0] == "=" or name[-1] in "<>!":
        raise argparse.ArgumentTypeError(
            f'expected a name, = and an expression, as in "total=a+b", not "{clipped(text)}"'
        )
    return name, expression
