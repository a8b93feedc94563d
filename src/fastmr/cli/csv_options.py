"""The flags that describe CSV inputs."""

from __future__ import annotations

import argparse
from typing import Any

from fastmr.formats.csv.dialect import CsvOptions
from fastmr.formats.csv.input import Csv


def add_csv_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("CSV inputs (by default, settled from each file)")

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


def table_input(args: argparse.Namespace) -> Csv | list[str]:
    """With no CSV flag the paths stay bare, so that Parquet files are read as such."""
    names = (*CsvOptions._fields, "on_bad_rows", "save_bad_rows")
    given = {name: getattr(args, name) for name in names if name in args}
    if "save_bad_rows" in given:
        given["on_bad_rows"] = "skip"
    paths: list[str] = args.inputs
    return Csv(paths, **given) if given else paths


def _names(text: str) -> list[str]:
    return text.split(",")


def _character(text: str) -> str:
    return "\t" if text in (r"\t", "tab") else text
