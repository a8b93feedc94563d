"""Trying steps on a sample of the input, to learn how they fare before the job relies on them."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from itertools import accumulate, islice

from fastmr._core import Column, Kind
from fastmr.compiler.effects import Effects
from fastmr.conf import Conf
from fastmr.errors import FastMRError
from fastmr.formats.source import Reader, Rows, Split, Tally
from fastmr.records.schema import Groups
from fastmr.records.shape import Records
from fastmr.steps.base import BoundMapper
from fastmr.steps.python.functions import BoundPythonMapper, bare_function
from fastmr.steps.task import Task
from fastmr.tuples import NamedTuple

_PIECES = 8  # To look in for rows, since some files may be empty.
_ROWS = 1000
_TIMED_ROWS = 100
_TIMED_SECONDS = 0.004
_SURELY_LONG = 1.0  # No closer estimate could change what is done with so many seconds.
# Guesses, for steps that cannot be timed.
_SECONDS_FOR_A_ROW, _SECONDS_FOR_A_BYTE, _SECONDS_FOR_A_PAIR = 4e-7, 6e-9, 2e-7


class Sample(NamedTuple):
    rows: Rows
    split: Split
    total: int  # About how many rows the whole input has.


def _sample_of(reader: Reader, splits: Sequence[Split]) -> Sample | None:
    """The input's first rows. A fault in them is left for the job itself to report."""
    best, size = None, sum(split.length for split in splits)
    with suppress(FastMRError):
        for split in islice(splits, _PIECES):
            piece = reader.pieces(split)[0]
            with closing(reader.read(piece, Tally())) as blocks:  # type: ignore[type-var]
                rows = next(blocks, None)
            if rows and rows.size > (best.rows.size if best else 0):
                columns = [
                    column.slice(0, min(rows.size, _ROWS)).packed() for column in rows.columns
                ]
                rows = Rows(columns, min(rows.size, _ROWS), rows.locate)
                width = sum(_stored_bytes(column) for column in columns) / rows.size
                packing = 4 if split.file and split.file.codec else 1
                best = Sample(rows, piece, int(packing * size / max(width, 1)))
            if best and best.rows.size >= _TIMED_ROWS:
                break
    return best


def _stored_bytes(column: Column) -> int:
    """Roughly, in a file: text with its separator, and little for a number."""
    return column.nbytes - 7 * len(column) if column.kind <= Kind.OBJECT else 2 * len(column)


class Trial:
    """One input of a stage. `later_steps` is how many Python steps its map output will meet."""

    def __init__(
        self,
        reader: Reader,
        mapper: BoundMapper,
        splits: Sequence[Split],
        conf: Conf,
        later_steps: int,
    ) -> None:
        self.reader, self.mapper = reader, mapper
        self.splits, self._conf, self.later_steps = splits, conf, later_steps

    @cached_property
    def sample(self) -> Sample | None:
        return _sample_of(self.reader, self.splits)

    @cached_property
    def is_pure(self) -> bool:
        """Whether running the mapper on the sample can leave no trace."""
        if not isinstance(self.mapper, BoundPythonMapper):
            return self.mapper.runs == "native"
        function = bare_function(self.mapper.step, "map")
        return function is not None and not Effects(function).doubts

    def new_task(self) -> Task:
        return Task(self._conf, 0, self.sample and self.sample.split)

    def output(self, rows: int = _ROWS) -> Records | None:
        """Some of what the mapper gives, if it is pure and nothing goes wrong."""
        if self.sample is None or not self.is_pure:
            return None
        task, (columns, size, locate) = self.new_task(), self.sample.rows
        some = Rows(
            [column.slice(0, min(rows, size)) for column in columns], min(rows, size), locate
        )
        with suppress(FastMRError), task.as_current(), _no_logging():
            batches = (records for records in self.mapper.map([some], task) if records.size)
            return next(batches, None)
        return None

    @cached_property
    def seconds(self) -> float:
        """About how long CPython would spend in the steps, over the whole input."""
        if self.sample is None:
            return 0.0
        size, total = self.sample.rows.size, self.sample.total
        each, pairs, rows = 0.0, 1.0, min(size, _TIMED_ROWS)
        if self.is_pure:
            times = []
            for count in (2, 2, rows, rows, rows):  # The first calls fill caches.
                started, made = time.thread_time(), self.output(count)
                times.append(time.thread_time() - started)
                whole = times[-1] / count * total
                if len(times) > 1 and times[-1] > _TIMED_SECONDS:
                    return whole
                if len(times) > 2 and (times[-1] - times[1]) / count * total > _SURELY_LONG:
                    return whole
            each, pairs = (
                (min(times[2:]) - min(times[:2])) / rows,
                (made.size if made else 0) / rows,
            )
        elif isinstance(self.mapper, BoundPythonMapper):
            width = sum(map(_stored_bytes, self.sample.rows.columns)) / size
            each = _SECONDS_FOR_A_ROW + _SECONDS_FOR_A_BYTE * width
        if isinstance(self.mapper, BoundPythonMapper):  # Noise can hide so short a time.
            each = max(each, _SECONDS_FOR_A_ROW / 2)
        return total * (each + pairs * self.later_steps * _SECONDS_FOR_A_PAIR)


@contextmanager
def _no_logging() -> Iterator[None]:
    """A pure step may still log, and the job itself will come to the same rows."""
    logging = sys.modules.get("logging")
    if logging is None or not hasattr(logging, "disable"):  # Another thread may be importing it.
        yield
        return
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)


def grouped(records: Records) -> Groups:
    """As a reducer would be given them, but in no particular order."""
    rows: dict[str, list[int]] = {}
    keys = records.shape.key.in_python(records.keys)
    for row in range(min(records.size, 4 * _ROWS)):
        rows.setdefault(ascii(keys[row]), []).append(row)
    firsts = Column.of(Kind.INDEX, [each[0] for each in rows.values()])
    order = Column.of(Kind.INDEX, [row for each in rows.values() for row in each])
    return Groups(
        Column.of(Kind.TEXT, rows),
        [column.take(firsts) for column in records.keys],
        Column.of(Kind.INT64, accumulate(map(len, rows.values()), initial=0)),
        [column.take(order) for column in records.values],
    )
