"""Choose rows and columns of a table, sort them, or deal them into folders."""

from __future__ import annotations

import argparse

from fastmr.cli.csv_options import add_csv_flags
from fastmr.cli.join_options import add_join_flags, joined_input
from fastmr.cli.options import add_inputs, add_properties, add_run_flags
from fastmr.cli.row_options import add_row_flags, row_options
from fastmr.cli.row_options import parse as parse
from fastmr.cli.table_output import add_output_flags, run_and_write
from fastmr.errors import OutputError
from fastmr.queries.select import Selection
from fastmr.steps.columns.view import View

_EXAMPLE = 'fastmr select sales/ --order-by region --order-by "price desc" --csv sorted.csv'
_ARRANGING = ("order_by", "per", "limit")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"example: {_EXAMPLE}"
    add_inputs(parser)
    add = parser.add_argument
    add(
        "--columns",
        action="extend",
        type=lambda text: text.split(","),
        metavar="A,B,...",
        help="the columns to write, in this order (default: all)",
    )
    add("-o", "--output", metavar="OUT", help="the folder to write (default: print the rows)")
    add(
        "--partition-by",
        action="append",
        metavar="COLUMN",
        help="make a folder for each value, such as OUT/region=East",
    )
    add_properties(parser)
    add_join_flags(parser)
    add_row_flags(parser)
    add_output_flags(parser)
    add_run_flags(parser)
    add_csv_flags(parser)


def run(args: argparse.Namespace) -> int:
    if args.partition_by and args.output is None:
        raise OutputError("--partition-by makes folders", "name the one that holds them with -o")
    options = row_options(args)
    arrangement = {name: options.pop(name) for name in _ARRANGING}
    job = Selection(
        View(**options),
        columns=args.columns,
        partition_by=args.partition_by,
        output_format=args.format,
        conf=dict(args.properties),
        **arrangement,
    )
    return run_and_write(job, joined_input(args), args, has_one_part=True)
