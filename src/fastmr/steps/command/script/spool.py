"""Bytes that a process will need if native code bails."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from typing import IO, TypeAlias

from fastmr._core import Buffer
from fastmr.steps.task import Task
from fastmr.storage import is_url, write_error
from fastmr.thresholds import THRESHOLDS

Replay: TypeAlias = Callable[[], Generator[Buffer, None, None]]

_BLOCK_BYTES = 1 << 20


class Spool:
    """It holds the first bytes in memory, and the rest in a file.

    It needs no file if `replay` can make all the bytes again, and perhaps more after them.
    """

    def __init__(self, task: Task, held: ExitStack, replay: Replay | None = None) -> None:
        self._task, self._held, self._replay = task, held, replay
        self._blocks: list[Buffer] = []
        self._file: IO[bytes] | None = None
        self._size = 0

    def add(self, block: Buffer) -> Buffer:
        self._size += len(block)
        if self._size <= THRESHOLDS.spooled_script_bytes:
            self._blocks.append(block)
        elif self._replay:
            self._blocks.clear()
        else:
            self._write(block)
        return block

    def _write(self, block: Buffer) -> None:
        import tempfile

        parent = self._task.temp_folder()
        parent = tempfile.gettempdir() if parent is None or is_url(parent) else parent
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(dir=parent)  # noqa: SIM115
                self._held.enter_context(self._file)
            self._file.write(block)
            self._file.flush()
        except OSError as error:
            raise write_error(error, parent, temporary=True) from None

    def __iter__(self) -> Iterator[bytes]:
        yield from map(bytes, self._blocks)
        if self._file:
            self._file.seek(0)
            yield from iter(partial(self._file.read, _BLOCK_BYTES), b"")
        elif self._replay and self._size > THRESHOLDS.spooled_script_bytes:
            left = self._size
            for block in self._held.enter_context(closing(self._replay())):
                yield bytes(block)[:left]
                if (left := left - len(block)) <= 0:
                    return
