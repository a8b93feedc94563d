"""Reading a binary file forwards, without believing any length that it states."""

from __future__ import annotations

from fastmr import storage
from fastmr._binary import vint_at
from fastmr._core import Buffer
from fastmr.errors import InputError
from fastmr.sizes import size_text
from fastmr.storage.files import InputFile
from fastmr.storage.streams import shrank
from fastmr.thresholds import THRESHOLDS

_LEAST_READ = 16 << 10
_LONGEST_VINT = 9


class Cursor:
    def __init__(self, file: InputFile, ranges: storage.Ranges, position: int = 0) -> None:
        self.file = file
        self.position = position
        self._ranges = ranges
        self._held, self._held_at = Buffer(), 0

    @property
    def left(self) -> int:
        return self.file.size - self.position

    def peek(self, size: int) -> Buffer:
        """The next `size` bytes in a buffer of their own, or as many as the file has."""
        data = Buffer(min(size, self.left))
        if self._ranges.read_into(memoryview(data), self.position) < len(data):
            raise shrank(self.file.name)
        return data

    def take(self, size: int) -> memoryview:
        self.require(size)
        start = self._hold(size)
        self.position += size
        return memoryview(self._held)[start : start + size]

    def count(self, most: int | None = None) -> int:
        """Take a variable-length integer that counts something."""
        start = self._hold(min(_LONGEST_VINT, self.left))
        try:
            value, end = vint_at(self._held, start)
        except EOFError:
            raise self.damaged("it ends too early") from None
        if not 0 <= value <= (most or THRESHOLDS.largest_binary_record):
            raise self.damaged(f"it states the impossible length {value:,}")
        self.position += end - start
        return value

    def require(self, size: int) -> None:
        if size > self.left:
            raise self.damaged(f"{size:,} bytes should follow, but only {self.left:,} do")
        if size > THRESHOLDS.largest_binary_record:
            raise self.too_large()

    def damaged(self, problem: str, ahead: int = 0) -> InputError:
        return InputError(
            f"{self.file.name}: is truncated or corrupt at byte {self.position + ahead:,}: "
            f"{problem}",
            "fetch the file again, or run the job that wrote it again",
        )

    def too_large(self) -> InputError:
        return InputError(
            f"{self.file.name}: the record or block at byte {self.position:,} is over "
            f"{size_text(THRESHOLDS.largest_binary_record)}, the limit for one",
            "check that the file is not corrupt, or write it with smaller records",
        )

    def _hold(self, size: int) -> int:
        """Have the next `size` bytes in memory, and return where they start there."""
        if not 0 <= self.position - self._held_at <= len(self._held) - size:
            self._held, self._held_at = self.peek(max(size, _LEAST_READ)), self.position
        return self.position - self._held_at
