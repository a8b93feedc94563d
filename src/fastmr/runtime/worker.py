"""One worker process: starting it, talking to it, and its own side of that.

A message is its size in 8 bytes, and then a pickle. The parent sends a call, and gets back its
result or its failure.
"""

from __future__ import annotations

import fcntl
import os
import pickle
import select
import signal
import socket
import sys
from contextlib import suppress
from io import FileIO
from typing import Any, NoReturn

from fastmr import forks
from fastmr.errors import JobError, clipped
from fastmr.steps.python.step_pickle import pickled

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_START = (
    "import sys; sys.path[:], sys.argv[:], ends = __import__('json').loads(sys.argv[1]); "
    "from fastmr.runtime.worker import serve; serve(*ends)"
)

is_worker = False


class WorkerTraceback(Exception):
    """Where in a worker a failure arose."""


class Worker:
    """A process that leads a group of its own, which also holds whatever its tasks start."""

    def __init__(self, by_fork: bool) -> None:
        for stream in (sys.stdout, sys.stderr):
            _flush(stream)
        # The worker inherits the mask, so Ctrl-C cannot catch it half started.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            with forks.no_forking:
                self._socket, theirs = socket.socketpair()
                reading, writing = os.pipe()
                self._lifeline = forks.private(FileIO(writing, "w"))
                forks.private(self._socket).setblocking(True)
                with theirs, FileIO(reading):
                    self._start(by_fork, theirs.fileno(), reading)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _start(self, by_fork: bool, *ends: int) -> None:
        self._process = None
        if by_fork:
            self._pid = os.fork()
            if not self._pid:
                serve(*ends)
            with suppress(OSError):  # It does the same, but may not have run yet.
                os.setpgid(self._pid, self._pid)
            return
        import json
        import subprocess

        setting = json.dumps([sys.path, sys.argv, ends], default=os.fspath)
        command = [sys.executable, "-c", _START, setting]
        self._process = subprocess.Popen(command, pass_fds=ends, process_group=0)
        self._pid = self._process.pid

    def call(self, message: bytes) -> bytearray:
        """Raises OSError or EOFError if the worker dies, or is interrupted."""
        _send(self._socket, message)
        return _receive(self._socket)

    def interrupt(self) -> None:
        """Make a `call` in another thread fail."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def end(self) -> str:
        """Kill its group, and say how it ended. Between calls it holds nothing unwritten."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        code = -signal.SIGKILL.value
        if self._process:
            code = self._process.wait()
        else:
            with suppress(ChildProcessError):  # The program ignores SIGCHLD.
                code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._socket.close()
        self._lifeline.close()
        return f"exit status {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"


def result_in(reply: bytes | bytearray) -> Any:
    result, failure, trace = pickle.loads(reply)
    if failure is not None:
        raise failure from WorkerTraceback(f"\n{trace}")
    return result


def serve(channel: int, lifeline: int) -> NoReturn:
    """The worker's whole life. A forked one must never return into its parent's code."""
    global is_worker
    is_worker = True
    try:
        os.setpgid(0, 0)  # Ctrl-C is for the parent, which then kills this group.
        for end in (channel, lifeline):
            os.set_inheritable(end, False)
        _die_with_parent(lifeline)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
        parent = forks.private(socket.socket(fileno=channel))
        parent.setblocking(True)
        while True:
            _send(parent, _reply_to(_receive(parent)))
    finally:
        os._exit(1)


def _die_with_parent(lifeline: int) -> None:
    """Have the kernel kill this group when the pipe closes. A thread would need the GIL for it."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    closed = select.poll()
    closed.register(lifeline)
    if closed.poll(0):
        os._exit(1)


def _reply_to(call: bytearray) -> bytes:
    try:
        return pickled((pickle.loads(call)(), None, ""))
    except BaseException as error:
        import traceback

        trace = "".join(traceback.format_exception(error))
        # An exit must not pass for the parent's own, nor a failure to unpickle for the task's.
        if isinstance(error, Exception):
            with suppress(Exception):
                pickle.loads(reply := pickled((None, error, trace)))
                return reply
        return pickled((None, JobError(f"a task raised {clipped(repr(error), 200)}"), trace))
    finally:
        for stream in (sys.stdout, sys.stderr):
            _flush(stream)


def _flush(stream: Any) -> None:
    with suppress(Exception):
        stream.flush()


def _send(channel: socket.socket, message: bytes) -> None:
    flags = getattr(socket, "MSG_NOSIGNAL", 0)  # The program may have SIGPIPE at its default.
    channel.sendall(len(message).to_bytes(8), flags)
    channel.sendall(message, flags)


def _receive(channel: socket.socket) -> bytearray:
    return _exactly(int.from_bytes(_exactly(8, channel)), channel)


def _exactly(size: int, channel: socket.socket) -> bytearray:
    rest = memoryview(data := bytearray(size))
    while rest:
        if not (count := channel.recv_into(rest, 0, socket.MSG_WAITALL)):
            raise EOFError
        rest = rest[count:]
    return data
