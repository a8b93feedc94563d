"""A result as one CSV file, for a spreadsheet."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from fastmr._core import Column, Kind
from fastmr._tables import format_csv
from fastmr.errors import OutputError, printable
from fastmr.records.columns import printed_columns
from fastmr.records.shape import Records
from fastmr.storage import base_name, name_of
from fastmr.storage.codecs import CODECS
from fastmr.storage.whole_file import whole_file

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


def write_csv(path: str, batches: Sequence[Records], bom: bool, raw: bool) -> str | None:
    """Return a sentence for the user if any cells had to be guarded against running as formulas."""
    names, printed = printed_columns(batches)
    header = [Column.of(Kind.TEXT, [name]) for name in names]
    changed = 0
    with whole_file(path) as file:
        is_terminal = file.isatty()
        file.write(b"\xef\xbb\xbf" * bom)
        for columns in chain([header], printed) if names else ():
            rows, guarded = format_csv(columns, not raw)
            file.write(_as_plain_text(bytes(rows)) if is_terminal else rows)
            changed += guarded
    if not changed:
        return None
    return (
        f"{changed:,} cell{'s' * (changed != 1)} got an apostrophe in front, so that a spreadsheet "
        "will not run the text as a formula; pass --raw (raw=True) to leave text as it is"
    )


def _as_plain_text(rows: bytes) -> bytes:
    return "\n".join(map(printable, rows.decode("utf-8", "surrogateescape").split("\n"))).encode()
