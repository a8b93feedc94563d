"""Telling each reduce task where its runs are, so that none has to read the maps' indexes.

While the indexes are small together, the client holds them, and cuts them up for the tasks. Larger
ones are cut up on the workers: each takes a group of maps, and writes a *directory*, which has a
section for each reduce task.
"""

from __future__ import annotations

import pickle
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from fastmr.formats.output import Each
from fastmr.shuffle.blocks import Extent
from fastmr.shuffle.run_set import Partitioned, RunSet, integers, joined
from fastmr.shuffle.workspace import Workspace
from fastmr.storage import REQUESTS_AT_ONCE, attempt_path, is_url
from fastmr.storage.writer import part_writer
from fastmr.threads import ordered_map
from fastmr.thresholds import THRESHOLDS
from fastmr.tuples import NamedTuple


class _Directory(NamedTuple):
    path: str
    offsets: array[int]  # Of each section, and then of the end.
    records: array[int]  # That each section stands for.

    def section(self, number: int) -> Extent:
        start, stop = self.offsets[number : number + 2]
        return Extent(self.path, start, stop - start)


class HeldPortion(NamedTuple):
    """A range of partitions. Pickled, it takes along only its own part of each run set."""

    partitions: range
    held: Sequence[Partitioned]

    def maps(self) -> Sequence[Partitioned]:
        return self.held

    def records(self) -> int:
        return sum(run_set.within(self.partitions).records for run_set in joined(self.held))

    def __reduce__(self) -> tuple[Any, ...]:
        return HeldPortion, (self.partitions, _cut(self.held, self.partitions))


class ListedPortion(NamedTuple):
    """A range of partitions, whose run sets are in a section of each directory."""

    partitions: range
    number: int
    directories: Sequence[_Directory]

    def maps(self) -> Sequence[Partitioned]:
        sections = [directory.section(self.number) for directory in self.directories]
        return [runs for read in _at_once(Extent.read, sections) for runs in pickle.loads(read)]

    def records(self) -> int:
        return sum(directory.records[self.number] for directory in self.directories)

    def __reduce__(self) -> tuple[Any, ...]:
        n = self.number
        own = [_Directory(p, at[n : n + 2], sizes[n : n + 1]) for p, at, sizes in self.directories]
        return ListedPortion, (self.partitions, 0, own)


Portion = HeldPortion | ListedPortion


def portions(
    maps: Sequence[Partitioned], ranges: Sequence[range], folder: str, each: Each
) -> Sequence[Portion]:
    """For reduce tasks on other machines. Each map's index is read at most once."""
    groups = list(_groups(maps))
    if len(groups) <= 1:
        held = _with_indexes(maps)
        return [HeldPortion(wanted, held) for wanted in ranges]
    directories = each([partial(_write_directory, group, ranges, folder) for group in groups])
    return [ListedPortion(wanted, number, directories) for number, wanted in enumerate(ranges)]


def gathered(portion: Portion, workspace: Workspace, threads: int) -> Sequence[Partitioned]:
    """A task's runs, brought as near as there is room for.

    From a store they are first copied to the worker's own disk, as Hadoop's reducers copy theirs.
    """
    maps = portion.maps()
    paths = [each.blocks for each in joined(maps) if isinstance(each.blocks, str)]
    if not paths or is_url(workspace.folder):
        return maps

    def fetched(run_set: RunSet) -> RunSet:
        workspace.stop_if_cancelled()
        return run_set.fetched(workspace.new_path("fetched"))

    if is_url(paths[0]):
        maps = _at_once(lambda runs: list(map(fetched, runs)), maps)
    size = sum(each.nbytes for each in joined(maps))
    if threads > 1 and len(paths) > 1 and workspace.may_keep(size):
        maps = [[each.loaded(threads) for each in runs] for runs in maps]
    return maps


def _groups(maps: Sequence[Partitioned]) -> Iterator[list[Partitioned]]:
    group, size = list[Partitioned](), 0
    for runs in maps:
        if size >= THRESHOLDS.index_group_bytes:
            yield group
            group, size = [], 0
        group.append(runs)
        size += sum(run_set.unread_index_size for run_set in runs)
    yield group


def _with_indexes(maps: Sequence[Partitioned]) -> Sequence[Partitioned]:
    if not any(run_set.unread_index_size for run_set in joined(maps)):
        return maps
    return _at_once(lambda runs: [run_set.with_index() for run_set in runs], maps)


def _cut(maps: Sequence[Partitioned], wanted: range) -> list[Partitioned]:
    return [[run_set.portable(wanted) for run_set in runs] for runs in maps]


def _write_directory(
    maps: Sequence[Partitioned], ranges: Sequence[range], folder: str
) -> _Directory:
    maps, sizes, records = _with_indexes(maps), integers(), integers()
    with part_writer(attempt_path(folder, "directory"), sync=False) as file:
        for wanted in ranges:
            own = _cut(maps, wanted)
            sizes.append(file.write(pickle.dumps(own)))
            records.append(sum(run_set.records for run_set in joined(own)))
    return _Directory(file.path, integers(*accumulate(sizes, initial=0)), records)


def _at_once(read: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    return list(ordered_map(read, items, min(len(items), REQUESTS_AT_ONCE)))
