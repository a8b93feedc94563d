"""What the user says about a CSV."""

from collections.abc import Sequence

from fastmr.errors import InputError, clipped
from fastmr.tuples import NamedTuple

DELIMITERS = ",;\t|"
USUAL_MISSING = ("NA", "N/A", "#N/A", "NULL", "NaN", "None", "\\N")


class CsvOptions(NamedTuple):
    """None means that the file settles it."""

    delimiter: str | None = None
    quote: str | None = None  # "" if quotes are ordinary characters.
    header: bool = True
    names: Sequence[str] | None = None
    skip_rows: int | None = None  # Lines above the header.
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    trim: bool | None = None  # Whether to drop spaces around fields.
    escape: str | None = None
    comment: str | None = None  # "" if no line is a comment.
    skip_footer: int | None = None  # Lines below the data. With 0, rows of totals are data.
    na: tuple[str, ...] = USUAL_MISSING
    date_format: str | None = None
    allow_missing_columns: bool = False

    @property
    def quote_mark(self) -> str:
        return '"' if self.quote is None else self.quote

    def check(self) -> None:
        marks = {
            "delimiter": self.delimiter,
            "quote": self.quote_mark or None,
            "escape": self.escape or None,
            "comment": self.comment or None,
        }
        for option, mark in marks.items():
            if mark is None:
                continue
            if not (len(mark) == 1 and mark.isascii() and mark not in "\r\n\0"):
                raise InputError(f'the {option} must be one ASCII character, not "{clipped(mark)}"')
            if option != "delimiter" and mark in (self.delimiter or DELIMITERS):
                raise InputError(f"the {option} must not be a delimiter")
        if self.comment and self.comment in (self.quote_mark, self.escape):
            raise InputError("the comment must be neither the quote nor the escape")
        if self.trim and self.delimiter == " ":
            raise InputError("spaces cannot be both trimmed and the delimiter")
        for option, lines in (("skip_rows", self.skip_rows), ("skip_footer", self.skip_footer)):
            if (lines or 0) < 0:
                raise InputError(f"{option} must not be negative, got {lines}")
