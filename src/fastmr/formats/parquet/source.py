"""The columns of some Parquet files, taken together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from fastmr.errors import InputError, clipped
from fastmr.formats.arrow.blocks import SPLIT_ROWS
from fastmr.formats.parquet.footer import FileSchema, opened_by_arrow, read_footer
from fastmr.formats.parquet.reader import (
    READ_BUFFER,
    Contents,
    ParquetReader,
    Stretch,
    decoded,
    splits_of,
)
from fastmr.formats.source import Reader, Source, Split, Want
from fastmr.records.categories import categories_of, is_ordered
from fastmr.storage.files import InputFile

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def _folder_values(files: Sequence[InputFile]) -> list[dict[str, Any]]:
    """What folders like `year=2024` say of each file: integers if all of a column's are."""
    found = [
        {
            unquote(name): None if text == _NO_VALUE else unquote(text)
            for name, text in re.findall(r"(?:^|/)([^/=]+)=([^/]*)", f.subfolder)
        }
        for f in files
    ]
    textual = {
        name
        for values in found
        for name, text in values.items()
        if text is not None and not re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text)
    }
    return [
        {
            name: pa.scalar(text, pa.string()).cast(pa.string() if name in textual else pa.int64())
            for name, text in values.items()
        }
        for values in found
    ]


class ParquetSource(Source):
    def __init__(self, files: Sequence[InputFile], allow_missing_columns: bool) -> None:
        self._allow_missing_columns = allow_missing_columns
        self.paths = [file.path for file in files]
        self._splits: list[Split] = []
        # The files by the names and types of their columns. Most often all are alike.
        self._alike: list[tuple[dict[str, Any], list[InputFile]]] = []
        self._names: list[str] = []
        schemas: dict[bytes, FileSchema] = {}
        lists: dict[object, list[InputFile]] = {}
        for source, (file, values) in enumerate(zip(files, _folder_values(files), strict=True)):
            schema, groups = read_footer(file, schemas)
            values = {n: value for n, value in values.items() if n not in dict(schema.columns)}
            stretches = (Stretch(group, 0, group.rows) for group in groups)
            self._splits += splits_of(source, file, Contents(schema, values), stretches, SPLIT_ROWS)
            from_folders = [(name, value.type) for name, value in values.items()]
            alike = lists.setdefault((schema.identity, *from_folders), [])
            if not alike:
                columns, known = schema.columns + from_folders, set(self._names)
                self._alike.append((dict(columns), alike))
                self._names += [name for name, _ in columns if name not in known]
            alike.append(file)

    def names(self) -> Sequence[str]:
        return self._names

    def splits(self) -> list[Split]:
        return self._splits

    def select(self, wants: Sequence[Want]) -> Reader:
        if not self.paths:
            raise InputError("the input holds no Parquet files")
        return ParquetReader(wants, self._names, self._type_of, self._categories_of)

    def _categories_of(self, name: str) -> tuple[Any, ...] | None:
        holders = [(types[name], files) for types, files in self._alike if name in types]
        are_ordered = [is_ordered(own) for own, _ in holders]
        if not all(are_ordered):
            return () if any(are_ordered) else None
        files = (file for _, alike in holders for file in alike)
        return categories_of(chunk for file in files for chunk in _first_rows(file, name))

    def _type_of(self, name: str) -> Any:
        """A type that holds the column's values from every file."""
        common = pa.null()
        for types, (file, *_) in self._alike:
            own = decoded(types.get(name))
            if own is None and self._allow_missing_columns:
                continue
            if own is None:
                raise InputError(
                    f'{file.name}: has no column "{clipped(name)}", as others have',
                    "pass --allow-missing-columns (allow_missing_columns=True) to read it as "
                    "missing there",
                )
            try:
                schemas = [pa.schema([(name, common)]), pa.schema([(name, own)])]
                common = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
            except pa.ArrowException:
                raise InputError(
                    f'{file.name}: column "{clipped(name)}" is {own}, but {common} in others',
                    "rewrite the files so that it has one type",
                ) from None
        return common


def _first_rows(file: InputFile, name: str) -> Iterator[pa.Array]:
    """A column's first value in each row group, which comes with the group's dictionary."""
    with opened_by_arrow(file, buffer_size=READ_BUFFER) as parquet:
        for number in range(parquet.num_row_groups):
            for batch in islice(parquet.iter_batches(1, [number], [name], use_threads=False), 1):
                yield batch.column(name)
