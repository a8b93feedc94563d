"""Parquet files as an input. pyarrow is imported only once one is opened."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr.conf import Conf
from fastmr.formats.source import Input, Source
from fastmr.storage.files import InputFile, Paths, ScratchSpace, list_files


class Parquet(Input):
    """Parquet files, of which only the needed columns are read. A mapper function gets a dict.

    Folders are read to any depth, and a subfolder named like `city=Pune` gives its files that
    column. With `allow_missing_columns`, a column that a file lacks is missing in its rows.
    """

    def __init__(self, paths: Paths, *, allow_missing_columns: bool = False) -> None:
        self.paths = paths
        self.allow_missing_columns = allow_missing_columns

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return self.over(list_files(self.paths, recursive=True, scratch=scratch))

    def over(self, files: Sequence[InputFile], conf: Conf | None = None) -> Source:
        from fastmr.formats.parquet.source import ParquetSource

        return ParquetSource(files, self.allow_missing_columns)
