"""A result as one CSV file, for a spreadsheet."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import Any

from fastmr._core import Buffer, Column, Kind
from fastmr._tables import format_csv
from fastmr.errors import OutputError, counted, printable
from fastmr.formats.output import Each, Part
from fastmr.records.columns import printed_columns
from fastmr.records.shape import Records, Shape, no_records
from fastmr.storage import base_name, name_of
from fastmr.storage.codecs import CODECS
from fastmr.storage.whole_file import whole_file
from fastmr.threads import ordered_map

_THREADS = 2  # They format rows faster than one file takes them.
_OTHER_FORMATS = {
    **dict.fromkeys(("xlsx", "xlsm", "xls", "ods", "numbers"), "a workbook"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "a JSON file"),
    **dict.fromkeys(("parquet", "parq", "pq"), "a Parquet file"),
    **dict.fromkeys((*CODECS, "zip"), "a compressed file"),
}


def require_csv_name(path: str) -> None:
    """Other programs go by a file's suffix, and would call a CSV under these corrupt."""
    stem, _, suffix = base_name(path).lower().rpartition(".")
    if stem and suffix in _OTHER_FORMATS:
        raise OutputError(
            f"{name_of(path)}: is the name of {_OTHER_FORMATS[suffix]}, but a CSV would be written",
            "end the name in .csv; spreadsheets open that too",
        )


class SpreadsheetFormat:
    """For a job with one part, whose records all have the same columns."""

    suffix = ""

    def __init__(self, bom: bool, raw: bool) -> None:
        self._bom = bom
        self._raw = raw
        self.note: str | None = None  # As `write_csv` returns it, once the job has finished.

    def encode(self, records: Records) -> tuple[Buffer, int]:
        [columns] = printed_columns([records])[1]
        return format_csv(columns, not self._raw)

    def write(self, chunks: Iterator[Any], write: Callable[[Any], int], shape: Shape | None) -> int:
        names = printed_columns([no_records(shape)] if shape else [])[0]
        return _write_table(names, chunks, write, self._bom, self._raw)

    def finish(self, parts: Sequence[Part], each: Each) -> Sequence[Part]:
        self.note = _note(sum(part.note for part in parts))
        return parts


def write_csv(path: str, batches: Sequence[Records], bom: bool, raw: bool) -> str | None:
    """Return a sentence for the user if any cells had to be guarded against running as formulas."""
    names, printed = printed_columns(batches)
    threads = min(len(batches), _THREADS)
    chunks = ordered_map(lambda columns: format_csv(columns, not raw), printed, threads)
    with whole_file(path) as file, closing(chunks):
        write = (lambda rows: file.write(_as_plain_text(rows))) if file.isatty() else file.write
        return _note(_write_table(names, chunks, write, bom, raw))


def _write_table(
    names: Sequence[str], chunks: Iterator[Any], write: Callable[[Any], int], bom: bool, raw: bool
) -> int:
    """Return the number of cells that were guarded."""
    changed = 0
    if bom:
        write(b"\xef\xbb\xbf")
    if names:
        header = format_csv([Column.of(Kind.TEXT, [name]) for name in names], not raw)
        for rows, guarded in chain([header], chunks):
            write(rows)
            changed += guarded
    return changed


def _note(changed: int) -> str | None:
    if not changed:
        return None
    return (
        f"{counted(changed, 'cell')} got an apostrophe in front, so that a spreadsheet "
        "will not run the text as a formula; pass --raw (raw=True) to leave text as it is"
    )


def _as_plain_text(rows: Buffer) -> bytes:
    lines = bytes(rows).decode("utf-8", "surrogateescape").split("\n")
    return "\n".join(map(printable, lines)).encode()
