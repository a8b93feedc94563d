"""Talking to a child process through its three pipes, from one thread and without deadlock."""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from io import FileIO
    from subprocess import Popen

    from typing_extensions import Buffer

_PIPE_BYTES = 1 << 20  # Linux's usual ceiling. The child works through it while we sort or merge.
_BLOCK_BYTES = 1 << 18
_TRICKLE_BYTES = 1 << 15
_PAUSE_SECONDS = 0.001
_POLL_MILLISECONDS = 50


class Child:
    """A running process. Leaving the `with` block ends it, and whatever it started.

    `start` is given the descriptors of the child's standard input, output and error, and must
    make it the leader of a new process group.
    """

    def __init__(self, start: Callable[[int, int, int], Popen[bytes]]) -> None:
        with contextlib.ExitStack() as stack:
            # We hold the child's end of its input too: writes never break, and what it left
            # unread can be counted exactly.
            self._unread, self._input, self._output, output, self._errors, errors = (
                stack.enter_context(open(end, mode, buffering=0))
                for _ in range(3)
                for end, mode in zip(_pipe(), ("rb", "wb"), strict=True)
            )
            self._process = start(self._unread.fileno(), output.fileno(), errors.fileno())
            stack.callback(self._end)
            output.close()
            errors.close()
            for end in (self._input, self._output, self._errors):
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
        blocks: Iterator[Buffer],
        on_errors: Callable[[bytes], None],
        on_wake: Callable[[], None],
    ) -> Iterator[bytes]:
        """Feed `blocks` to the child and yield its output in whole lines, until it has ended.

        `on_wake` is called several times a second, and may raise to give up.
        """
        return whole_lines(self._pump(blocks, on_errors, on_wake))

    def take_unread(self) -> int:
        """After the exchange: the bytes taken from `blocks` that the child never read."""
        self._input.close()
        os.set_blocking(self._unread.fileno(), False)
        return len(self._unread.readall() or b"") + len(self._unsent)

    def _pump(
        self,
        blocks: Iterator[Buffer],
        on_errors: Callable[[bytes], None],
        on_wake: Callable[[], None],
    ) -> Iterator[bytes]:
        while not self._has_ended():
            on_wake()
            self._wait_for_pipes()
            moved = self._send(blocks)
            if errors := _receive(self._errors):
                on_errors(errors)
            if output := _receive(self._output):
                yield output
            if moved + len(errors) + len(output) < _TRICKLE_BYTES:
                time.sleep(_PAUSE_SECONDS)  # Waking for each small write would steal its core.
        on_errors(_receive(self._errors))
        yield _receive(self._output)

    def _has_ended(self) -> bool:
        # After a success, something that the child started may still be writing its output.
        status = self.status
        return status is not None and (status != 0 or self._output.closed)

    def _wait_for_pipes(self) -> None:
        poll = select.poll()
        open_ends = [end for end in (self._input, self._output, self._errors) if not end.closed]
        for end in open_ends:
            poll.register(end, select.POLLOUT if end is self._input else select.POLLIN)
        # Once the output has closed, the exit is near, and no pipe may be left to announce it.
        poll.poll(1 if self._output.closed else _POLL_MILLISECONDS)

    def _send(self, blocks: Iterator[Buffer]) -> int:
        if self._input.closed:
            return 0
        if not self._unsent:
            block = next(blocks, None)
            if block is None:
                self._input.close()
                return 0
            self._unsent = memoryview(block)
        sent = self._input.write(self._unsent) or 0
        self._unsent = self._unsent[sent:]
        return sent

    def _end(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):  # The group is empty.
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def _pipe() -> tuple[int, int]:
    ends = os.pipe()
    with contextlib.suppress(AttributeError, PermissionError):  # Not Linux, or over the quota.
        fcntl.fcntl(ends[0], fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return ends


def _receive(end: FileIO) -> bytes:
    """What the pipe holds now. It is closed once every writer has gone."""
    if end.closed:
        return b""
    data = end.read(_PIPE_BYTES)
    if data == b"":
        end.close()
    return data or b""


def whole_lines(pieces: Iterable[bytes], block_bytes: int = _BLOCK_BYTES) -> Iterator[bytes]:
    r"""Regroup `pieces` into blocks that end at a line end, never between a CR and its LF.

    >>> list(whole_lines([b"a\nb", b"\r", b"\nc\rd"], block_bytes=1))
    [b'a\n', b'b\r\nc\r', b'd']
    """
    held: list[bytes] = []
    size = 0
    for piece in pieces:
        size += len(piece)
        end = size >= block_bytes and max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, -1)) + 1
        if end:
            yield b"".join([*held, piece[:end]])
            held, size = [piece[end:]], len(piece) - end
        else:
            held.append(piece)
    if size:
        yield b"".join(held)
