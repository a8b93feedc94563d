"""Reading and mapping the splits of a map task."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from fastmr.formats.source import Rows, Split, Tally
from fastmr.plan.plan import Plan
from fastmr.records.shape import Records
from fastmr.shuffle.collectors import Collector
from fastmr.shuffle.runs import Partitioned, joined
from fastmr.steps.task import Task
from fastmr.threads import Cancelled, ordered_map

T = TypeVar("T")
Mapped = tuple[list[Records], Tally]
# Runs calls somewhere else, and gives their results in order.
Farm = Callable[[Iterable[Callable[[], Mapped]]], Generator[Mapped, None, None]]


class Mapping:
    """Reading and mapping a task's splits, on as many threads as its mapper and order allow."""

    def __init__(
        self,
        plan: Plan,
        task: Task,
        splits: Sequence[Split],
        threads: int,
        advance: Callable[[int], object],
        farm: Farm | None = None,
        shipped: Plan | None = None,
    ) -> None:
        """With a `farm`, the mapper of the `shipped` plan runs there, a piece at a time."""
        self._plan = plan
        self._task = task
        self._advance = advance
        self._farm = farm
        self._shipped = shipped or plan
        pieces = [piece for split in splits for piece in plan.reader.pieces(split)]
        is_one_file = splits[0].source == splits[-1].source
        self._pieces = pieces if is_one_file else plan.reader.bundled(pieces)
        self.threads = threads if plan.map_runs != "python" else 1
        # A piece that is mapped apart is held whole, so one that could not be cut is not.
        self._in_pieces = plan.mapper.stateless and all(map(plan.reader.is_small, self._pieces))

    def collect(
        self, new_collector: Callable[[], Collector]
    ) -> tuple[list[Collector], Partitioned]:
        plan = self._plan
        threads = min(self.threads, len(self._pieces))
        if (
            threads > 1
            and plan.order == "free"
            and not plan.follows_hadoop
            and plan.mapper.stateless
        ):
            return self._collect_apart([new_collector() for _ in range(threads)])
        collector = new_collector()
        with closing(self.in_order(collector.encode)) as batches:
            return [collector], collector.collect(batches, self.threads)

    def in_order(self, prepare: Callable[[Records], T]) -> Generator[T, None, None]:
        """Each batch, as `prepare` leaves it. Threads may call that at once."""
        plan, pieces = self._plan, self._pieces

        def here(piece: Split) -> tuple[Iterable[T], Tally]:
            task = self._task.for_thread()
            return list(_prepared(prepare, map_pieces(plan, task, [piece]))), task.tally

        def afar(farm: Farm) -> Generator[tuple[Iterable[T], Tally], None, None]:
            calls = (partial(_map_afar, self._shipped, self._task.number, p) for p in pieces)
            with closing(farm(calls)) as outputs:
                yield from ((map(prepare, batches), tally) for batches, tally in outputs)

        if not self._in_pieces or len(pieces) == 1 or not (self._farm or self.threads > 1):
            batches = map_pieces(plan, self._task, pieces, self._advance, self.threads)
            yield from _prepared(prepare, batches)
            return
        mapped = afar(self._farm) if self._farm else ordered_map(here, pieces, self.threads)
        with closing(mapped):
            for piece, (prepared, tally) in zip(pieces, mapped, strict=True):
                self._task.tally.absorb(tally)
                yield from prepared
                self._advance(piece.length)

    def _collect_apart(self, collectors: list[Collector]) -> tuple[list[Collector], Partitioned]:
        """Each thread fills a collector of its own. The fault reported is the input's first."""
        waiting, taking = enumerate(self._pieces), threading.Lock()
        faults: dict[int, Exception] = {}

        def fill(collector: Collector) -> Partitioned:
            task, number = self._task.for_thread(), 0

            def pieces() -> Iterator[Split]:
                nonlocal number
                while not faults:
                    with taking:
                        number, piece = next(waiting, (number, None))
                    if piece is None:
                        return
                    yield piece
                raise Cancelled

            try:
                with closing(map_pieces(self._plan, task, pieces(), self._advance)) as batches:
                    runs = collector.collect(map(collector.encode, batches), 1)
            except Exception as fault:
                faults[number], runs = fault, {}
            except Cancelled:
                runs = {}
            collector.tally.absorb(task.tally)
            return runs

        outputs = list(ordered_map(fill, collectors, len(collectors), cancel=self._task.cancelled))
        if faults:
            raise faults[min(faults)]
        self._task.stop_if_cancelled()
        return collectors, joined(outputs)


def map_pieces(
    plan: Plan,
    task: Task,
    pieces: Iterable[Split],
    advance: Callable[[int], object] = lambda amount: None,
    threads: int = 1,
    confirm: bool = True,
) -> Generator[Records, None, None]:
    """One life of the mapper. With `confirm`, a fault that a bad start caused is a WrongGuess."""
    reading: list[Split] = []

    def blocks() -> Generator[Rows, None, None]:
        for piece in pieces:
            reading[:] = [piece]
            for rows in plan.reader.read(piece, task.tally, threads):
                task.stop_if_cancelled()
                yield rows
            advance(piece.length)

    try:
        with closing(blocks()) as read:
            for records in plan.mapper.map(read, task):
                task.stop_if_cancelled()
                if records.size:
                    yield records
    except Exception:
        for piece in reading if confirm else ():
            plan.reader.confirm_start(piece)
        raise


def _prepared(
    prepare: Callable[[Records], T], batches: Generator[Records, None, None]
) -> Iterator[T]:
    with closing(batches):
        yield from map(prepare, batches)


def _map_afar(plan: Plan, number: int, piece: Split) -> Mapped:
    task = Task(plan.conf, number, piece)
    with task.as_current():
        return [r.detached() for r in map_pieces(plan.for_task(), task, [piece])], task.tally
