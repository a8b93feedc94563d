"""LLVM in a forked process, which loads it on another core while this one imports fastmr.

Importing llvmlite takes as long as all the rest of compiling does, and a thread could not do it
without the GIL. Whatever goes wrong here, the code is simply made in this process instead.
"""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO

_WARM_UP = "define i64 @entry(ptr %at) {\n%word = load i64, ptr %at\nret i64 %word\n}"

_is_allowed = False
_running: _Process | None = None


@contextmanager
def allowed() -> Iterator[None]:
    """For a command, which has the process to itself and compiles only once."""
    global _is_allowed
    _is_allowed = True
    try:
        yield
    finally:
        _is_allowed = False
        end()


def start() -> bool:
    """Whether that was allowed, safe and of use."""
    global _running
    with suppress(OSError):
        if (
            _is_allowed
            and os.uname().machine == "x86_64"  # `linking` knows no other.
            and len(os.listdir("/proc/self/task")) == 1  # Only Linux has it.
            and len(os.sched_getaffinity(0)) > 1
            and "llvmlite.binding" not in sys.modules
        ):
            _running = _running or _Process()
    return _running is not None


def end() -> None:
    """Any later code is made in this process."""
    if _running:
        _running.end()


def reap() -> None:
    """Wait for the process that `end` has stopped."""
    if _running:
        _running.reap()


def object_file(text: str, is_brief: bool) -> bytes | None:
    """None if there is no such process, or if it has failed. Only one thread may ask at a time."""
    return _running.ask(b"%d" % is_brief + text.encode()) if _running else None


class _Process:
    def __init__(self) -> None:
        from fastmr.forks import private

        (questions, asking), (answers, answering) = os.pipe(), os.pipe()
        self._asking, self._answers = private(FileIO(asking, "w")), private(FileIO(answers))
        with FileIO(questions) as reading, FileIO(answering, "w") as writing:
            self._pid = os.fork()
            if not self._pid:
                try:
                    _serve(reading, writing)
                finally:
                    os._exit(0)

    def ask(self, question: bytes) -> bytes | None:
        if self._asking.closed:  # As it also is in a forked worker.
            return None
        answer = None
        with suppress(OSError, EOFError, ValueError):
            try:
                _send(self._asking, question)
                answer = _received(self._answers)
            finally:
                if answer is None:  # Even after Ctrl-C, or the next question would get this answer.
                    self.end()
        return answer

    def end(self) -> None:
        if not self._asking.closed:
            with suppress(OSError):
                os.kill(self._pid, signal.SIGKILL)
            self._asking.close()

    def reap(self) -> None:
        self._answers.close()
        with suppress(ChildProcessError):  # A forked worker is not its parent.
            os.waitpid(self._pid, 0)


def _serve(questions: FileIO, answers: FileIO) -> None:
    gc.disable()  # A search for cycles would copy every page that it shares with its parent.
    from select import select

    from fastmr.compiler import machine

    for is_brief in True, False:
        if not select([questions], [], [], 0)[0]:  # Only while nobody is waiting.
            machine.object_file(_WARM_UP, is_brief)
    while question := _received(questions):
        _send(answers, machine.object_file(question[1:].decode(), question.startswith(b"1")))


def _send(pipe: FileIO, message: bytes) -> None:
    left = memoryview(len(message).to_bytes(8) + message)
    while left:
        left = left[pipe.write(left) :]


def _received(pipe: FileIO) -> bytes:
    return _exactly(pipe, int.from_bytes(_exactly(pipe, 8)))


def _exactly(pipe: FileIO, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (more := pipe.read(size - len(data))):
            raise EOFError
        data += more
    return data
