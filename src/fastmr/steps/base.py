"""What the engine asks of mappers and reducers. Each is a generator over batches of columns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, Protocol, Self, TypeAlias

from fastmr._core import Batch
from fastmr.conf import Conf
from fastmr.formats.source import ColumnRef, Reader, Rows, Source, Use
from fastmr.records.schema import Comparator, Schema
from fastmr.records.shape import Records, Reduced, Shape
from fastmr.records.types import Declared
from fastmr.steps.task import Task
from fastmr.tuples import NamedTuple

# Native steps share threads. Python steps need processes; commands bring their own.
Runs: TypeAlias = Literal["native", "python", "command"]
RowForEach: TypeAlias = Literal["group", "record"] | None


class Need(NamedTuple):
    """A value column that a later step reads. None stands for the mapper's only one."""

    column: ColumnRef | None
    use: Use


class Demand(NamedTuple):
    """What the rest of the job asks of its mapper."""

    declared: Declared
    needs: Sequence[Need] = ()
    other_use: Use = "cell"  # Of the value columns that no need names.
    sorts: bool = True  # False with 0 reducers, when keys may be anything.
    conf: Conf = Conf()


class BoundMapper(ABC):
    runs: Runs = "native"
    stateless = True  # Whether pieces of a split may be mapped apart.
    shape: Shape | None = None  # None if only running the mapper will tell.
    comparator: Comparator | None = None  # If it orders its records, instead of their keys.
    in_one_task = False  # With no reducers: whether all the input gives one part, in its order.

    @abstractmethod
    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]: ...

    def written(self, batches: Iterator[Records], memory: int) -> Iterator[Reduced]:
        """What a task with no reducers writes of its records, which come in order."""
        return batches


class Step(ABC):  # noqa: B024
    command: Any = None  # The program that it runs, if any.

    def compiling(self, choice: Literal["auto"] | bool, memory: int) -> Self:
        """This step in a run with that `compile`. Only a step that compiles itself differs."""
        return self


class MapStep(Step):
    tabular = False  # Whether a bare path means columns rather than lines.
    needs_arrow = False

    @abstractmethod
    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]: ...

    def check_input(self, shape: Shape) -> None:
        """Refuse the records of the stage before this one, before that stage has run."""


class Stretch(Protocol):
    """Some of a reducer's sorted input. Any thread may gather it, once."""

    @property
    def continues(self) -> bool:
        """Whether its last group goes on in the next stretch, which then holds no other."""

    def gather(self) -> Batch: ...


class Gathered(NamedTuple):
    """A stretch that is a batch already."""

    batch: Batch
    continues: bool = False

    def gather(self) -> Batch:
        return self.batch


class Shuffled(NamedTuple):
    """What is known about all of a job's map output."""

    schema: Schema
    scales: Sequence[int] = ()  # For each value column, the most digits after a point.
    memory: int = 1 << 62  # What one group may take, where a step needs it whole.
    threads: int = 1  # That each reduce task may use.


class ReduceStep(Step):
    """A reducer, or a combiner."""

    runs: Runs = "native"
    stateless = True  # Whether ranges of a partition's keys may be reduced apart.
    wants_input_order = False  # Even where Hadoop has an order of its own.
    needs: Sequence[Need] = ()
    # If it writes one row for each, in order, the input of many reducers is reduced in one call.
    row_for_each: RowForEach = None

    def sees_order(self, shape: Shape | None) -> bool:
        """Whether the order of a key's values can change what it writes."""
        return True

    def output_shape(self, shape: Shape) -> Shape | None:
        """For naming the columns of a result that has no records."""
        return None

    @abstractmethod
    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        """`shuffled` is None if the maps gave nothing from which to learn a shape."""

    def combine(
        self, stretches: Iterator[Stretch], schema: Schema, task: Task
    ) -> Iterator[Reduced]:
        return self.reduce(stretches, Shuffled(schema), task)


class IdentityReducer(ReduceStep):
    row_for_each: RowForEach = "record"

    def sees_order(self, shape: Shape | None) -> bool:
        return shape is None or bool(shape.value.fields)

    def output_shape(self, shape: Shape) -> Shape:
        return shape

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        def records(stretch: Stretch) -> Records:
            assert shuffled is not None
            return shuffled.schema.records(stretch.gather())

        yield from (partial(records, stretch) for stretch in stretches)
