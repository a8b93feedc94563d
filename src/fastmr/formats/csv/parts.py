"""Reading a job's parts as a table. Every line of one is data, so nothing is left to a guess."""

from __future__ import annotations

from collections.abc import Sequence

from fastmr.formats.csv.dialect import HEAD_BYTES, read_head
from fastmr.formats.csv.options import CsvOptions
from fastmr.formats.registry import part_suffix
from fastmr.storage.files import InputFile


def options_for_parts(
    files: Sequence[InputFile], given: CsvOptions, is_header_assumed: bool
) -> CsvOptions:
    """What the user did not say is filled in, if the files are all text parts or all CSV parts."""
    suffix = part_suffix(files[0].name) if files else None
    if suffix not in ("", ".csv") or any(part_suffix(file.name) != suffix for file in files):
        return given
    known = CsvOptions(delimiter=",", skip_rows=0, skip_footer=0, comment="", trim=False)
    if not suffix:
        heads = (read_head(file, given.encoding, HEAD_BYTES[0])[0] for file in files)
        has_tabs = b"\t" in next(filter(None, heads), b"")
        known = known._replace(delimiter="\t" if has_tabs else None)
        given = given._replace(header=given.header and not is_header_assumed)
    given = given._replace(keeps_blanks=True)
    pairs = zip(given, known, strict=True)
    return CsvOptions(*(usual if own is None else own for own, usual in pairs))  # type: ignore[arg-type]
