"""A result whose keys are a CSV's cells as they were written, read as what they mean."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fastmr._core import Column, Kind, Operator
from fastmr.formats.source import Reader, Source, Tally, Want
from fastmr.formats.wrapped import WrappedReader, WrappedSource


class AsMeant(WrappedSource):
    """Without it, `having` would read 1.234 or 03/04/2024 with no regard to the file's style."""

    def select(self, wants: Sequence[Want]) -> Reader:
        return _AsMeantReader(self.inner, wants)


class _AsMeantReader(WrappedReader):
    def __init__(self, source: Source, wants: Sequence[Want]) -> None:
        written = source.select([Want(want.column) for want in wants]).fields
        self._meanings = {
            position: field.meaning
            for position, (want, field) in enumerate(zip(wants, written, strict=True))
            if field.meaning
            and field.kind == Kind.TEXT
            and (want.use == "ordered" or want.use == field.meaning.type == "number")
        }
        plain = [Want(w.column) if i in self._meanings else w for i, w in enumerate(wants)]
        super().__init__(source.select(plain))
        fields = list(self.inner.fields)
        for position, meaning in self._meanings.items():
            fields[position] = fields[position]._replace(
                kind=meaning.order_kind(), nullable=True, blank_is_missing=False
            )
        self.fields = tuple(fields)

    def operators(self, tally: Tally) -> list[Operator]:
        parsing = [_Parsing(self._meanings)] if self._meanings else []
        return [*self.inner.operators(tally), *parsing]


class _Parsing(Operator):
    def __init__(self, meanings: dict[int, Any]) -> None:
        self._meanings = meanings

    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        for position, meaning in self._meanings.items():
            columns[position] = meaning.in_order(columns[position])
        self.following.send(columns, rows, locate)
