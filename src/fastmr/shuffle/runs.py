"""Sorted runs: kept in memory or in a file, and merged without being copied."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self, TypeAlias

from fastmr._core import Batch, Merge, Spill
from fastmr.plan.budget import Share
from fastmr.records.schema import Schema
from fastmr.shuffle.blocks import FileBlocks, Packer
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.writer import PartWriter, UrlWriter, part_writer

WINDOW_BYTES = 480 << 10


class Run(NamedTuple):
    """One partition's sorted records: some blocks, or a merge of other runs that is yet to be."""

    records: int
    hadoop_size: int  # Runs enter Hadoop's heap by this. It is 0 unless the order is Hadoop's.
    blocks: tuple[Batch, ...] | FileBlocks = ()
    merged: Sequence[Run] = ()

    def open_files(self) -> int:
        return isinstance(self.blocks, FileBlocks) + sum(run.open_files() for run in self.merged)


Partitioned: TypeAlias = Mapping[int, Run]  # A partition with no records is left out.


def merged(runs: Sequence[Run]) -> Run:
    if len(runs) == 1:
        return runs[0]
    return Run(sum(r.records for r in runs), sum(r.hadoop_size for r in runs), merged=runs)


def joined(outputs: Sequence[Partitioned]) -> dict[int, Run]:
    """Merge each partition's runs, in the order given."""
    return {partition: merged(runs) for partition, runs in _by_partition(outputs).items()}


def reducer_inputs(maps: Sequence[Partitioned]) -> dict[int, Run]:
    """Merge each partition's runs as Hadoop's reducers do: the smallest enters first."""
    return {
        partition: merged(sorted(runs, key=lambda run: run.hadoop_size))
        for partition, runs in _by_partition(maps).items()
    }


def _by_partition(outputs: Sequence[Partitioned]) -> dict[int, list[Run]]:
    runs: dict[int, list[Run]] = {}
    for output in outputs:
        for partition, run in output.items():
            runs.setdefault(partition, []).append(run)
    return runs


def merged_as_hadoop(spills: Sequence[Run | None], factor: int) -> Run:
    """The tree of merges that a Hadoop map makes of one partition. None is an empty spill."""
    runs = [run for run in spills if run is not None]
    if len(spills) > factor:
        runs.sort(key=lambda run: run.hadoop_size)
        width = (len(spills) - 2) % (factor - 1) + 2
        while len(runs) > width:
            run, runs, width = merged(runs[:width]), runs[width:], factor
            runs.insert(_place_by_size(runs, run.hadoop_size), run)
    return merged(runs)


def _place_by_size(runs: Sequence[Run], size: int) -> int:
    # Not `bisect`: among runs of equal size, the first one probed decides.
    low, high = 0, len(runs) - 1
    while low <= high:
        middle = (low + high) // 2
        if runs[middle].hadoop_size == size:
            return middle
        low, high = (middle + 1, high) if runs[middle].hadoop_size < size else (low, middle - 1)
    return low


def windows(
    run: Run, stable: bool, schema: Schema | None = None, size: int = WINDOW_BYTES
) -> Merge:
    def sources(run: Run) -> Any:
        return [sources(inner) for inner in run.merged] if run.merged else run.blocks

    grouping = () if schema is None else (schema.codec, schema.group_fields)
    return Merge(sources(run) if run.merged else [run.blocks], stable, size, *grouping)


def narrowed(run: Run, workspace: Workspace, share: Share, as_hadoop: bool) -> Run:
    """The same run, as one that a task with this share can merge in one pass."""
    if not run.merged:
        return run
    with RunStore(workspace, share.block_size) as store:
        return store.narrowed(run, share.fan_in, as_hadoop)


class RunStore:
    """Where one task puts its runs. Those that may not stay in memory go to a file."""

    def __init__(self, workspace: Workspace, block_size: int) -> None:
        self.block_size = block_size
        self.workspace = workspace
        self._held = ExitStack()
        self._pack = Packer()
        self._files: dict[int, PartWriter | UrlWriter] = {}  # One a thread, so runs lie whole.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._held.__exit__(*exception)

    def may_keep(self, size: int) -> bool:
        return self.workspace.may_keep(size)

    def new_spill(self, trial: int) -> Spill:
        try:
            return Spill(self.workspace.spent_spills.pop(), trial)
        except IndexError:
            return Spill(None, trial)

    def recycle(self, spill: Spill) -> None:
        self.workspace.spent_spills.append(Spill(spill))

    def add(self, batches: Iterable[tuple[Batch, int]], in_memory: bool) -> Run | None:
        """Each batch comes with what it adds to the run's size in Hadoop."""
        kept, sizes, records, hadoop_size = [], [], 0, 0
        file = None if in_memory else self._file()
        offset = file.size if file else 0
        for batch, size in batches:
            records += batch.records
            hadoop_size += size
            if file:
                sizes.append(file.write(self._pack(batch)))
            else:
                kept.append(batch)
        blocks = FileBlocks(file.path, offset, sizes) if file else tuple(kept)
        return Run(records, hadoop_size, blocks) if records else None

    def narrowed(self, run: Run, fan_in: int, as_hadoop: bool) -> Run:
        """The same run, after as many early merges as it takes to read `fan_in` runs at once.

        Hadoop's order allows only merges that its own tree has; any other allows any neighbours.
        """
        self._make_readable()
        while run.open_files() > fan_in:
            inner = list(run.merged)
            if not as_hadoop and len(inner) > fan_in:
                inner = [merged(inner[i : i + fan_in]) for i in range(0, len(inner), fan_in)]
            elif not any(part.merged for part in inner):
                break
            run = merged([self._written(part, fan_in, as_hadoop) for part in inner])
        return run

    def _written(self, run: Run, fan_in: int, as_hadoop: bool) -> Run:
        if not run.merged:
            return run
        merge = windows(self.narrowed(run, fan_in, as_hadoop), not as_hadoop, size=self.block_size)
        written = self.add(((window.gather(), 0) for window in merge), False)
        assert written is not None
        self._make_readable()
        return written._replace(hadoop_size=run.hadoop_size)

    def _make_readable(self) -> None:
        if any(isinstance(file, UrlWriter) for file in self._files.values()):
            self._files.clear()
            self._held.close()

    def _file(self) -> PartWriter | UrlWriter:
        thread = threading.get_ident()
        if thread not in self._files:
            writer = part_writer(self.workspace.new_path("runs"), sync=False)
            self._held.push(writer.__exit__)
            self._files[thread] = writer
        return self._files[thread]
