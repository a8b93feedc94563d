"""From whatever a user passes as a job's input to a source."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from fastmr.conf import Conf
from fastmr.errors import InputError
from fastmr.formats.registry import Registered, format_of, new_reader, part_suffix
from fastmr.formats.source import Input, Source
from fastmr.formats.splits import files_of
from fastmr.storage.files import InputFile, ScratchSpace, SubfolderError, list_files


def open_input(given: Any, tabular: bool, conf: Conf, scratch: ScratchSpace) -> Source:
    """Bare paths are lines of text unless the mapper is `tabular`, that is, wants columns."""
    if isinstance(given, Input):
        return given.open(conf, scratch)
    if isinstance(given, (str, os.PathLike)):
        return _open_paths([given], tabular, conf, scratch)
    if isinstance(given, Mapping) or hasattr(given, "__arrow_c_stream__"):
        from fastmr.formats.arrow.tables import open_table

        return open_table(given)
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise InputError(
            f"a {type(given).__name__} cannot be a job's input",
            "call its collect() first"
            if hasattr(given, "collect")
            else "pass a path or a list of them, a table, or an iterable of (key, value) pairs",
        )
    items = iter(given)
    head = [item for _, item in zip([0], items, strict=False)]
    if head and isinstance(head[0], (str, os.PathLike)):
        return _open_paths([*head, *items], tabular, conf, scratch)
    from fastmr.formats.pairs import PairSource

    pairs = PairSource.of(chain(head, items))
    if not tabular:
        return pairs
    from fastmr.formats.arrow.tables import open_table

    return open_table(pairs.as_columns())


class TableFiles(Input):
    """Bare paths, with the options that do not say which format they have."""

    def __init__(self, paths: list[Any], **options: Any) -> None:
        self.paths = paths
        self.options = options

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return _open_paths(self.paths, True, conf, scratch, **self.options)


def _open_paths(
    paths: list[Any], tabular: bool, conf: Conf, scratch: ScratchSpace, **options: Any
) -> Source:
    if not tabular:
        from fastmr.formats.text.lines import LineSource

        return LineSource(files_of(paths, conf, scratch), conf)
    files, found = table_files(paths, conf, scratch)
    source: Source = new_reader(found, paths, options).over(files, conf)
    return source


def table_files(
    paths: list[Any], conf: Conf, scratch: ScratchSpace
) -> tuple[list[InputFile], Registered]:
    """The files that some bare paths stand for, and their format."""
    try:
        files = files_of(paths, conf, scratch)
    except SubfolderError:  # Which a data set has as a matter of course.
        files = list_files(paths, recursive=True, scratch=scratch)
        are_parts = all(part_suffix(file.name) is not None for file in files)
        if not (are_parts or format_of(file.name for file in files).has_subfolders):
            raise
        scratch.inputs.search_deeper()
    found = format_of(file.name for file in files)
    if found.has_subfolders:
        scratch.inputs.search_deeper()
    return files, found
