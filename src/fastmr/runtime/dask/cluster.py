"""Running a job's tasks on a Dask cluster.

No task depends on another in Dask's eyes. The client collects the maps' descriptions, and only then
submits the reducers. A finished task's output is in the shared folder, so Dask may forget the task,
and a lost worker costs only what it was running.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, Self, TypeVar

from fastmr.errors import FastMRError, InputError, JobError, OutputError, clipped
from fastmr.formats.source import Split
from fastmr.plan.budget import MB, Budget, Share
from fastmr.runtime.executors import Executor
from fastmr.runtime.progress import Progress
from fastmr.runtime.speculation import Race
from fastmr.shuffle.workspace import Workspace
from fastmr.sizes import parse_size
from fastmr.steps.python.step_pickle import sending_to
from fastmr.storage import name_of
from fastmr.storage.scratch import Scratch

try:
    from distributed import Client
except ImportError as missing:
    raise JobError(
        f"running on a cluster needs Dask: {missing}",
        'install it with pip install ".[cluster]" in a clone of fastmr',
    ) from None

from fastmr.runtime.dask import cluster_worker
from fastmr.runtime.dask.cluster_round import Round
from fastmr.runtime.dask.cluster_worker import Phase
from fastmr.runtime.dask.parcel import Parcel, packed
from fastmr.runtime.dask.spare_slots import SpareSlots
from fastmr.runtime.dask.teams import Teams, host_of, teams_of

T = TypeVar("T")
R = TypeVar("R")

_MEMORY_SHARE = 0.5  # Of a worker's limit. Dask needs some, and pauses the worker at 0.8.
_LEAST_THREAD_MEMORY = 128 * MB
_LEAST_TEAM_MEMORY = 512 * MB  # For each thread. With less, its tables might have to spill.
_LEAST_SUBMITTED = 256  # Tasks at a time: enough for a cluster that grows to find work.


class ClusterExecutor(Executor):
    def __init__(
        self,
        scratch: Scratch,
        progress: Progress,
        cluster: object,
        workers: int | None,
        memory: int | str | None,
    ) -> None:
        self._scratch, self._progress = scratch, progress
        self._cluster, self._most_tasks, self._memory = cluster, workers, memory
        self._held = ExitStack()
        self._reused = 0

    def __enter__(self) -> Self:
        with self._held:
            self._client = self._connected(self._cluster)
            self._workers = self._checked_workers()
            self._require(
                [self._scratch.folder],
                os.W_OK,
                OutputError,
                "pass a folder or URL that every worker can write in as --temp-dir (temp_dir=); "
                "workers must run as the same user as this client",
            )
            self._held = self._held.pop_all()
        self.slots = sum(worker["threads"] for worker in self._workers.values())
        self.slots = min(self.slots, self._most_tasks or self.slots)
        self._spare = SpareSlots(self._client, self.slots, self._most_tasks)
        self._held.callback(self._spare.wait_for_losers)
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def require_inputs(self, inputs: Sequence[Sequence[Split]]) -> None:
        ends = (split for splits in inputs for split in (*splits[:1], *splits[-1:]))
        hint = "put the input where every worker finds it by the same path or URL"
        self._require([split.file.path for split in ends if split.file], os.R_OK, InputError, hint)

    def require_output(self, folder: str) -> None:
        hint = "write to a folder or URL that every worker shares"
        self._require([folder], os.W_OK, OutputError, hint)

    def submit(
        self,
        phase: Callable[[Workspace, T], R],
        tasks: Sequence[T],
        workspace: Workspace,
        race: Race | None = None,
        teams: Teams | None = None,
    ) -> list[R]:
        """A `race` says which tasks deserve a second attempt, and is told of all attempts.

        With `teams`, each task goes to the leader of one.
        """
        race = race or Race([0] * len(tasks), speculates=False)
        kind, folder = workspace.phase, self._scratch.folder
        shared = Phase(
            f"fastmr_{kind}-{os.urandom(16).hex()}",
            cluster_worker.version(),
            folder,
            _sendable(phase, folder),
            workspace.allowance,
            self._reused,
            self._progress.is_wanted and kind != "scan",
        )
        parcels = (_sendable(task, folder) for task in tasks)
        window = self._most_tasks or max(_LEAST_SUBMITTED, 4 * self.slots)
        phase_round = Round(self._client, shared, self._progress, race, self._spare)
        return phase_round.run(parcels, window, teams.leaders if teams else ())

    def _connected(self, cluster: object) -> Client:
        if isinstance(cluster, Client) and cluster.status == "running" and not cluster.asynchronous:
            return cluster
        if not isinstance(cluster, str) or not cluster:
            raise JobError(
                "cluster must be a scheduler's address, or a Dask Client that is open and not "
                f"asynchronous; it is {clipped(repr(cluster), 100)}"
            )
        try:
            client: Client = self._held.enter_context(Client(cluster, set_as_default=False))
        except (OSError, ValueError, TypeError):
            raise JobError(
                f"no Dask scheduler answers at {clipped(name_of(cluster), 200)}",
                "pass the address that `dask scheduler` printed, such as tcp://host:8786",
            ) from None
        return client

    def _ask(self, function: Callable[..., Any], *arguments: object) -> dict[str, Any]:
        """Each worker's answer or exception. One that is out of reach will get no tasks either."""
        answers = self._client.run(function, *arguments, on_error="return")
        return {worker: got for worker, got in answers.items() if not isinstance(got, OSError)}

    def _checked_workers(self) -> dict[str, Any]:
        workers, ours = self._ask(cluster_worker.describe), cluster_worker.version()
        for address, found in sorted(workers.items()):
            if isinstance(found, Exception):
                found = {"version": f"no fastmr that loads ({clipped(str(found), 200)})"}
            if found["version"] != ours:
                raise cluster_worker.other_version(address, found["version"], ours)
        if not workers:
            raise JobError(
                "the cluster has no workers",
                "start some with `dask worker ADDRESS`, or wait with client.wait_for_workers(1)",
            )
        return workers

    def _require(self, paths: list[str], mode: int, error: type[FastMRError], hint: str) -> None:
        answers = self._ask(cluster_worker.first_unusable, paths, mode) if paths else {}
        faulty = sorted(address for address, answer in answers.items() if answer)
        if faulty:
            answer = answers[faulty[0]]
            path, reason = (paths[0], repr(answer)) if isinstance(answer, Exception) else answer
            others = f" (nor can {len(faulty) - 1} more)" if faulty[1:] else ""
            raise error(f"worker {faulty[0]} cannot see {name_of(path)}{others}: {reason}", hint)

    def teams(self) -> Teams | None:
        memory = min(map(self._memory_of, self._workers.values()))
        return teams_of(self._workers, self.slots, memory // _LEAST_TEAM_MEMORY)

    def _memory_of(self, worker: dict[str, Any]) -> int:
        return parse_size(self._memory) if self._memory else int(worker["memory"] * _MEMORY_SHARE)

    def share(self, budget: Budget, tasks: int, teams: Teams | None = None) -> tuple[Share, int]:
        """What one task may use, and may keep of its runs, on the worker with the least to give."""
        address, worker = min(
            self._workers.items(), key=lambda item: item[1]["memory"] / item[1]["threads"]
        )
        try:
            budget = budget.on_worker(worker["threads"], self._memory_of(worker))
        except JobError as error:
            raise JobError(
                f"worker {address}: {error.message}",
                "fastmr takes half of a worker's --memory-limit: raise that, or " + str(error.hint),
            ) from None
        at_once = max(1, min(worker["threads"], -(-tasks // len(self._workers))))
        share = budget.share(worker["threads"], at_once, False)
        memory = share.memory * share.threads
        # So few tasks leave a machine's other workers idle, and may use their cores.
        spare = min(self._threads_by_host().values()) // max(1, tasks)
        threads = max(share.threads, min(spare, memory // _LEAST_THREAD_MEMORY))
        threads = max(1, min(threads, self.slots // max(1, tasks)))
        threads = teams.size if teams else threads
        share = share._replace(threads=threads, memory=memory // threads)
        self._reused = budget.for_reuse
        return share, budget.for_runs // at_once

    def _threads_by_host(self) -> Counter[str]:
        threads: Counter[str] = Counter()
        for address, worker in self._workers.items():
            threads[host_of(address)] += worker["threads"]
        return threads


def _sendable(contents: object, folder: str) -> Parcel:
    with sending_to("the cluster"):
        return packed(contents, folder)
