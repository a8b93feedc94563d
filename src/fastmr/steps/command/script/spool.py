"""Bytes that a process will need if native code bails."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from typing import TypeAlias

from fastmr._core import Buffer
from fastmr.steps.task import Task
from fastmr.storage.scratch import NamelessFile
from fastmr.thresholds import THRESHOLDS

Replay: TypeAlias = Callable[[], Generator[Buffer, None, None]]

_BLOCK_BYTES = 1 << 20


class Spool:
    """It holds the first bytes in memory, and the rest in a file.

    It needs no file if `replay` can make all the bytes again, and perhaps more after them.
    """

    def __init__(self, task: Task, held: ExitStack, replay: Replay | None = None) -> None:
        self._held, self._replay = held, replay
        self._blocks: list[Buffer] = []
        self._file = held.enter_context(closing(NamelessFile(task.temp_folder)))
        self._size = 0

    def add(self, block: Buffer) -> Buffer:
        self._size += len(block)
        if self._size <= THRESHOLDS.spooled_script_bytes:
            self._blocks.append(block)
        elif self._replay:
            self._blocks.clear()
        else:
            self._file.append(block)
        return block

    def __iter__(self) -> Iterator[bytes]:
        yield from map(bytes, self._blocks)
        for start in range(0, self._file.size, _BLOCK_BYTES):
            yield self._file.read(start, _BLOCK_BYTES)
        if self._replay and self._size > THRESHOLDS.spooled_script_bytes:
            left = self._size
            for block in self._held.enter_context(closing(self._replay())):
                yield bytes(block)[:left]
                if (left := left - len(block)) <= 0:
                    return
