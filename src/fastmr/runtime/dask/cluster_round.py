"""One phase's tasks on their way through Dask, a window of them at a time."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from queue import SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker

from fastmr.errors import JobError, clipped
from fastmr.runtime.dask import cluster_worker
from fastmr.runtime.dask.cluster_worker import Attempt, Phase
from fastmr.runtime.dask.parcel import unpacked
from fastmr.runtime.progress import Progress


class Round:
    """Whichever attempt at a task Dask reports is the winner. Dask then forgets that task."""

    def __init__(self, client: Client, phase: Phase, progress: Progress) -> None:
        self._client = client
        self._phase = phase
        self._progress = progress
        self._news: SimpleQueue[Future[Any] | tuple[int, int]] = SimpleQueue()
        self._pending: dict[Future[Any], int] = {}
        self._advanced: dict[int, int] = {}
        self._outputs: dict[int, Any] = {}

    def run(self, attempts: Iterator[Attempt], window: int) -> list[Any]:
        client, name = self._client, self._phase.name
        if self._phase.reports:
            client.subscribe_topic(name, lambda event: self._news.put(tuple(event[1])))
        try:
            while True:
                if len(self._pending) <= window - max(1, window // 4):  # Batches cost Dask less.
                    self._submit(list(islice(attempts, window - len(self._pending))))
                if not self._pending:
                    return [self._outputs[number] for number in range(len(self._outputs))]
                self._take_news()
        except BaseException:
            with suppress(Exception):  # The scheduler may be what failed.
                client.cancel(list(self._pending))
                client.run(cluster_worker.stop, name, on_error="ignore")
            raise
        finally:
            if self._phase.reports:
                with suppress(Exception):
                    client.unsubscribe_topic(name)

    def _submit(self, attempts: list[Attempt]) -> None:
        first = len(self._outputs) + len(self._pending)
        numbers = range(first, first + len(attempts))
        keys = [f"{self._phase.name}-{number}" for number in numbers]
        futures = self._client.map(Attempt.run, attempts, key=keys) if attempts else []
        for future, number in zip(futures, numbers, strict=True):
            self._pending[future] = number
            future.add_done_callback(self._news.put)

    def _take_news(self) -> None:
        news = [self._news.get()]
        news += [self._news.get() for _ in range(self._news.qsize())]
        for item in news:
            if isinstance(item, tuple):
                self._advance(*item)
        done = [item for item in news if not isinstance(item, tuple)]
        for future, (output, advanced) in zip(done, self._gathered(done), strict=True):
            if isinstance(output, Exception):
                raise output
            number = self._pending.pop(future)
            future.release()
            self._advance(number, advanced)
            self._outputs[number] = unpacked(output)

    def _advance(self, number: int, amount: int) -> None:
        """A task is as far on as the furthest of its attempts."""
        before = self._advanced.get(number, 0)
        if self._phase.reports and amount > before:
            self._advanced[number] = amount
            self._progress.advance(amount - before)

    def _gathered(self, futures: list[Future[Any]]) -> Any:
        try:
            return self._client.gather(futures) if futures else []
        except KilledWorker as killed:
            number = str(killed.task).rpartition("-")[2]
            kind = self._phase.name.partition("-")[0].removeprefix("fastmr_")
            raise JobError(
                f"{kind} task {number} lost its worker in each of {killed.allowed_failures + 1} "
                f"attempts, last {killed.last_worker.address}",
                "if they ran out of memory, pass a lower --memory; otherwise look in their logs "
                "for a crash or an exit in the job's code",
            ) from None
        except (CancelledError, OSError) as error:
            reason = getattr(error, "reason", None) or str(error)
            raise JobError(
                f"the cluster dropped the job: {clipped(reason, 200)}",
                "check that its scheduler is running, and run the job again",
            ) from None
