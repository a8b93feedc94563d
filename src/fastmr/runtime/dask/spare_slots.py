"""Finding idle workers for speculative attempts, and stopping the attempts that lose."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from distributed import Client

from fastmr.runtime.dask import cluster_worker
from fastmr.runtime.dask.teams import host_of

# A loser on a frozen machine must not hold the job up. Once it wakes, it stops at its next batch.
_STOP_SECONDS = 1.0


class SpareSlots:
    """It lasts for a job, and so remembers from phase to phase which workers were slow."""

    def __init__(self, client: Client, slots: int, most_tasks: int | None) -> None:
        self.slots = slots
        self._client, self._most_tasks = client, most_tasks
        self._losses: Counter[str] = Counter()
        self._stopping: list[threading.Thread] = []

    def place(self, keys: Sequence[str], submitted: int) -> list[str | None]:
        """For each of these attempts another worker that has nothing to do, while there are any.

        Dask's own count is used, since other jobs may be running on the cluster too.
        """
        held = self._client.processing()
        idle = {w: n - len(held.get(w, ())) for w, n in self._client.nthreads().items()}
        holders = {key: worker for worker, own in held.items() for key in own}
        room = self._most_tasks - submitted if self._most_tasks else len(keys)
        places: list[str | None] = []
        for key in keys:
            slow = holders.get(key)
            choices = [
                (self._losses[worker], host_of(worker) == host_of(slow), worker)
                for worker, count in idle.items()
                if slow and room > 0 and count > 0 and worker != slow
            ]
            places.append(chosen := min(choices)[-1] if choices else None)
            if chosen:
                idle[chosen] -= 1
                room -= 1
        return places

    def stop(self, key: str, workers: list[str]) -> None:
        """Tell a loser to stop, without waiting. If no worker is named, all are told."""

        def tell() -> None:
            with suppress(Exception):
                self._client.run(cluster_worker.stop, key, workers=workers or None)

        self._losses.update(workers)
        self._stopping.append(thread := threading.Thread(target=tell, daemon=True))
        thread.start()

    def wait_for_losers(self) -> None:
        """They must have stopped writing before the job's folders are removed."""
        deadline = time.monotonic() + _STOP_SECONDS
        for thread in self._stopping:
            thread.join(max(0, deadline - time.monotonic()))
