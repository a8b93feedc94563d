"""Reading the wanted fields of JSON Lines, and saying what is wrong with a line."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from fastmr._core import Column, JsonFields, JsonReader, Kind, Operator
from fastmr.conf import Conf
from fastmr.errors import InputError, clipped
from fastmr.formats.csv.cells import SKIP_HINT, CellReader, count_missing_words
from fastmr.formats.source import Skipped, Tally, Want
from fastmr.formats.text.lines import LineReader
from fastmr.records.shape import Place

WHOLE, UNPARSED = "\0object", "\0line"  # A line as one value: its object, or its checked text.

_LINE_HINT = f"write one whole JSON object on each line; {SKIP_HINT}"


class JsonLinesReader(LineReader):
    def __init__(self, cells: Sequence[CellReader], skips_bad_rows: bool, is_closed: bool) -> None:
        """If it `is_closed`, a value of any other field stops the job, lest it be lost."""
        offset = [Want(0)] * any(cell.want.column is None for cell in cells)
        super().__init__([Want(1, kind=Kind.RAW), *offset], ("offset", "line"), Conf(), None)
        self.fields = tuple(cell.field for cell in cells)
        self.skips_bad_rows = skips_bad_rows
        self.is_closed = is_closed
        self.names = list(dict.fromkeys(cell.field.name for cell in cells if cell.meaning))
        slots = {name: slot for slot, name in enumerate(self.names)}
        self.cells = [c._replace(position=slots[c.field.name]) if c.meaning else c for c in cells]

    def operators(self, tally: Tally) -> list[Operator]:
        return [_Cells(self, tally)]


class _Cells(JsonReader):
    """Python sees only the chunks in which something is wrong, or that need more than parsing."""

    def __init__(self, reader: JsonLinesReader, tally: Tally) -> None:
        self._reader = reader
        self._tally = tally
        self._native = [
            found for cell in reader.cells if (found := cell.natively(blank_is_missing=False))
        ]
        is_native = len(self._native) == len(reader.cells)
        fields = JsonFields(reader.names, reader.is_closed)
        super().__init__(fields, self._native if is_native else None)

    def receive(self, fed: list[Column], rows: int, locate: Callable[[int], Place]) -> None:
        lines, (texts, faulty) = fed[0], self.fields.cut(fed[0])
        blank = {row for row in faulty if not lines[row].strip()}
        bad = {row: partial(self._fault, lines[row]) for row in faulty if row not in blank}
        columns, words = [], {}
        for cell in self._reader.cells:
            if cell.want.column is None:
                columns.append(fed[1])
            elif cell.want.column == UNPARSED:
                columns.append(lines.viewed_as(Kind.TEXT))
            elif cell.position is None:
                columns.append(Column.of(Kind.OBJECT, _objects(lines, {*faulty})))
            else:
                text = texts[cell.position]
                values, malformed, words[cell.counter] = _read(cell, text, locate)
                columns.append(values)
                for row in malformed:
                    bad.setdefault(row, partial(_complaint, cell, text[row], partial(locate, row)))
        self._set_aside(bad, locate)
        for counter, count in {**words, "MAP_INPUT_RECORDS": -len(blank)}.items():
            if count:
                self._tally.counters[counter] += count
        if not (bad or blank):
            return self.following.send(columns, rows, locate)
        dropped = blank | bad.keys()
        kept = Column.of(Kind.INDEX, (row for row in range(rows) if row not in dropped))
        columns = [column.take(kept) for column in columns]
        return self.following.send(columns, len(kept), lambda row: locate(kept[row]))

    def finish(self) -> None:
        count_missing_words(self._reader.cells, self._native, self._tally)

    def _set_aside(self, bad: dict[int, Any], locate: Callable[[int], Place]) -> None:
        skipped = []
        for row in sorted(bad):
            problem, hint = bad[row]()
            if not (self._reader.skips_bad_rows and SKIP_HINT in hint):
                where, line = locate(row)
                raise InputError(f"{where}: {problem}", hint, line)
            skipped.append((row, problem))
        if skipped:
            self._tally.skip(len(skipped), (Skipped(locate(row), why) for row, why in skipped))

    def _fault(self, line: bytes) -> tuple[str, str]:
        try:
            value = json.loads(line.decode(), strict=False, parse_int=str)
        except UnicodeDecodeError:
            return "is not UTF-8 text", f"save it as UTF-8; {SKIP_HINT}"
        except json.JSONDecodeError as error:
            said = error.msg.removesuffix(" at")
            return (
                f"is not JSON: {said[:1].lower()}{said[1:]} at character {error.colno}",
                _LINE_HINT,
            )
        except RecursionError:
            value = {}
        if not isinstance(value, dict):
            return "is JSON, but not an object", _LINE_HINT
        if self._reader.is_closed and not JsonFields([]).cut(Column.of(Kind.RAW, [line]))[1]:
            for name in _fields_with_values(value):
                if name not in self._reader.names:
                    return (
                        f'has the field "{clipped(name)}", which the sampled lines do not',
                        f"pass --type '{clipped(name)}:text' (types=) to make it a column, "
                        "or name the columns that you want",
                    )
        problem = "holds half of a surrogate pair, or is nested over 200 deep"
        return problem, f"correct the line; {SKIP_HINT}"


def _read(
    cell: CellReader, text: Column, locate: Callable[[int], Place]
) -> tuple[Column, list[int], int]:
    if cell.field.kind != Kind.BOOL:
        return cell.read(text, locate)
    words = text.to_list()
    odd = {*words} - {"true", "false", None}
    malformed = [row for row, word in enumerate(words) if word in odd] if odd else []
    flags = Column.of(Kind.BOOL, (word == "true" for word in words))
    return flags.with_validity(text.validity), malformed, 0


def _complaint(cell: CellReader, text: str, locate: Callable[[], Place]) -> tuple[str, str]:
    name = clipped(cell.field.name)
    if cell.field.kind == Kind.BOOL:
        hint = f"pass --type '{name}:text' (types=) if the field is text; {SKIP_HINT}"
        return f'the field "{name}" is neither true nor false: "{clipped(text)}"', hint
    cell.refuse_doubt(text, locate)
    return cell.complaint(text, f'the field "{name}"')


def _objects(lines: Column, faulty: set[int]) -> Iterator[Any]:
    decode = json.JSONDecoder(strict=False).decode
    for row, line in enumerate(lines.viewed_as(Kind.TEXT).to_list()):
        yield None if row in faulty else decode(line)


def _fields_with_values(value: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, inner in value.items():
        if isinstance(inner, dict):
            yield from _fields_with_values(inner, f"{prefix}{name}.")
        elif inner is not None:
            yield prefix + name
