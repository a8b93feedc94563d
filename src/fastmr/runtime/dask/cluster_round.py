"""One phase's tasks on their way through Dask, a window of them at a time."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker

from fastmr.errors import JobError, clipped
from fastmr.runtime.dask import cluster_worker
from fastmr.runtime.dask.cluster_worker import Attempt, News, Phase
from fastmr.runtime.dask.parcel import Parcel, unpacked
from fastmr.runtime.dask.spare_slots import SpareSlots
from fastmr.runtime.progress import Progress
from fastmr.runtime.reports import TaskAttempt
from fastmr.runtime.speculation import Race

_LOOK_SECONDS = 0.1  # Between two looks for stragglers.
_MOST_RESUBMISSIONS = 3


class _Task:
    """A task that has been submitted and has not finished."""

    def __init__(self, number: int, parcel: Parcel) -> None:
        self.number, self.parcel = number, parcel
        self.futures: dict[str, Future[Any]] = {}  # By their keys.
        self.submissions = 0
        self.starts: list[tuple[str, str, float]] = []  # Each attempt's key, worker and time.
        self.advanced = 0

    def workers_of(self, key: str) -> list[str]:
        """Those that began it. Dask starts it again whenever its worker is lost."""
        return [worker for own, worker, _ in self.starts if own == key]


class Round:
    """The first attempt at a task that Dask reports is the winner. Dask then forgets that task."""

    def __init__(
        self, client: Client, phase: Phase, progress: Progress, race: Race, spare: SpareSlots
    ) -> None:
        self._client, self._phase, self._progress = client, phase, progress
        self._race, self._spare = race, spare
        self._news: SimpleQueue[Future[Any] | News] = SimpleQueue()
        self._pending: dict[int, _Task] = {}
        self._outputs: dict[int, Any] = {}
        self._looked = 0.0
        self._all_due: float | None = None  # Since when every pending task could have had a slot.

    def run(self, parcels: Iterator[Parcel], window: int, places: Sequence[str]) -> list[Any]:
        """The first tasks go to the workers in `places`, for as long as those last."""
        client, name, numbered = self._client, self._phase.name, enumerate(parcels)
        client.subscribe_topic(name, lambda event: self._news.put(News(*event[1])))
        try:
            for place, each in zip(places, numbered, strict=False):
                self._submit([_Task(*each)], workers=[place], allow_other_workers=True)
            while True:
                if len(self._pending) <= window - max(1, window // 4):  # Batches cost Dask less.
                    batch = islice(numbered, window - len(self._pending))
                    self._submit([_Task(*each) for each in batch])
                if not self._pending:
                    return [self._outputs[number] for number in range(len(self._outputs))]
                if self._race.speculates and time.time() - self._looked > _LOOK_SECONDS:
                    self._speculate()
                self._take_news()
        except BaseException:
            with suppress(Exception):  # The scheduler may be what failed.
                client.cancel([f for task in self._pending.values() for f in task.futures.values()])
                client.run(cluster_worker.stop, name, on_error="ignore")
            raise
        finally:
            with suppress(Exception):
                client.unsubscribe_topic(name)

    def _submit(self, tasks: list[_Task], **placement: Any) -> None:
        keys = [f"{self._phase.name}-{task.submissions}-{task.number}" for task in tasks]
        attempts = [Attempt(self._phase, key, t.parcel) for key, t in zip(keys, tasks, strict=True)]
        futures = self._client.map(Attempt.run, attempts, key=keys, **placement) if tasks else []
        for task, key, future in zip(tasks, keys, futures, strict=True):
            self._pending[task.number] = task
            task.futures[key] = future
            task.submissions += 1
            future.add_done_callback(self._news.put)

    def _speculate(self) -> None:
        """A task that is stuck in a slow worker's queue is as late as one that it is running."""
        now = self._looked = time.time()
        is_last_wave = len(self._pending) <= self._spare.slots
        self._all_due = (self._all_due or now) if is_last_wave else None
        stragglers = []
        for task in self._pending.values():
            since = task.starts[-1][2] if task.starts else self._all_due or now
            if len(task.futures) == 1 and self._race.is_straggler(task.number, now - since):
                stragglers.append(task)
        if not stragglers:
            return
        submitted = sum(len(task.futures) for task in self._pending.values())
        with _dropping():
            places = self._spare.place([next(iter(t.futures)) for t in stragglers], submitted)
        for task, worker in zip(stragglers, places, strict=True):
            if worker:
                self._submit([task], workers=[worker], allow_other_workers=True)

    def _task_of(self, key: object) -> _Task | None:
        """None if that attempt no longer matters."""
        task = self._pending.get(int(str(key).rpartition("-")[2]))
        return task if task and key in task.futures else None

    def _take_news(self) -> None:
        try:
            news = [self._news.get(timeout=_LOOK_SECONDS if self._race.speculates else None)]
        except Empty:
            return
        news += [self._news.get() for _ in range(self._news.qsize())]
        done = []
        for item in news:
            if (task := self._task_of(item.key)) is None:
                continue
            if not isinstance(item, News):
                if not self._was_killed(task, item):
                    done.append(item)
            elif item.advanced:
                self._advance(task, item.advanced)
            else:
                task.starts.append((item.key, item.worker, time.time()))
        with _dropping():
            results = self._client.gather(done) if done else []
        for future, result in zip(done, results, strict=True):
            if task := self._task_of(future.key):
                self._finish(task, str(future.key), *result)

    def _finish(
        self, task: _Task, key: str, output: Parcel | Exception, advanced: int, won: TaskAttempt
    ) -> None:
        if isinstance(output, Exception):
            raise output
        del self._pending[task.number]
        task.futures.pop(key).release()
        attempts, now = self._race.attempts[task.number], time.time()
        for own, worker, started in task.starts:
            if (own, worker) != (key, won.worker):
                is_running = own in task.futures and worker == task.workers_of(own)[-1]
                outcome = "stopped" if is_running else "lost"
                attempts.append(TaskAttempt(worker, started, now - started, outcome))
        attempts.append(won)
        for own, future in task.futures.items():
            future.release()
            self._spare.stop(own, task.workers_of(own)[-1:])
        self._race.finish(task.number, won.seconds)
        self._advance(task, advanced)
        self._outputs[task.number] = unpacked(output)

    def _advance(self, task: _Task, amount: int) -> None:
        """A task is as far on as the furthest of its attempts."""
        if self._phase.reports and amount > task.advanced:
            self._progress.advance(amount - task.advanced)
            task.advanced = amount

    def _was_killed(self, task: _Task, future: Future[Any]) -> bool:
        """Dask blames a lost worker on its queued tasks too. Those are submitted again."""
        killed = future.exception() if future.status == "error" else None
        if not isinstance(killed, KilledWorker):
            return False
        task.futures.pop(str(future.key)).release()
        if task.futures:
            return True
        name = f"{self._phase.name.partition('-')[0].removeprefix('fastmr_')} task {task.number}"
        if len(task.starts) > killed.allowed_failures:
            raise JobError(
                f"{name} lost its worker in each of {len(task.starts)} attempts, last "
                f"{task.starts[-1][1]}",
                "if they ran out of memory, pass a lower --memory; otherwise look in their logs "
                "for a crash or an exit in the job's code",
            )
        if task.submissions > _MOST_RESUBMISSIONS:
            raise JobError(
                f"the cluster kept losing workers while {name} waited for one, last "
                f"{killed.last_worker.address}",
                "look in their logs for the cause",
            )
        self._submit([task])
        return True


@contextmanager
def _dropping() -> Iterator[None]:
    try:
        yield
    except (CancelledError, OSError, KilledWorker) as error:
        reason = getattr(error, "reason", None) or str(error)
        raise JobError(
            f"the cluster dropped the job: {clipped(reason, 200)}",
            "check that its scheduler is running, and run the job again",
        ) from None
