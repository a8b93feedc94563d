"""CSV files as an input: their options, columns and splits."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from fastmr.conf import Conf
from fastmr.formats.csv.dialect import read_layout
from fastmr.formats.csv.options import USUAL_MISSING, CsvOptions, bad_rows_path, declared_kinds
from fastmr.formats.csv.parts import options_for_parts
from fastmr.formats.csv.reader import CsvReader
from fastmr.formats.csv.survey import Survey
from fastmr.formats.csv.table import Selection
from fastmr.formats.source import Input, Reader, Source, Split, Want
from fastmr.formats.splits import files_of, plan_splits
from fastmr.records.types import Type
from fastmr.storage.files import InputFile, Paths, ScratchSpace


class Csv(Input):
    """CSV files, each with its own header. A mapper function gets an offset and a dict.

    Files have a header unless `names` is given, or `header` says otherwise. Any other option left
    as None is settled from the start of each file. `types` maps columns to "text", "int",
    "decimal", "float", "date" or "timestamp", or to Python's types of the same meaning. `na` is the
    words that mean missing in columns of numbers and dates.

    A row that is malformed stops the job, unless `on_bad_rows` is "skip": then it is counted as
    BAD_ROWS_SKIPPED, and written to the file `save_bad_rows` if one is named.
    """

    def __init__(
        self,
        paths: Paths,
        *,
        types: Mapping[Any, Type | str] | None = None,
        delimiter: str | None = None,
        quote: str | None = "auto",
        header: bool | None = None,
        names: Sequence[str] | None = None,
        skip_rows: int | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        encoding: str | None = None,
        trim: bool | None = None,
        na: str | Sequence[str] = USUAL_MISSING,
        date_format: str | None = None,
        comment: str | None = None,
        escape: str | None = None,
        skip_footer: int | None = None,
        allow_missing_columns: bool = False,
        on_bad_rows: Literal["stop", "skip"] = "stop",
        save_bad_rows: str | os.PathLike[str] | None = None,
    ) -> None:
        self.paths = paths
        self.kinds = declared_kinds(types)
        self.is_header_assumed = header is None and names is None
        header = names is None if header is None else header
        self.options = CsvOptions(
            delimiter=delimiter,
            quote=None if quote == "auto" else quote or "",
            header=header,
            names=names,
            skip_rows=skip_rows,
            decimal=decimal,
            thousands=thousands,
            encoding=encoding,
            trim=trim,
            escape=escape,
            comment=comment,
            skip_footer=skip_footer,
            na=(na,) if isinstance(na, str) else tuple(map(str, na)),
            date_format=date_format,
            allow_missing_columns=allow_missing_columns,
        )
        self.on_bad_rows = on_bad_rows
        self.save_bad_rows = bad_rows_path(on_bad_rows, save_bad_rows)

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return self.over(files_of(self.paths, conf, scratch), conf)

    def over(self, files: list[InputFile], conf: Conf) -> Source:
        return CsvSource(self, files, conf)


class CsvSource(Source):
    has_hadoop_order = True

    def __init__(self, csv: Csv, files: list[InputFile], conf: Conf) -> None:
        self.paths = [file.path for file in files]
        self.bad_rows_path = csv.save_bad_rows
        self._csv = csv
        self._files = files
        self._conf = conf
        options = options_for_parts(files, csv.options, csv.is_header_assumed)
        self._survey = Survey(files, options, csv.kinds)

    def names(self) -> Sequence[str]:
        """The columns of all the files."""
        return self._survey.names()

    def dialects(self) -> dict[str, dict[str, Any]]:
        options = self._survey.options
        layouts = filter(None, (read_layout(file, options) for file in self._files))
        encoding = {"encoding": options.encoding} if options.encoding else {}
        return {layout.file: {**layout.dialect(), **encoding} for layout in layouts}

    def splits(self) -> list[Split]:
        return plan_splits(self._files, self._conf, splittable=not self._csv.options.encoding)

    def select(self, wants: Sequence[Want]) -> Reader:
        survey, csv = self._survey, self._csv
        if survey.options.header != csv.options.header:  # Parts that have a header after all?
            named = {want.column for want in wants if isinstance(want.column, str)}
            headed = Survey(self._files, csv.options, csv.kinds)
            if named - {*survey.names()} and named <= {*headed.names()}:
                survey = headed
        return CsvReader(Selection(survey, wants, csv.on_bad_rows == "skip"))
