"""The flags that join the input to other tables."""

from __future__ import annotations

import argparse
from typing import Any

from fastmr.cli.csv_options import table_input
from fastmr.conf import Conf
from fastmr.errors import InputError, JobError, clipped
from fastmr.formats.registry import new_reader
from fastmr.formats.resolve import table_files
from fastmr.formats.source import Input, Source
from fastmr.storage.files import ScratchSpace

# The CSV flags that describe one file's layout, and so are not for the joined files.
_INPUT_ONLY = ("header", "names", "skip_rows", "skip_footer", "save_bad_rows")


class _OfLastJoin(argparse.Action):
    def __call__(self, parser: Any, args: Any, text: Any, flag: str | None = None) -> None:
        if not args.joins:
            parser.error(f"{flag} must follow the --join that it belongs to")
        if flag == "--on":
            for pair in text.split(","):
                own, _, other = pair.partition("=")
                args.joins[-1]["on"][own] = other or own
        else:
            args.joins[-1]["how"] = "left"


def add_join_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("joins, in the order given").add_argument
    add(
        "--join",
        dest="joins",
        action="append",
        type=lambda path: {"path": path, "on": {}, "how": "inner"},
        metavar="FILE",
        help="add the columns of this table to each row that has the same key",
    )
    add("--on", action=_OfLastJoin, metavar="COLUMN[=ITS]", help="a key column; repeat for more")
    add("--left", action=_OfLastJoin, nargs=0, help="keep the rows that have no match")


def joined_input(args: argparse.Namespace) -> Any:
    given = table_input(args)
    if not args.joins:
        return given
    from fastmr.queries.join import Join, joined

    options = getattr(given, "options", {})
    shared = {name: value for name, value in options.items() if name not in _INPUT_ONLY}
    if "save_bad_rows" in options:  # Only the input's bad rows can be saved, so others stop it.
        del shared["on_bad_rows"]
    untyped, joins = set(options.get("types", ())), []
    for join in args.joins:
        if not join["on"]:
            raise JobError(f"--join {clipped(join['path'])} names no key", "follow it with --on")
        table = _Table([join["path"]], shared, untyped, is_last=join is args.joins[-1])
        joins.append(Join(table, join["on"], join["how"]))
    return joined(_Table(args.inputs, options, untyped), joins)


class _Table(Input):
    """One of several tables that share the flags. It takes those that can apply to it."""

    def __init__(
        self, paths: list[str], options: dict[str, Any], untyped: set[str], is_last: bool = False
    ) -> None:
        """`untyped` is shared too. It holds the columns of --type that no table has had so far."""
        self.paths = paths
        self._options = options
        self._untyped = untyped
        self._is_last = is_last

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        files, found = table_files(self.paths, conf, scratch)
        taken = self._options if found.options is None else found.options
        options = {name: value for name, value in self._options.items() if name in taken}
        types = options.pop("types", {})
        source: Source = new_reader(found, self.paths, options).over(files, conf)
        if own := {name: kind for name, kind in types.items() if name in source.names()}:
            source = new_reader(found, self.paths, {**options, "types": own}).over(files, conf)
            self._untyped.difference_update(own)
        if self._is_last and self._untyped:
            raise InputError(
                f'--type names the column "{clipped(min(self._untyped))}", which no CSV file has',
                "`fastmr describe FILE` lists a file's columns",
            )
        return source
