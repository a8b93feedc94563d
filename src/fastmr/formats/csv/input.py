"""CSV files as an input: their options, columns and splits."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Literal

from fastmr._core import Kind
from fastmr.conf import Conf
from fastmr.errors import InputError
from fastmr.formats.csv.dialect import CsvOptions, Layout, column_kind, read_layout
from fastmr.formats.csv.reader import CsvReader
from fastmr.formats.source import ColumnRef, Input, Reader, Source, Split, Want
from fastmr.formats.splits import files_of, plan_splits
from fastmr.records.shape import NUMBER_KINDS, Field
from fastmr.records.types import Type, kind_named
from fastmr.storage.files import InputFile, Paths, ScratchSpace


class Csv(Input):
    """CSV files, each with its own header. A mapper function gets an offset and a dict.

    Files have a header unless `names` is given, or `header` says otherwise. Any other option left
    as None is settled from the start of each file. `types` maps columns to str, int, float or
    Decimal. A row that is malformed stops the job, unless `on_bad_rows` is "skip": then it is
    counted as BAD_ROWS_SKIPPED, and written to the file `save_bad_rows` if one is named.
    """

    def __init__(
        self,
        paths: Paths,
        *,
        types: Mapping[str, Type] | Mapping[int, Type] | Mapping[ColumnRef, Type] | None = None,
        delimiter: str | None = None,
        quote: str | None = '"',
        header: bool | None = None,
        names: Sequence[str] | None = None,
        skip_rows: int | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        encoding: str | None = None,
        trim: bool | None = None,
        on_bad_rows: Literal["stop", "skip"] = "stop",
        save_bad_rows: str | os.PathLike[str] | None = None,
    ) -> None:
        if on_bad_rows not in ("stop", "skip"):
            raise InputError(f'on_bad_rows must be "stop" or "skip", not {on_bad_rows!r:.60}')
        if save_bad_rows is not None and on_bad_rows != "skip":
            raise InputError('save_bad_rows needs on_bad_rows="skip"')
        self.paths = paths
        self.kinds = {name: kind_named(given, "types") for name, given in (types or {}).items()}
        header = names is None if header is None else header
        self.options = CsvOptions(
            delimiter, quote, header, names, skip_rows, decimal, thousands, encoding, trim
        )
        self.on_bad_rows = on_bad_rows
        self.save_bad_rows = None if save_bad_rows is None else os.fspath(save_bad_rows)

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return self.over(files_of(self.paths, conf, scratch), conf)

    def over(self, files: list[InputFile], conf: Conf) -> Source:
        return _CsvSource(self, files, conf)


class _CsvSource(Source):
    has_hadoop_order = True

    def __init__(self, csv: Csv, files: list[InputFile], conf: Conf) -> None:
        self.paths = [file.path for file in files]
        self.bad_rows_path = csv.save_bad_rows
        self._csv = csv
        self._files = files
        self._conf = conf

    def _first_layout(self, wanted: Sequence[ColumnRef]) -> Layout | None:
        """That of the first file with rows or, failing that, with a header."""
        first = None
        for file in self._files:
            layout = read_layout(file, self._csv.options, wanted)
            if layout and layout.sample:
                return layout
            first = first or layout
        return first

    def names(self) -> Sequence[str]:
        layout = self._first_layout(list(self._csv.kinds))
        return layout.names if layout else ()

    def splits(self) -> list[Split]:
        return plan_splits(self._files, self._conf, splittable=not self._csv.options.encoding)

    def select(self, wants: Sequence[Want]) -> Reader:
        named = [want.column for want in wants if want.column is not None]
        layout = self._first_layout([*named, *self._csv.kinds])
        fields = [self._field(want, layout) for want in wants]
        return CsvReader(wants, fields, self._csv.options, self._csv.on_bad_rows == "skip", layout)

    def _field(self, want: Want, layout: Layout | None) -> Field:
        if want.column is None:
            return Field("offset", Kind.INT64)
        name, kind, cells = str(want.column), want.kind, "number"
        if layout:
            position = layout.position(want.column)
            typed = {layout.position(column): kind for column, kind in self._csv.kinds.items()}
            name = want.column if isinstance(want.column, str) else layout.names[position]
            kind = typed.get(position) if kind is None else kind
            if want.use in ("natural", "ordered"):
                cells = column_kind(layout, position)
        if kind is None:
            kind = {
                "real": Kind.FLOAT64,
                "number": Kind.NUMBER,
                "natural": Kind.NUMBER if cells == "number" else Kind.TEXT,
                "ordered": Kind.TEXT if cells == "text" else Kind.NUMBER,
            }.get(want.use, Kind.TEXT)
        return Field(name, kind, kind in NUMBER_KINDS, blank_is_missing=kind == Kind.TEXT)
