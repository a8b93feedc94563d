"""Talking to a child process through its three pipes, from one thread and without deadlock."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
from collections.abc import Callable, Iterable, Iterator
from io import FileIO
from typing import TYPE_CHECKING

from fastmr import forks
from fastmr._core import Buffer

if TYPE_CHECKING:
    from subprocess import Popen

_USUAL_PIPE_BYTES = 64 << 10
_LARGE_PIPE_BYTES = 1 << 20  # The most that Linux allows. The child works on while we sort.
_BLOCK_BYTES = 1 << 18
_LONGEST_PAUSE_MS = 15
_POLL_MS = 50


class Child:
    """A running process. Leaving the `with` block ends it, and whatever it started.

    `start` is given the descriptors of the child's standard input, output and error, and must
    make it the leader of a new process group.
    """

    def __init__(self, start: Callable[[int, int, int], Popen[bytes]]) -> None:
        with forks.no_forking, contextlib.ExitStack() as stack:
            # We hold the child's end of its input too: writes never break, and what it left
            # unread can be counted exactly.
            self._unread, self._input = _pipe(stack)
            self._output, output = _pipe(stack)
            self._errors, errors = _pipe(stack)
            ours = (self._input, self._output, self._errors)
            self._pipe_bytes = min(map(_enlarge, ours))
            self._process = start(self._unread.fileno(), output.fileno(), errors.fileno())
            stack.callback(self._end)
            output.close()
            errors.close()
            for end in ours:
                os.set_blocking(end.fileno(), False)
            self._cleanup = stack.pop_all()
        self._unsent = memoryview(b"")

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def status(self) -> int | None:
        """The exit status, negative for a signal, or None while the child runs."""
        return self._process.poll()

    def exchange(
        self,
        blocks: Iterator[bytes | Buffer],
        on_errors: Callable[[bytes], None],
        on_wake: Callable[[], None],
    ) -> Iterator[bytes]:
        """Feed `blocks` to the child and yield what it writes, until it has ended.

        `on_wake` is called several times a second, and may raise to give up.
        """
        pause = 0
        while not self._has_ended():
            on_wake()
            self._wait(pause)
            sent, errors, output = (
                self._send(blocks),
                _receive(self._errors),
                _receive(self._output),
            )
            on_errors(errors)
            yield output
            # Waking for each of a script's small writes would slow it down, so let the pipes fill.
            moved = max(sent, len(errors), len(output))
            if moved > self._pipe_bytes // 2:
                pause //= 4
            elif moved < self._pipe_bytes // 4:
                pause = min(pause + 1, _LONGEST_PAUSE_MS)
        on_errors(_receive(self._errors))
        yield _receive(self._output)

    def take_unread(self) -> int:
        """After the exchange: the bytes taken from `blocks` that the child never read."""
        self._input.close()
        os.set_blocking(self._unread.fileno(), False)
        return len(self._unread.readall() or b"") + len(self._unsent)

    def _has_ended(self) -> bool:
        # After a success, something that the child started may still be writing its output.
        status = self.status
        return status is not None and (status != 0 or self._output.closed)

    def _wait(self, pause_ms: int) -> None:
        poll = select.poll()
        if not self._output.closed:
            poll.register(self._output, 0)  # Only its closing cuts the pause short.
            poll.poll(pause_ms)
        for end in (self._input, self._output, self._errors):
            if not end.closed:
                poll.register(end, select.POLLOUT if end is self._input else select.POLLIN)
        # Once the output has closed, the exit is near, and no pipe may be left to announce it.
        poll.poll(1 if self._output.closed else _POLL_MS)

    def _send(self, blocks: Iterator[bytes | Buffer]) -> int:
        """Fill the child's input, and close it after the last block."""
        total = 0
        while not self._input.closed and total < self._pipe_bytes:
            if self._unsent:
                if not (sent := self._input.write(self._unsent)):
                    break
                self._unsent, total = self._unsent[sent:], total + sent
            elif (block := next(blocks, None)) is not None:
                self._unsent = memoryview(block)
            else:
                self._input.close()
        return total

    def _end(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # The group is empty.
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()  # It may have left its group.
        self._process.wait()


def _pipe(stack: contextlib.ExitStack) -> tuple[FileIO, FileIO]:
    read, write = os.pipe()
    ends = forks.private(FileIO(read, "r")), forks.private(FileIO(write, "w"))
    return stack.enter_context(ends[0]), stack.enter_context(ends[1])


def _enlarge(pipe: FileIO) -> int:
    try:
        return fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _LARGE_PIPE_BYTES)
    except (AttributeError, OSError):  # Not Linux, or over the user's quota.
        return _USUAL_PIPE_BYTES


def _receive(end: FileIO) -> bytes:
    """What the pipe holds now. It is closed once every writer has gone."""
    if end.closed:
        return b""
    data = end.read(_LARGE_PIPE_BYTES)
    if data == b"":
        end.close()
    return data or b""


def whole_lines(
    pieces: Iterable[bytes | Buffer], block_bytes: int = _BLOCK_BYTES
) -> Iterator[bytes | Buffer]:
    r"""Regroup `pieces` into blocks that end at a line end, never between a CR and its LF.

    >>> list(whole_lines([b"a\nb", b"\r", b"\nc\rd"], block_bytes=1))
    [b'a\n', b'b\r\nc\r', b'd']
    """
    held: list[bytes] = []
    size = 0
    for given in filter(None, pieces):
        if not size and len(given) >= block_bytes and memoryview(given)[-1] == ord("\n"):
            yield given
            continue
        piece = bytes(given)
        size += len(piece)
        end = size >= block_bytes and max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
        if end:
            yield b"".join([*held, piece[:end]])
            held, size = [piece[end:]], len(piece) - end
        else:
            held.append(piece)
    if size:
        yield b"".join(held)
