"""The process that makes one of `bench`'s runs. It imports only what the job itself needs."""

from __future__ import annotations

import os
import pickle
import sys
import time
from contextlib import suppress
from typing import Any

from fastmr.errors import FastMRError
from fastmr.runtime.execute import execute
from fastmr.runtime.reports import TaskReport
from fastmr.tuples import NamedTuple


class Run(NamedTuple):
    """One real run, in a process of its own."""

    seconds: float
    phases: dict[str, float]
    tasks: list[TaskReport]
    peak_memory: int  # Resident bytes, of that process and its workers together.
    plan: str

    @property
    def reducers(self) -> list[TaskReport]:
        return [task for task in self.tasks if task.phase == "reduce"]

    @property
    def slowest_reducer(self) -> float:
        return max((task.seconds for task in self.reducers), default=0.0)


def main(folder: str) -> None:
    """Run the stage that the file "work" holds, and leave a Run or an error in "outcome"."""
    stage, options = load(folder, "work")
    outcome: Run | FastMRError
    try:
        started = time.perf_counter()
        ran = execute(stage, os.path.join(folder, "parts"), options).stages[-1]
        seconds = time.perf_counter() - started
        outcome = Run(seconds, ran.seconds, ran.tasks, memory(os.getpid(), "VmHWM"), ran.plan)
    except FastMRError as error:
        outcome = error
    except KeyboardInterrupt:  # The parent was interrupted too, and reports it.
        sys.exit(1)
    save(folder, "outcome", pickle.dumps(outcome))


def save(folder: str, name: str, contents: bytes) -> None:
    with open(os.path.join(folder, name), "wb") as file:
        file.write(contents)


def load(folder: str, name: str) -> Any:
    with open(os.path.join(folder, name), "rb") as file:
        return pickle.load(file)


def memory(process: int, figure: str) -> int:
    """One of Linux's figures for a process, in bytes. It is 0 once the process has ended."""
    with suppress(OSError), open(f"/proc/{process}/status", "rb") as status:
        return sum(
            int(line.split()[1]) << 10 for line in status if line.startswith(figure.encode())
        )
    return 0
