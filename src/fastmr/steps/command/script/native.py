"""One run of a compiled script, on a thread of its own, as a process would run beside its task."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterator
from queue import Queue

from fastmr._compiled import ScriptMachine
from fastmr._core import Buffer
from fastmr.compiler.memory import Packed
from fastmr.steps.command.script.compiling import Compiled
from fastmr.threads import Cancelled
from fastmr.thresholds import THRESHOLDS


class NativeRun:
    """`blocks` hold whole lines. `check` may raise, to give up."""

    def __init__(
        self, compiled: Compiled, blocks: Iterator[Buffer], memory: int, check: Callable[[], None]
    ) -> None:
        self.has_finished = False  # Rather than bailed.
        self._compiled, self._blocks, self._check = compiled, filter(None, blocks), check
        # Each block, and whether it is of standard error. None comes last.
        self._written: Queue[tuple[Buffer, bool] | BaseException | None] = Queue(2)
        self._memory, self._is_wanted = min(memory, THRESHOLDS.largest_script_heap), True

    def output(self, on_errors: Callable[[bytes], None]) -> Generator[Buffer, None, None]:
        on_errors(self._compiled.warnings.encode())
        thread = threading.Thread(target=self._work, daemon=True)
        written: tuple[Buffer, bool] | BaseException | None = Cancelled()
        thread.start()
        try:
            while (written := self._written.get()) is not None:
                if isinstance(written, BaseException):
                    raise written
                block, is_errors = written
                if is_errors:
                    on_errors(bytes(block))
                else:
                    yield block
        finally:
            self._is_wanted = False
            while written is not None:
                written = self._written.get()
            thread.join()

    def _work(self) -> None:
        try:
            self._run()
        except BaseException as error:
            self._written.put(error)
        finally:
            self._written.put(None)

    def _run(self) -> None:
        program, address, roots, _ = self._compiled
        try:
            frozen, state = (
                Packed(group, roots, self._memory) for group in (program.frozen, program.state)
            )
        except ValueError:
            return
        machine = ScriptMachine(address, self._next_block, self._deliver, self._stop_if_unwanted)
        machine.hold(state.heap.address, frozen.address, state.address)
        machine.write_to([], 0)
        self.has_finished = not machine.run(0, 1)

    def _next_block(self) -> Buffer | None:
        self._stop_if_unwanted()
        return next(self._blocks, None)

    def _deliver(self, block: Buffer, is_errors: bool) -> None:
        self._stop_if_unwanted()
        self._written.put((block, is_errors))

    def _stop_if_unwanted(self) -> None:
        self._check()
        if not self._is_wanted:
            raise Cancelled
