"""What runs on a cluster's workers. They keep nothing between tasks, so any may be lost."""

from __future__ import annotations

import asyncio
import os
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from distributed import get_worker

import fastmr
from fastmr import storage
from fastmr._core import keep_freed_memory, offer_freed_memory
from fastmr.errors import FastMRError, JobError, clipped
from fastmr.plan.machine import usable_cores, usable_memory
from fastmr.runtime.dask.parcel import Parcel, packed, unpacked
from fastmr.runtime.reports import TaskAttempt
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.scratch import Scratch
from fastmr.threads import Cancelled, cancelled_by

_REPORT_SECONDS = 0.5
_STOP_SECONDS = 5  # A Python step in one long call cannot be stopped, and is not waited for.

_running: dict[threading.Event, tuple[str, str]] = {}  # Each attempt's flag, phase and key.
_stopped: deque[str] = deque(maxlen=1000)  # An attempt may arrive after its stop.


class Phase(NamedTuple):
    name: str  # No other phase, of any job, has it. Progress is logged under it.
    version: str
    folder: str
    common: Parcel  # A call that takes a workspace, and then a task.
    allowance: int  # The bytes of runs that each task may hold in memory.
    reused: int  # The bytes of freed memory that a worker may keep.
    reports: bool


class News(NamedTuple):
    """What a running attempt tells the client."""

    key: str
    worker: str
    advanced: int  # 0 as it starts.


class Attempt:
    """One call for Dask to make. It is opaque, so Dask neither searches it nor logs its URLs."""

    def __init__(self, phase: Phase, key: str, own: Parcel) -> None:
        self._phase, self._key, self._own = phase, key, own
        self._advanced = 0
        self._reported = 0.0

    def run(self) -> tuple[Parcel | Exception, int, TaskAttempt]:
        """The output or the fault, how far it took its phase's progress, and its own report."""
        worker, started = get_worker(), time.time()
        self._announce(worker)
        outcome = self._outcome(worker)
        report = TaskAttempt(worker.address, started, time.time() - started, "won")
        return outcome, self._advanced, report

    def _announce(self, worker: Any) -> None:
        """This waits for the scheduler, so that the client knows of it even if the worker dies."""

        async def send() -> None:
            news = [self._key, worker.address, 0]
            await worker.scheduler.log_event(topic=self._phase.name, msg=news)

        with suppress(OSError):
            asyncio.run_coroutine_threadsafe(send(), worker.loop.asyncio_loop).result()

    def _outcome(self, worker: Any) -> Parcel | Exception:
        phase = self._phase
        self._reported, self._advanced = time.monotonic(), 0
        counting = threading.Lock()

        def advance(amount: int) -> None:
            with counting:
                self._advanced += amount
            if phase.reports and amount and time.monotonic() - self._reported > _REPORT_SECONDS:
                self._reported = time.monotonic()
                worker.log_event(phase.name, [self._key, worker.address, self._advanced])

        with Scratch(worker.local_directory) as scratch:
            workspace = Workspace(scratch, phase.allowance, advance, shared_folder=phase.folder)
            _running[workspace.cancelled] = phase.name, self._key
            try:
                with cancelled_by(workspace.cancelled.is_set):
                    return self._output(workspace, scratch, worker.address)
            except FastMRError as fault:
                return fault.with_traceback(None)
            except (Exception, SystemExit, Cancelled) as fault:
                return _unforeseen(fault, worker.address)
            finally:
                del _running[workspace.cancelled]
                offer_freed_memory()

    def _output(self, workspace: Workspace, scratch: Scratch, address: str) -> Parcel:
        phase = self._phase
        if phase.version != version():  # This worker joined after the others were checked.
            raise other_version(address, version(), phase.version)
        if phase.name in _stopped or self._key in _stopped:
            raise Cancelled
        keep_freed_memory(phase.reused)
        call: Callable[..., object] = unpacked(phase.common, scratch.path)
        return packed(call(workspace, unpacked(self._own)), phase.folder)


def _unforeseen(fault: BaseException, address: str) -> JobError:
    what = f"{type(fault).__name__}: {clipped(str(fault), 200)}"
    if isinstance(fault, ImportError):
        return JobError(
            f"worker {address} cannot load the job: {what}",
            "install that module on every worker, or send it with client.upload_file",
        )
    error = JobError(f"a task on worker {address} raised {what}")
    error.traceback = "".join(traceback.format_tb(fault.__traceback__))
    return error


def version() -> str:
    """Python's too, because functions are sent as bytecode."""
    return f"fastmr {fastmr.__version__} on Python {sys.version_info[0]}.{sys.version_info[1]}"


def other_version(address: str, theirs: str, ours: str) -> JobError:
    return JobError(
        f"worker {address} has {theirs}, but this client has {ours}",
        "install the same versions on every machine, and restart the workers",
    )


def describe(dask_worker: Any) -> dict[str, Any]:
    """Clients of any version call this, so its name and the key "version" must stay."""
    limit = dask_worker.memory_manager.memory_limit or usable_memory()
    threads = dask_worker.state.nthreads
    return {"version": version(), "threads": threads, "cores": usable_cores(), "memory": limit}


async def first_unusable(paths: Sequence[str], mode: int) -> tuple[str, str] | None:
    """The first path that this worker cannot use as `os.access` means it, and why."""
    for path in paths:
        try:
            if await asyncio.to_thread(storage.status, path) is None:
                return path, "it does not exist there"
        except FastMRError as error:
            return path, error.message.partition("cannot be read: ")[2]
        if not storage.is_url(path) and not os.access(path, mode):
            return path, "permission is denied"
    return None


async def stop(name: str) -> None:
    """Cancel the attempt with this key, or all of this phase, and wait until they stop writing."""
    _stopped.append(name)
    deadline = time.monotonic() + _STOP_SECONDS
    while time.monotonic() < deadline:
        flags = [flag for flag, names in list(_running.items()) if name in names]
        if not flags:
            return
        for flag in flags:
            flag.set()
        await asyncio.sleep(0.01)
