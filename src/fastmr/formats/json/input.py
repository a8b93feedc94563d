"""JSON Lines as an input: its options, and the fields that a sample of it shows."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any, Literal

from fastmr._core import Column, JsonFields, JsonType, Kind
from fastmr.conf import Conf
from fastmr.errors import InputError, clipped
from fastmr.formats.csv.cells import CellReader, field_for
from fastmr.formats.csv.meaning import Meaning, settle
from fastmr.formats.csv.number_style import NumberStyle, number_format
from fastmr.formats.csv.options import USUAL_MISSING, CsvOptions, bad_rows_path, declared_kinds
from fastmr.formats.json.reader import UNPARSED, WHOLE, JsonLinesReader
from fastmr.formats.json.sample import all_lines, objects_around, sampled_lines
from fastmr.formats.source import Input, Reader, Source, Split, Want, position_of
from fastmr.formats.splits import files_of, plan_splits
from fastmr.records.shape import Field
from fastmr.records.types import Type
from fastmr.storage.files import InputFile, Paths, ScratchSpace

MOST_FIELDS = 10_000
_CELLS_SETTLED = 2000  # As many values of a field as it takes to tell what they are.


class JsonLines(Input):
    """Files with a JSON object on each line. A mapper function gets an offset and the object.

    As a table, each field is a column, and a nested one is named like `page.ms`. A field that is
    null or absent is missing, and an array is its JSON text. The options are those of `Csv`.
    `types` also names the fields that are too rare to be seen in a sample.
    """

    def __init__(
        self,
        paths: Paths,
        *,
        types: Mapping[str, Type | str] | None = None,
        na: str | Sequence[str] = USUAL_MISSING,
        date_format: str | None = None,
        on_bad_rows: Literal["stop", "skip"] = "stop",
        save_bad_rows: str | os.PathLike[str] | None = None,
    ) -> None:
        self.paths = paths
        self.kinds = declared_kinds(types)
        words = (na,) if isinstance(na, str) else tuple(map(str, na))
        self.options = CsvOptions(decimal=".", thousands="", na=words, date_format=date_format)
        self.on_bad_rows = on_bad_rows
        self.save_bad_rows = bad_rows_path(on_bad_rows, save_bad_rows)

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return self.over(files_of(self.paths, conf, scratch), conf)

    def over(self, files: list[InputFile], conf: Conf) -> Source:
        return JsonSource(self, files, conf)


class JsonSource(Source):
    has_hadoop_order = True
    value_columns = (WHOLE,)
    json_column = UNPARSED

    def __init__(self, given: JsonLines, files: list[InputFile], conf: Conf) -> None:
        self.paths = [file.path for file in files]
        self.bad_rows_path = given.save_bad_rows
        self._given = given
        self._files = files
        self._conf = conf
        self._meanings: dict[tuple[str, bool], Meaning] = {}
        self._flags: set[str] = set()  # The fields that hold only true and false.

    @cached_property
    def _sample(self) -> list[Column]:
        return sampled_lines(self._files)

    @cached_property
    def _names(self) -> list[str]:
        seen: dict[str, Any] = {}
        fields = JsonFields([], seen=seen)
        for lines in self._sample:
            fields.cut(lines)
            if len(seen) > MOST_FIELDS:
                raise InputError(
                    f"{self._files[0].name}: has over {MOST_FIELDS:,} different fields",
                    "if the names of some are data, as in a map, read it with a mapper function",
                )
        objects = {name[:i] for name in seen for i, mark in enumerate(name) if mark == "."}
        # An object that is null in some lines is no column of its own.
        names = [name for name in seen if name not in objects or self._cells(name, self._sample)[1]]
        return list(dict.fromkeys([*names, *self._given.kinds]))

    def names(self) -> Sequence[str]:
        return self._names

    def splits(self) -> list[Split]:
        return plan_splits(self._files, self._conf)

    def select(self, wants: Sequence[Want]) -> Reader:
        cells = list(map(self._cell_reader, wants))
        wanted = {cell.field.name for cell in cells}  # A join wants its keys in a way of its own.
        is_closed = any(want.optional for want in wants) and wanted.issuperset(self.names())
        return JsonLinesReader(cells, self._given.on_bad_rows == "skip", is_closed)

    def _cell_reader(self, want: Want) -> CellReader:
        if want.column is None:
            return CellReader(want, Field("offset", Kind.INT64), None, None)
        if want.column in (WHOLE, UNPARSED):
            kind = Kind.OBJECT if want.column == WHOLE else Kind.TEXT
            return CellReader(want, Field("value", kind), None, None)
        name = self._name_of(want)
        meaning = self._meaning(name, False)
        if meaning.type == "empty" and want.use not in ("text", "cell"):
            meaning = self._meaning(name, True)
        field = field_for(want, name, meaning)._replace(nullable=True, blank_is_missing=False)
        is_compared = want.use in ("natural", "matched", "ordered") and want.kind is None
        if name in self._flags and is_compared and meaning.declared is None:
            field = Field(name, Kind.BOOL, nullable=True)
        return CellReader(want, field, 0, meaning)

    def _name_of(self, want: Want) -> str:
        names, column = self.names(), want.column
        assert column is not None
        if isinstance(column, str) and (column in names or not names):
            return column
        if inner := [name for name in names if name.startswith(f"{column}.")]:
            raise InputError(
                f'the field "{clipped(str(column))}" is an object',
                f'name one of its own fields, such as "{clipped(inner[0])}"',
            )
        try:
            return names[position_of(column, names)]
        except InputError as error:
            rare = f"if it is too rare to be in a sample, pass --type '{clipped(str(column))}:text'"
            raise InputError(error.message, f"{error.hint}; {rare} (types=)") from None

    def _cells(self, name: str, blocks: Iterable[Column]) -> tuple[Column, int]:
        """A field's first values as text, without words such as NA, and their JSON types."""
        fields, found = JsonFields([name]), list[str]()
        words = number_format(NumberStyle(), self._given.options.na)
        for lines in blocks:
            [cells], _ = fields.cut(lines)
            values = words.without_missing(cells)[0]
            if values.validity is None or 1 in values.validity:
                found += filter(None, values.to_list())
            if len(found) >= _CELLS_SETTLED:
                break
        return Column.of(Kind.TEXT, found), fields.types[0]

    def _meaning(self, name: str, looks_further: bool) -> Meaning:
        """If the sample has no value of a field, only the other lines can show what NA means."""
        if (name, looks_further) not in self._meanings:
            with closing(all_lines(self._files)) as every_line:
                cells, types = self._cells(name, every_line if looks_further else self._sample)
            self._meanings[name, looks_further] = self._settled(name, cells, types)
        return self._meanings[name, looks_further]

    def _settled(self, name: str, cells: Column, types: int) -> Meaning:
        options, declared = self._given.options, self._given.kinds.get(name)
        file = self._files[0].name if self._files else ""
        blank = Meaning(name, file, "empty", NumberStyle(), options.na, declared)
        if types & (JsonType.JSON_ARRAY | JsonType.JSON_BOOLEAN) and declared is None:
            meaning = blank._replace(type="text", is_surely_text=True)
        else:
            meaning = settle(blank, cells, options, set, ",")
        if types == JsonType.JSON_BOOLEAN:
            self._flags.add(name)
        is_string = types & JsonType.JSON_STRING or (not types and meaning.type != "number")
        return meaning._replace(
            json_form="string" if is_string else "literal",
            json_objects=objects_around(name, self._sample),
        )
