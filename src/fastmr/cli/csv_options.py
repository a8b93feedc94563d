"""The flags that describe CSV inputs."""

from __future__ import annotations

import argparse
from typing import Any

from fastmr.errors import clipped
from fastmr.formats.csv.options import TYPE_NAMES, CsvOptions
from fastmr.formats.resolve import TableFiles
from fastmr.formats.source import Input


def add_csv_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("CSV inputs (by default, detected from each file)")

    def add(*names: str, **settings: Any) -> None:
        group.add_argument(*names, default=argparse.SUPPRESS, **settings)

    add("--delimiter", type=_character, metavar="CHAR", help=r"such as ';' or '\t'")
    add("--quote", metavar="CHAR", help="'' if quotes are ordinary characters")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="assumed unless --names is given; with neither, the columns are 0, 1, 2, ...",
    )
    add("--names", type=_names, metavar="A,B,...", help="the columns' names, in their order")
    add("--skip-rows", type=int, metavar="N", help="lines above the header")
    add("--skip-footer", type=int, metavar="N", help="lines below the data; 0 if totals are data")
    add("--comment", metavar="CHAR", help="pass over the lines that start with it")
    add("--escape", metavar="CHAR", help="what comes before a quote that is text, such as '\\'")
    add(
        "--type",
        dest="types",
        action="append",
        type=_typed,
        metavar="COLUMN:TYPE",
        help=f"what a column holds: {', '.join(TYPE_NAMES)}",
    )
    add(
        "--na",
        action="append",
        metavar="WORD",
        help="means missing among numbers and dates; replaces NA, NULL and the like",
    )
    add(
        "--allow-missing-columns",
        action="store_true",
        help="a column that a file lacks is missing in its rows (also for Parquet)",
    )
    add("--decimal", metavar="CHAR", help="the decimal mark: . or ,")
    add("--thousands", metavar="CHAR", help="the mark between groups of digits")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--trim", action=argparse.BooleanOptionalAction, help="drop spaces around fields")
    add("--save-bad-rows", metavar="FILE", help="skip malformed rows, and list them in a new file")
    add(
        "--skip-bad-rows",
        dest="on_bad_rows",
        action="store_const",
        const="skip",
        help="count malformed rows and go on",
    )


def table_input(args: argparse.Namespace) -> Input | list[str]:
    """The files' suffixes will say which format they have."""
    names = (*CsvOptions._fields, "types", "on_bad_rows", "save_bad_rows")
    given = {name: value for name in names if (value := getattr(args, name, None)) is not None}
    if "types" in given:
        given["types"] = dict(given["types"])
    if "save_bad_rows" in given:
        given["on_bad_rows"] = "skip"
    paths: list[str] = args.inputs
    return TableFiles(paths, **given) if given else paths


def _typed(text: str) -> tuple[str, str]:
    column, _, name = text.rpartition(":")
    if not column or name not in TYPE_NAMES:
        raise argparse.ArgumentTypeError(
            f'expected a column, a colon and one of {", ".join(TYPE_NAMES)}, not "{clipped(text)}"'
        )
    return column, name


def _names(text: str) -> list[str]:
    return text.split(",")


def _character(text: str) -> str:
    return "\t" if text in (r"\t", "tab") else text
