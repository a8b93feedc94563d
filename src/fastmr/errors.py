"""The errors that fastmr raises, and how users' text is shown in them."""

from __future__ import annotations

from collections.abc import Sequence

_NAMES_LISTED = 40


class FastMRError(Exception):
    """A fault that the user can mend. It prints as where and what, then the line, then a hint."""

    traceback = ""  # Of the user's own code, if that is what failed.

    def __init__(self, message: str, hint: str | None = None, line: str | None = None) -> None:
        super().__init__(message, hint, line)
        self.message = message
        self.hint = hint
        self.line = line

    def __str__(self) -> str:
        details = {"line": self.line and clipped(self.line, 200), "hint": self.hint}
        lines = [self.message, *(f"  {label}: {text}" for label, text in details.items() if text)]
        return "\n".join([*lines, *map(printable, self.traceback.splitlines())])


class InputError(FastMRError):
    """The input is missing, unreadable or malformed."""


class OutputError(FastMRError):
    """The output or a temporary file cannot be written."""


class JobError(FastMRError):
    """The job is ill-defined, or one of its steps failed."""


def printable(text: str) -> str:
    """Escape whatever a terminal would act on or could not show.

    >>> print(printable("tea\\x1b[2J"))
    tea\\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else _escape(c) for c in text)


def _escape(character: str) -> str:
    if "\udc80" <= character <= "\udcff":  # A byte that was not UTF-8.
        return f"\\x{ord(character) & 0xFF:02x}"
    return character.encode("unicode_escape").decode()


def clipped(text: str, limit: int = 60) -> str:
    """Make `text` printable, and short enough for a message."""
    return printable(text[:limit]) + ("..." if len(text) > limit else "")


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'s' * (number != 1)}"


def columns_hint(names: Sequence[str]) -> str:
    """What to say after a column was not found."""
    listed = ", ".join(f'"{clipped(name)}"' for name in names[:_NAMES_LISTED])
    return f"the columns are {listed}{', ...' * (len(names) > _NAMES_LISTED)}"


class OutOfRoom(Exception):
    """A stage that works only in memory has too little. Its `fallback` runs instead."""


class Replan(Exception):
    """A compiled step met what its plan had bet against. The stage runs again, without the bet."""
