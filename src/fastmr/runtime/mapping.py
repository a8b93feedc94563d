"""Reading and mapping the splits of a map task."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import takewhile
from typing import TypeVar

from fastmr._core import Loop, Operator, Pieces
from fastmr.formats.loop import Outlet, loop_over
from fastmr.formats.source import Reader, Rows, Split, Tally
from fastmr.plan.plan import Plan
from fastmr.records.kept import joined_where_alike
from fastmr.records.shape import Records
from fastmr.shuffle.collectors import Collector
from fastmr.shuffle.run_set import Partitioned, joined
from fastmr.shuffle.sinks import NativeCollector
from fastmr.steps.native import NativeMapper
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
        is_free = plan.order == "free" and not plan.follows_hadoop and plan.mapper.stateless
        takes_turns = plan.folds and isinstance(plan.mapper, NativeMapper)  # And so keeps order.
        if threads > 1 and (is_free or takes_turns):
            return self._collect_apart([new_collector() for _ in range(threads)])
        collector = new_collector()
        if self._is_spread:
            with closing(self.in_order(collector.encode)) as batches:
                return [collector], collector.collect(batches, self.threads)
        worker = _Worker(plan, self._task, Pieces(self._pieces), self._advance, self.threads)
        return [collector], worker.fill(collector)

    @property
    def _is_spread(self) -> bool:
        """Whether pieces are mapped at once, and their records then put back in order."""
        return self._in_pieces and len(self._pieces) > 1 and bool(self._farm or self.threads > 1)

    def in_order(
        self, prepare: Callable[[Records], T], joins: bool = False
    ) -> Generator[T, None, None]:
        """Each batch, as `prepare` leaves it. Threads may call that at once.

        If it `joins`, a thread makes as few batches as it can of each piece.
        """
        plan, pieces = self._plan, self._pieces

        def here(piece: Split) -> tuple[Iterable[T], Tally]:
            task = self._task.for_thread()
            with closing(map_pieces(plan, task, [piece])) as batches:
                own = joined_where_alike(batches) if joins else batches
                return list(map(prepare, own)), task.tally

        def afar(farm: Farm) -> Generator[tuple[Iterable[T], Tally], None, None]:
            calls = (partial(_map_afar, self._shipped, self._task.number, p) for p in pieces)
            with closing(farm(calls)) as outputs:
                yield from ((map(prepare, batches), tally) for batches, tally in outputs)

        if not self._is_spread:
            with closing(map_pieces(plan, self._task, pieces, self._advance, self.threads)) as own:
                yield from map(prepare, own)
            return
        mapped = afar(self._farm) if self._farm else ordered_map(here, pieces, self.threads)
        with closing(mapped):
            for piece, (prepared, tally) in zip(pieces, mapped, strict=True):
                self._task.absorb(tally)
                yield from prepared
                self._advance(piece.length)

    def _collect_apart(self, collectors: list[Collector]) -> tuple[list[Collector], Partitioned]:
        """Each thread fills a collector of its own. The fault reported is the input's first."""
        pieces = Pieces(self._pieces)
        faults: dict[int, Exception] = {}

        def fill(collector: Collector) -> Partitioned:
            task = self._task.for_thread()
            worker = _Worker(self._plan, task, pieces, self._advance)
            try:
                runs = worker.fill(collector)
            except Exception as fault:
                # The other threads finish their pieces, which may hold an earlier fault.
                faults[worker.position], pieces.is_stopped = fault, True
                return joined([])
            except Cancelled:
                return joined([])
            collector.tally.absorb(task.tally)
            return runs

        needed = takewhile(lambda _: not pieces.are_all_taken, collectors)
        outputs = list(ordered_map(fill, needed, len(collectors), cancel=self._task.cancelled))
        if faults:
            raise faults[min(faults)]
        self._task.stop_if_cancelled()
        return collectors, joined(outputs)


class _Worker:
    """One life of the mapper: a thread's native loop, over the pieces that it takes."""

    def __init__(
        self,
        plan: Plan,
        task: Task,
        pieces: Pieces,
        advance: Callable[[int], object],
        threads: int = 1,
        confirm: bool = True,
    ) -> None:
        """With `confirm`, a fault that a bad start caused is a WrongGuess."""
        self._reader, self._mapper = plan.reader, plan.mapper
        self._task = task
        self._pieces = pieces
        self._advance = advance
        self._threads = threads
        self._confirm = confirm
        self.position = -1  # Of the piece that it took last, once it has stopped.

    def fill(self, collector: Collector) -> Partitioned:
        mapper = self._mapper
        if isinstance(mapper, NativeMapper) and isinstance(collector, NativeCollector):
            operators = [*mapper.operators(self._task), *collector.sink(mapper.shape)]
            with self._running(operators) as loop:
                return collector.drain(loop, self._threads)
        with closing(self.records()) as batches:
            return collector.collect(map(collector.encode, batches), self._threads)

    def records(self) -> Generator[Records, None, None]:
        mapper, task = self._mapper, self._task
        if isinstance(mapper, NativeMapper):
            with self._running([*mapper.operators(task), mapper.outlet()]) as loop:
                yield from loop
            return
        task.read_again = partial(_rows_of, self._reader, self._pieces.splits)
        with self._running([Outlet(Rows)]) as loop:
            for records in mapper.map(loop, task):
                task.stop_if_cancelled()
                if records.size:
                    yield records

    @contextmanager
    def _running(self, operators: Sequence[Operator]) -> Iterator[Loop]:
        reader, pieces = self._reader, self._pieces
        loop = loop_over(reader, pieces, self._task.tally, operators, self._report, self._threads)
        try:
            with closing(loop):
                yield loop
        except Exception:
            if self._confirm and loop.position >= 0:
                reader.confirm_start(pieces.splits[loop.position])
            raise
        finally:
            self.position = loop.position

    def _report(self, done: int, was_stopped: bool) -> None:
        if was_stopped:
            raise Cancelled
        self._task.stop_if_cancelled()
        if done:
            self._advance(done)


def _rows_of(reader: Reader, pieces: Sequence[Split]) -> Iterator[Rows]:
    with closing(loop_over(reader, Pieces(pieces), Tally(), [Outlet(Rows)])) as loop:
        yield from loop


def map_pieces(
    plan: Plan,
    task: Task,
    pieces: Iterable[Split],
    advance: Callable[[int], object] = lambda amount: None,
    threads: int = 1,
    confirm: bool = True,
) -> Generator[Records, None, None]:
    """One life of the mapper. With `confirm`, a fault that a bad start caused is a WrongGuess."""
    return _Worker(plan, task, Pieces(pieces), advance, threads, confirm).records()


def _map_afar(plan: Plan, number: int, piece: Split) -> Mapped:
    task = Task(plan.conf, number, piece)
    with task.as_current():
        return [r.detached() for r in map_pieces(plan.for_task(), task, [piece])], task.tally
