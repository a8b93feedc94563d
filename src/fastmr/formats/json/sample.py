"""Some lines from all over a JSON Lines input, from which its fields are learnt."""

from __future__ import annotations

import json
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

from fastmr._core import Column, JsonFields, Kind
from fastmr.conf import Conf
from fastmr.errors import InputError
from fastmr.formats.signatures import require_text
from fastmr.formats.source import Split, Tally, Want
from fastmr.formats.text.lines import LineReader
from fastmr.storage import is_url
from fastmr.storage.files import InputFile

_SAMPLE_BYTES = 4 << 20
_LEAST_FROM_A_PLACE = 16 << 10
_PLACES, _REMOTE_PLACES = 64, 8


def sampled_lines(files: Sequence[InputFile]) -> list[Column]:
    """All the lines of a small input. Of a large one, some from places at even steps."""
    require_text(files)
    files = [file for file in files if file.size]
    count = _REMOTE_PLACES if files and is_url(files[0].path) else _PLACES
    total = sum(file.size for file in files)
    if total > _SAMPLE_BYTES or count == _REMOTE_PLACES:
        files = [*files[: -1 : len(files) // count + 1], *files[-1:]]
    share = max(_LEAST_FROM_A_PLACE, _SAMPLE_BYTES // max(1, len(files)))
    sample = []
    for file in files:
        is_whole = file.codec or total <= _SAMPLE_BYTES or file.size <= share
        places = 1 if is_whole else max(1, count // len(files))
        size = share if file.codec else file.size if is_whole else share // places
        for place in range(places):
            start = (file.size - size) * place // max(1, places - 1)
            piece, room = Split(0, start, file.size if file.codec else size, file), size
            with closing(_lines_of(piece)) as blocks:
                for lines in blocks:
                    if start == 0 and room == size and len(lines):
                        _refuse_document(file, lines)
                    sample.append(lines)
                    if file.codec and (room := room - lines.nbytes) <= 0:
                        break
    return sample


def all_lines(files: Sequence[InputFile]) -> Generator[Column, None, None]:
    for file in files:
        yield from _lines_of(Split(0, 0, file.size, file))


def _lines_of(piece: Split) -> Generator[Column, None, None]:
    reader = LineReader([Want(1, kind=Kind.RAW)], ("offset", "line"), Conf(), None)
    with closing(reader.read(piece, Tally())) as blocks:
        yield from (rows.columns[0] for rows in blocks)


def objects_around(name: str, sample: Sequence[Column]) -> tuple[str, ...]:
    """The objects that a field lies in. A dot may also be within a name, as in `{"a.b": 1}`."""
    for lines in sample if "." in name else ():
        [cells], faulty = JsonFields([name]).cut(lines)
        passed = set(faulty)
        for row, cell in enumerate(cells.to_list()):
            if cell is not None and row not in passed:
                line = json.loads(lines[row].decode(), strict=False, parse_int=str)
                if (found := _objects_in(line, name)) is not None:
                    return found
    return tuple(name.split(".")[:-1])


def _objects_in(members: dict[str, Any], name: str) -> tuple[str, ...] | None:
    for key, inner in members.items():
        may_hold = isinstance(inner, dict) and name.startswith(f"{key}.")
        if may_hold and (rest := _objects_in(inner, name[len(key) + 1 :])) is not None:
            return key, *rest
    return () if name in members else None


def _refuse_document(file: InputFile, lines: Column) -> None:
    """Skipping the bad rows of one long document would leave nothing, or stray pieces of it."""
    first = lines[0].strip()
    is_array = first.startswith(b"[") and first[1:].lstrip()[:1] in (b"", b"{")
    if is_array or first == b"{":
        raise InputError(
            f"{file.name}: is one JSON document, and not an object on each line",
            f"turn it into JSON Lines, as with jq -c '{'.[]' if is_array else '.'}'",
        )
