"""Where the lanes of a fold put what their own tables have no room for.

Lanes hand in parcels, which have a slice for each hash partition. When enough are waiting, a round
begins: the threads that come by take one partition each, and fold its slices into its table, which
is small enough to stay in their cache meanwhile. No key is in two partitions, so no table is ever
locked or merged, and each key's values are folded in the order in which they were handed in.

Once the tables outgrow the memory, they and all later rounds go to a file instead. At the end each
partition is read back and folded alone. One that is still too large is partitioned again.
"""

from __future__ import annotations

import os
import threading
from array import array
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from typing import TypeAlias

from fastmr import storage
from fastmr._core import Buffer, KeyCodec, Kind
from fastmr._fold import FoldTable, Lane, Operation, Order, Parcels, PartitionTables, Slices
from fastmr.shuffle.blocks import read_exactly
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.writer import PartWriter, UrlWriter, part_writer
from fastmr.threads import ordered_map
from fastmr.tuples import NamedTuple

Operations: TypeAlias = Sequence[tuple[Operation, int]]

_OWN_TABLE_BYTES = range(3 << 19, 12 << 20)
_ALL_OWN_TABLES = 96 << 20  # Threads share the last cache, so more of them get less each.
SMALLEST_ROUND = 20 << 20
_PAGE_BYTES = (2 << 20) - 64  # One huge page.
_HELD_FOR_TURN = 16 << 20
_KEYS_TO_MERGE = 1 << 16  # One thread merges so many sooner than all could partition them.
_PARTITIONS_AGAIN = 16
_ENCODED = KeyCodec([(Kind.RAW, False, False, 0)])


class Setting(NamedTuple):
    workspace: Workspace
    threads: int
    memory: int  # For each thread.
    stop_if_cancelled: Callable[[], None]
    held: ExitStack  # Closes the files, however the task ends.
    # Given a table of one key that has outgrown that memory, and the bytes that its partition has
    # in the file: a higher limit, or an error.
    allow_large_key: Callable[[FoldTable, int], int]


