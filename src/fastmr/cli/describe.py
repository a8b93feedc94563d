"""Show how each file is laid out, and what each column holds, as jobs will read them.

It reads only the start of each file.
"""

from __future__ import annotations

import argparse

from fastmr.cli.csv_options import add_csv_flags, table_input
from fastmr.cli.options import add_inputs
from fastmr.errors import JobError
from fastmr.queries.describe import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    parser.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    parser.add_argument("--json", action="store_true", help="print the facts as JSON")
    add_csv_flags(parser)


def run(args: argparse.Namespace) -> int:
    if "save_bad_rows" in args:
        raise JobError("describe reads only a sample, so it cannot save the bad rows")
    found = describe(table_input(args))
    if args.json:
        import json

        columns = [column._asdict() for column in found.columns]
        print(json.dumps({**found._asdict(), "columns": columns}, indent=2))
    else:
        print(found)
    return 0
