"""The mapper of a job that names none."""

from __future__ import annotations

from collections.abc import Iterator

from fastmr._core import Kind
from fastmr.formats.source import Reader, Source, Want
from fastmr.steps.base import BoundMapper, Demand, MapStep
from fastmr.steps.columns.mappers import select_columns


class IdentityMapper(MapStep):
    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        is_table = source.value_columns is None
        values = source.names() if source.value_columns is None else source.value_columns
        keys = [Want(column) for column in source.key_columns]
        reader = source.select(keys)
        if any(field.kind == Kind.OBJECT for field in reader.fields):
            from fastmr.steps.python.functions import PythonMapper

            return PythonMapper(_same_pair).bind(source, demand)
        return select_columns(source, keys, [Want(c) for c in values], demand, quoted=is_table)


def _same_pair(key: object, value: object) -> Iterator[tuple[object, object]]:
    yield key, value
