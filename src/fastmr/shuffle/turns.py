"""Folding in input order on many threads: each piece is folded when those before it have been."""

from __future__ import annotations

import threading

from fastmr._fold import FoldTable, Lane
from fastmr.shuffle.hash_partitions import HashPartitions


class Turns:
    """The lanes find their keys' rows at once. Only the adding up, or the handing in, is in turn.

    While keys are few, all lanes add to one table. Once any lane has too many, that table's states
    go to the partitions, ahead of all the rows that follow.
    """

    def __init__(self, partitions: HashPartitions) -> None:
        self._partitions = partitions
        self._table: FoldTable | None = FoldTable(partitions.operations)
        self._lock = threading.Lock()
        self._turn = 0
        self._waiting: dict[int, threading.Lock] = {}  # By piece, so that only one thread is woken.
        self._pieces: dict[Lane, int] = {}
        self._has_failed = False

    def begin_piece(self, lane: Lane, position: int) -> None:
        self.end_piece(lane)
        self._pieces[lane] = position

    def end_piece(self, lane: Lane) -> None:
        if lane not in self._pieces:
            return
        self._take_rows(lane)
        with self._lock:
            self._turn = self._pieces.pop(lane) + 1
            if following := self._waiting.pop(self._turn, None):
                following.release()
        self._partitions.work()

    def hand_in(self, lane: Lane) -> None:
        """A piece too large to hold keeps the turn until it ends."""
        self._take_rows(lane)
        self._partitions.work()

    def _take_rows(self, lane: Lane) -> None:
        if not self._wait_for(self._pieces[lane]):
            lane.start_dealing()
            lane.take_parcels()
            return
        table, partitions = self._table, self._partitions
        if table is not None and not lane.is_dealing and table.nbytes <= partitions.own_table_bytes:
            lane.fold_held(table)
            return
        if table:
            partitions.take_states(table)
        self._table = None
        lane.start_dealing()
        partitions.take_parcels(lane)

    def _wait_for(self, position: int) -> bool:
        """Return False if the turn will never come."""
        gate = threading.Lock()
        with self._lock:
            if self._turn != position and not self._has_failed:
                gate.acquire()
                self._waiting[position] = gate
        gate.acquire()
        return not self._has_failed

    def fail(self) -> None:
        """The other threads go on, since their pieces may hold an earlier fault."""
        with self._lock:
            self._has_failed = True
            while self._waiting:
                self._waiting.popitem()[1].release()

    def finish(self) -> None:
        if self._table:
            self._partitions.leave(self._table)
        self._table = None
