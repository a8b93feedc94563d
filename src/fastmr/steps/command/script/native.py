"""One run of a compiled script, on a thread of its own, as a process would run beside its task."""

from __future__ import annotations

import threading
from array import array
from collections.abc import Callable, Generator, Iterator
from queue import Queue
from typing import TYPE_CHECKING

from fastmr._compiled import Machine
from fastmr._core import Column, Kind
from fastmr.compiler.memory import Packed
from fastmr.compiler.scripts.streams import SWITCH
from fastmr.steps.command.script.compiling import Compiled
from fastmr.threads import Cancelled

if TYPE_CHECKING:
    from typing_extensions import Buffer

_MOST_MEMORY = 1 << 30  # A script that needs more runs as a process, whose limits are its own.


class NativeRun:
    """`check` may raise, to give up."""

    def __init__(
        self, compiled: Compiled, blocks: Iterator[Buffer], memory: int, check: Callable[[], None]
    ) -> None:
        self.has_finished = False  # Rather than bailed.
        self._compiled, self._blocks, self._check = compiled, blocks, check
        self._written: Queue[bytes | BaseException | None] = Queue(1)
        self._memory, self._is_wanted = min(memory, _MOST_MEMORY), True

    def output(self, on_errors: Callable[[bytes], None]) -> Generator[bytes, None, None]:
        on_errors(self._compiled.warnings.encode())
        thread, side = threading.Thread(target=self._work, daemon=True), 0
        piece: bytes | BaseException | None = b""
        thread.start()
        try:
            while (piece := self._written.get()) is not None:
                if isinstance(piece, BaseException):
                    raise piece
                parts = piece.split(SWITCH) if SWITCH in piece else [piece]
                on_errors(b"".join(parts[1 - side :: 2]))
                yield b"".join(parts[side::2])
                side = (side + len(parts) - 1) % 2
        finally:
            self._is_wanted = False
            while piece is not None:
                piece = self._written.get()
            thread.join()

    def _work(self) -> None:
        try:
            self._run()
        except BaseException as error:
            self._written.put(error)
        finally:
            self._written.put(None)

    def _run(self) -> None:
        program, roots, _ = self._compiled
        try:
            frozen, state = (
                Packed(group, roots, self._memory) for group in (program.frozen, program.state)
            )
        except ValueError:
            return
        machine = Machine(program.code.address, [Kind.RAW], 1, 0, self._stop_if_unwanted)
        column = Column.of(Kind.TEXT, ())

        def more() -> int:
            self._stop_if_unwanted()
            for block in self._blocks:
                if size := memoryview(block).nbytes:
                    machine.read([Column.from_offsets(Kind.RAW, block, array("q", [0, size]))])
                    return 1
            return 0

        def flush() -> None:
            nonlocal column
            self._stop_if_unwanted()
            self._written.put(bytes(column.values))
            machine.write_to([column := Column.of(Kind.TEXT, ())], 0)

        machine.hold(state.heap.address, frozen.address, state.address)
        machine.write_to([column], 0)
        machine.more, machine.flush = more, flush
        try:
            if not machine.run(0, 1):
                flush()
                self.has_finished = True
        finally:
            machine.more = machine.flush = None

    def _stop_if_unwanted(self) -> None:
        self._check()
        if not self._is_wanted:
            raise Cancelled