class HashPartitions:
    def __init__(self, operations: Operations, count: int, setting: Setting, level: int = 0):
        self.operations = operations
        own = max(_ALL_OWN_TABLES // setting.threads, _OWN_TABLE_BYTES.start)
        self.own_table_bytes = min(own, _OWN_TABLE_BYTES.stop, setting.memory // 4)
        self.is_used = False
        self._count = count
        self._setting = setting
        self._level = level
        self._memory = setting.threads * setting.memory
        self._changed = threading.Condition()
        self._waiting: list[Parcels] = []
        self._waiting_bytes = 0
        self._helpers = 0  # The threads that are at work in the round.
        self._round_bytes = min(SMALLEST_ROUND, self._memory // 4)
        self._spare_pages: list[Buffer] = []
        self._tables = PartitionTables(operations, count, self._memory // 2, setting.memory)
        self._left: list[FoldTable] = []
        self._file: _SliceFile | None = None

    def new_lane(
        self,
        codec: KeyCodec = _ENCODED,
        keys: Sequence[tuple[int, Kind]] = ((0, Kind.RAW),),
        values: Sequence[int] = (),
        order: Order = Order.FREE,
    ) -> Lane:
        memory, threads = self._setting.memory, self._setting.threads
        page_size = min(_PAGE_BYTES if threads <= 8 else _PAGE_BYTES // 2 - 64, memory // 8)
        dealing = self._count, self._level, page_size, self._spare_pages
        lane = Lane(self.operations, codec, keys, values, order, self.own_table_bytes, dealing)
        lane.listener = self
        lane.highest_limit = min(2 * _ALL_OWN_TABLES // threads, memory // 4)
        if order == Order.IN_TURN:  # To hand in before its piece ends, it would have to wait.
            lane.most_held = max(min(_HELD_FOR_TURN, memory // 4), page_size)
        else:
            lane.most_held = max(self._round_bytes // (2 * threads), page_size)
        return lane

    def hand_in(self, lane: Lane) -> None:
        self.take_parcels(lane)
        self.work()

    def take_parcels(self, lane: Lane) -> None:
        if parcels := lane.take_parcels():
            self._add(parcels)

    def _add(self, parcels: Parcels) -> None:
        with self._changed:
            self.is_used = True
            self._waiting.append(parcels)
            self._waiting_bytes += parcels.nbytes

    def take_states(self, table: FoldTable) -> None:
        self._add(table.dealt(self._count, self._level))

    def leave(self, table: FoldTable) -> None:
        """Take a lane's last table. If there is little else, it is never partitioned."""
        if self.is_used and table:
            self.take_states(table)
            self.work()
        elif table:
            self._left.append(table)

    def work(self) -> None:
        """Help with the round, if there is one or it is time for one."""
        while self._join_round():
            try:
                self._setting.stop_if_cancelled()
                if claimed := self._tables.fold():
                    partition, slices = claimed
                    if table := self._tables.pop(partition):
                        self._store(partition, Slices.of([table.dealt(1)], 0))
                    if slices:
                        self._store(partition, slices)
            finally:
                self._leave_round()

    def _join_round(self) -> bool:
        with self._changed:
            while not self._tables.has_unclaimed and self._waiting_bytes >= self._round_bytes:
                if self._helpers:
                    self._changed.wait()
                else:
                    self._tables.begin_round(self._waiting)
                    self._waiting, self._waiting_bytes = [], 0
            has_work = self._tables.has_unclaimed
            self._helpers += has_work
            return has_work

    def _leave_round(self) -> None:
        with self._changed:
            self._helpers -= 1
            if self._helpers:
                return
            self._changed.notify_all()
            if not self._tables.has_unclaimed:
                self._tables.end_round()
                # A round brings every table into the cache, so it is kept in proportion to them.
                wanted = max(SMALLEST_ROUND, self._tables.nbytes // 2)
                self._round_bytes = min(wanted, self._memory // 4)

    def _store(self, partition: int, slices: Slices) -> None:
        with self._changed:
            if self._file is None:
                self._file = _SliceFile(self._setting, self._count)
        self._file.write(partition, slices)

    def finish(
        self, function: Callable[[FoldTable], FoldTable], spread: bool = False
    ) -> Generator[FoldTable, None, None]:
        """What `function` makes of tables that hold each key once between them.

        Call it when all lanes have ended. With `spread`, even few keys are shared among threads.
        """
        left, self._left = sorted(self._left, key=len), []
        threads = self._setting.threads
        if not (self.is_used or spread) and sum(map(len, left[:-1])) <= _KEYS_TO_MERGE:
            for table in left[:-1]:
                states = table.take()
                left[-1].add(states.keys, states.values, merging=True)
            yield from map(function, left[-1:])
            return
        list(ordered_map(self.take_states, left, min(threads, len(left))))
        del left
        self._spare_pages.clear()
        if self._file:
            self._file.end_writing()

        def finished(partition: int) -> list[FoldTable] | Iterator[FoldTable]:
            whole = self._finished(partition)
            if isinstance(whole, HashPartitions):
                return whole.finish(function)
            return [function(whole)] if whole else []

        try:
            with closing(
                ordered_map(finished, range(self._count), threads, ahead=threads + 1)
            ) as each:
                for tables in each:
                    yield from tables
        finally:
            self.discard()

    def _finished(self, partition: int) -> FoldTable | HashPartitions:
        limit = self._setting.memory // 2
        tables = self._tables
        table = tables.pop(partition) or FoldTable(self.operations, tables.expected_keys)
        stored = self._file.read(partition) if self._file else ()
        rest = chain(stored, [Slices.of(self._waiting, partition)])
        for slices in rest:
            self._setting.stop_if_cancelled()
            table.add_slices(slices, limit)
            while slices and len(table) == 1:
                in_file = self._file.size_of(partition) if self._file else 0
                table.add_slices(slices, self._setting.allow_large_key(table, in_file))
            if slices:
                return self._partitioned_again(table, chain([slices], rest))
        tables.expected_keys = max(len(table) * 17 // 16, 1)
        return table

    def _partitioned_again(self, table: FoldTable, rest: Iterator[Slices]) -> HashPartitions:
        setting = self._setting._replace(threads=1)
        smaller = HashPartitions(self.operations, _PARTITIONS_AGAIN, setting, self._level + 1)
        smaller._tables.is_full = True
        smaller._file = _SliceFile(setting, _PARTITIONS_AGAIN)
        smaller.take_states(table)
        lane = smaller.new_lane()
        for slices in rest:
            lane.deal_slices(slices)
        smaller._round_bytes = 1  # All go to the file, since it may wait a while to be read.
        smaller.hand_in(lane)
        smaller._spare_pages.clear()
        return smaller

    def discard(self) -> None:
        self._waiting, self._left = [], []
        self._tables.clear()
        self._spare_pages.clear()
        if self._file:
            self._file.discard()
            self._file = None


class _SliceFile:
    """Each partition's slices, in the order in which they were written."""

    def __init__(self, setting: Setting, count: int) -> None:
        self._path = setting.workspace.new_path("partitions")
        self._held = setting.held.enter_context(ExitStack())
        self._writer: PartWriter | UrlWriter = part_writer(self._path, sync=False)
        self._held.push(self._writer.__exit__)
        self._writing = threading.Lock()
        self._extents = [array("q") for _ in range(count)]  # Offset, size, offset, size, ...

    def write(self, partition: int, slices: Slices) -> None:
        packed = slices.pack()
        with self._writing:
            self._extents[partition].extend((self._writer.size, self._writer.write(packed)))

    def end_writing(self) -> None:
        self._held.close()

    def size_of(self, partition: int) -> int:
        return sum(self._extents[partition][1::2])

    def read(self, partition: int) -> Iterator[Slices]:
        extents = self._extents[partition]
        with storage.open_ranges(self._path) as file:
            for offset, size in zip(extents[::2], extents[1::2], strict=True):
                yield Slices.unpack(read_exactly(file, self._path, offset, size))

    def discard(self) -> None:
        self.end_writing()
        if not storage.is_url(self._path):
            os.unlink(self._path)
