"""One life of a command within a task: what it is told, and how its end is judged."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import accumulate, chain
from typing import TYPE_CHECKING

from fastmr._core import Buffer
from fastmr.conf import Conf
from fastmr.errors import JobError, clipped
from fastmr.records.shape import Records
from fastmr.steps.command.child import Child, whole_lines
from fastmr.steps.command.launch import Program
from fastmr.steps.command.reporter import Reporter
from fastmr.steps.command.script.attempt import Attempt, compile_ahead, is_worth_compiling
from fastmr.steps.command.script.spool import Replay
from fastmr.steps.task import Task
from fastmr.storage import write_error
from fastmr.storage.scratch import local_only
from fastmr.threads import read_ahead

if TYPE_CHECKING:
    import tempfile

# Hadoop's write buffer and its pipe can hide this much unread input. More always fails there.
_FORGIVEN_BYTES = (128 + 64) << 10
_MAY_STOP_AFTER = "stream.minRecWrittenToEnableSkip_"


class CommandRun:
    def __init__(
        self, program: Program, role: str, task: Task, replay: Replay | None = None
    ) -> None:
        """`replay` gives the command's input from its start, if it can be had again."""
        self._replay = replay
        self._program = program
        self._role = role
        self._task = task
        self._name = f"{'map' if task.is_map else 'reduce'} task {task.number}"
        self._reporter, self._unread = self._new_reporter(), 0
        self._status: int | None = 0

    def _new_reporter(self) -> Reporter:
        conf = self._task.conf
        return Reporter(
            conf.get("stream.stderr.reporter.prefix", "reporter:"),
            self._echo if conf.flag("stream.verbose", False) else None,
            self._task.set_status,
        )

    def records(
        self, blocks: Iterator[Buffer], cut: Callable[[bytes | Buffer], Records]
    ) -> Iterator[Records]:
        """Feed the command `blocks` of lines, and `cut` what it writes into records."""
        with closing(read_ahead(blocks)) as ready:
            yield from self._records(ready, cut)

    def _records(
        self, blocks: Iterator[Buffer], cut: Callable[[bytes | Buffer], Records]
    ) -> Iterator[Records]:
        written, size, history = 0, 0, self._program.history
        for lines in self._run(blocks):
            size += len(lines)
            if not history.has_looked_ahead and is_worth_compiling(size):
                history.has_looked_ahead, conf = True, self._task.conf
                compile_ahead(self._program.later, conf.updated(task_properties(Task(conf, 0))))
            records = cut(lines)
            written += records.size
            yield records
        sizes = accumulate(map(len, blocks), initial=self._unread)
        may_stop = self._role == "mapper" and written >= self._task.conf.integer(
            _MAY_STOP_AFTER, sys.maxsize
        )
        for unread in sizes:  # To the end, which the input's counters need too.
            if unread > _FORGIVEN_BYTES and not may_stop:
                raise self._failure(
                    "ended without reading all of its input",
                    "Hadoop fails such a task too: read to the end, as sed -n 1,10p does",
                )
        for (group, name), amount in self._reporter.counters.items():
            self._task.tally.count(f"{group}/{name}", amount)
        self._task.log += self._reporter.tail

    def with_no_input(self) -> None:
        """Hadoop starts a reducer that has no input, and heeds nothing but its exit status."""
        self._role += ", which had no input,"
        for _ in self._run(iter(())):
            pass

    def _run(self, blocks: Iterator[Buffer]) -> Iterator[bytes | Buffer]:
        task = self._task
        conf = task.conf.updated(task_properties(task))
        with ExitStack() as held:
            attempt = Attempt(self._program, self._role, conf, task, held, self._replay)
            with closing(self._output(attempt, blocks, conf)) as pieces:
                yield from whole_lines(pieces)
        self._reporter.finish()
        if self._status and conf.flag("stream.non.zero.exit.is.failure", True):
            raise self._failure(_ending(self._status), self._program.hint_after_failure(conf))

    def _output(
        self, attempt: Attempt, blocks: Iterator[Buffer], conf: Conf
    ) -> Generator[bytes | Buffer, None, None]:
        yield from attempt.output(blocks, self._reporter.read)
        if attempt.has_finished:
            return
        self._reporter, taken = self._new_reporter(), iter(attempt.taken)
        with (
            self._new_folder() as folder,
            Child(partial(self._program.start, folder, conf)) as child,
        ):
            check = self._task.stop_if_cancelled
            yield from attempt.unwritten(
                child.exchange(chain(taken, blocks), self._reporter.read, check)
            )
            self._status = child.status
            self._unread = child.take_unread() + sum(map(len, taken))

    def _new_folder(self) -> tempfile.TemporaryDirectory[str]:
        import tempfile

        parent = local_only(self._task.temp_folder()) or tempfile.gettempdir()
        try:
            return tempfile.TemporaryDirectory(
                prefix="task-", dir=parent, ignore_cleanup_errors=True
            )
        except OSError as error:
            raise write_error(error, parent, temporary=True) from None

    def _failure(self, what: str, hint: str | None) -> JobError:
        task, reporter = self._task, self._reporter
        where = self._name
        if task.split and task.split.file:
            where += f" ({task.split.file.name}, from byte {task.split.start:,})"
        lines = [f"{where}: the {self._role} {what}: {clipped(self._program.command, 200)}"]
        if reporter.status:
            lines.append(f"  status: {clipped(reporter.status, 200)}")
        lines += [f"  stderr: {clipped(line.expandtabs(), 300)}" for line in reporter.tail]
        return JobError("\n".join(lines), hint)

    def _echo(self, line: str) -> None:
        sys.stderr.write(f"{self._name}: {clipped(line.expandtabs(), 1000)}\n")


def _ending(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"failed with exit status {status}"


def task_properties(task: Task) -> dict[str, object]:
    job = "local0_0001"  # The same in every run, so that it cannot make two runs differ.
    name = f"{job}_{'m' if task.is_map else 'r'}_{task.number:06}"
    properties: dict[str, object] = {
        "mapreduce.job.id": f"job_{job}",
        "mapreduce.task.id": f"task_{name}",
        "mapreduce.task.attempt.id": f"attempt_{name}_0",
        "mapreduce.task.partition": task.number,
        "mapreduce.task.ismap": task.is_map,
    }
    if task.split and task.input_path:
        properties |= {
            "mapreduce.map.input.file": task.input_uri,
            "mapreduce.map.input.start": task.split.start,
            "mapreduce.map.input.length": task.split.length,
        }
    return properties
