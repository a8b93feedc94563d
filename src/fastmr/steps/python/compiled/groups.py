"""Giving a compiled reducer its groups, of which some are too long for one batch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, pairwise
from typing import Generic, TypeVar

from fastmr._compiled import Machine, group_goes_on, group_starts
from fastmr._core import Column, Kind, return_freed_memory
from fastmr.records.schema import Groups
from fastmr.records.shape import Records
from fastmr.steps.python.compiled.life import Life
from fastmr.steps.python.compiled.protocols import Call
from fastmr.steps.task import Task
from fastmr.storage.scratch import NamelessFile

KEY_COST = 6  # In CPython a call takes as long as this many values.

T = TypeVar("T")
Interpret = Callable[[Iterable[Groups]], Iterator[Records]]


def reduce_groups(
    life: Life, call: Call, batches: Iterable[Groups], interpret: Interpret, memory: int
) -> Iterator[Records]:
    """A long group's heap may take `memory` bytes. In CPython, the group would take more still."""
    pieces = _pieces(filter(lambda batch: len(batch.names), batches))
    for piece, goes_on in pieces:
        if goes_on:
            yield from _long_group(life, call, piece, _rest_of_group(pieces), interpret, memory)
        elif life.programs.waits(piece.bounds[-1] - piece.bounds[0] + KEY_COST * len(piece.names)):
            life.leave(0)
            yield from interpret([piece])
        else:
            yield from _whole_groups(life, call, piece, interpret)


def _whole_groups(life: Life, call: Call, batch: Groups, interpret: Interpret) -> Iterator[Records]:
    starts = group_starts(batch.names)
    return life.records(
        with_columns(call, batch),
        [*batch.keys, *batch.values],
        0,
        len(starts) - 1,
        lambda first, stop: interpret([_slice(batch, starts[first], starts[stop])]),
        lambda machine: machine.group(starts, batch.bounds, 0),
        lambda group: batch.bounds[starts[group]],
    )


def _long_group(
    life: Life, call: Call, first: Groups, rest: Iterator[Groups], interpret: Interpret, memory: int
) -> Iterator[Records]:
    """Values cannot be read twice, so they are kept, in case CPython has to start the group again.

    The pairs are kept back for the same reason.
    """
    room, task = life.programs.memory // 2, life.task
    if life.run.emitter.count:
        yield life.run.take()
    with (
        closing(_Spool[Groups](task, room)) as read,
        closing(_Spool[Records](task, room)) as written,
    ):

        def turn_to(machine: Machine, piece: Groups | None) -> int:
            if piece is None:
                return 0
            machine.group(
                Column.of(Kind.INT64, [0, len(piece.names)]), piece.bounds, 1 + read.has_spilled
            )
            return 1 if machine.read([*piece.keys, *piece.values]) else -1

        def take() -> Groups | None:
            if piece := next(rest, None):
                read.add(piece, sum(c.nbytes for c in (piece.names, *piece.keys, *piece.values)))
            return piece

        def flush(machine: Machine) -> None:
            life.run.emitter.count = machine.count
            life.run.emitter.values.saw_foreign |= machine.is_foreign
            records = life.run.take()
            written.add(records, records.nbytes)
            life.write_to_emitter(machine)

        columns = [*first.keys, *first.values]
        if machine := life.enter(with_columns(call, first), columns):
            turn_to(machine, first)
            machine.more, machine.flush = lambda: turn_to(machine, take()), lambda: flush(machine)
            bailed = life.go_with_room(machine, memory)
            machine.more = machine.flush = None
            if read.has_spilled:  # Its heap may have been large.
                return_freed_memory()
            if not bailed:
                read.close()
                yield from written
                for _ in rest:
                    pass
                return
            life.widen(columns, first.bounds[0])
        life.leave(1)
        yield from interpret(chain([first], read, rest))


def with_columns(call: Call, batch: Groups) -> Call:
    kinds = tuple(column.kind for column in (*batch.keys, *batch.values))
    return call._replace(kinds=kinds, key_count=len(batch.keys))


def _slice(batch: Groups, first: int, stop: int) -> Groups:
    if (first, stop) == (0, len(batch.names)):
        return batch
    keys = [column.slice(first, stop) for column in batch.keys]
    values = [column.slice(0, batch.bounds[stop]) for column in batch.values]
    return Groups(batch.names.slice(first, stop), keys, batch.bounds.slice(first, stop + 1), values)


def _pieces(batches: Iterator[Groups]) -> Iterator[tuple[Groups, bool]]:
    """Each is whole groups, or a part of one group; with it comes whether that group goes on."""
    batch, is_rest = next(batches, None), False
    while batch is not None:
        following = next(batches, None)
        goes_on = following is not None and bool(group_goes_on(batch.names, following.names))
        cuts = [0, len(batch.names)]
        if is_rest or goes_on:
            starts = group_starts(batch.names)
            cuts = sorted({*cuts, starts[1] * is_rest, starts[-2] * goes_on})
        for first, stop in pairwise(cuts):
            yield _slice(batch, first, stop), goes_on and stop == cuts[-1]
        batch, is_rest = following, goes_on


def _rest_of_group(pieces: Iterator[tuple[Groups, bool]]) -> Iterator[Groups]:
    for piece, goes_on in pieces:
        yield piece
        if not goes_on:
            return


class _Spool(Generic[T]):
    """Keeps things in order: in memory while they are few, and after that in a temporary file."""

    def __init__(self, task: Task, room: int) -> None:
        self._room = room
        self._held: list[T] = []
        self._file = NamelessFile(task.temp_folder)
        self._bounds = [0]  # Of the things in the file.

    @property
    def has_spilled(self) -> bool:
        return self._room < 0

    def add(self, item: T, size: int) -> None:
        self._room -= size
        if self._room >= 0:
            self._held.append(item)
            return
        import pickle

        self._file.append(pickle.dumps(item))
        self._bounds.append(self._file.size)

    def __iter__(self) -> Iterator[T]:
        yield from self._held
        for start, end in pairwise(self._bounds):
            import pickle

            yield pickle.loads(self._file.read(start, end - start))

    def close(self) -> None:
        self._held.clear()
        self._file.close()
