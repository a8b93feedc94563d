"""Running a map phase until none of its guesses is wrong, and what it then leaves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from fastmr._core import Kind
from fastmr.errors import InputError, JobError
from fastmr.formats.source import Tally, WrongGuess
from fastmr.plan.budget import Budget
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.records.shape import Shape, require_one_key_type
from fastmr.runtime.map_task import MapOutput
from fastmr.runtime.planner import Planned
from fastmr.runtime.scheduler import Scheduler
from fastmr.runtime.sinks import Sink
from fastmr.shuffle.base import Shuffle
from fastmr.shuffle.forms import shuffle_of
from fastmr.shuffle.reading import PartitionReader
from fastmr.shuffle.run_set import Partitioned, RunSet, joined
from fastmr.shuffle.runs import Run
from fastmr.shuffle.workspace import Workspace
from fastmr.steps.base import Shuffled
from fastmr.storage.scratch import Scratch
from fastmr.tuples import NamedTuple


class Mapped(NamedTuple):
    """A stage whose map phase has run."""

    plans: Sequence[Plan]  # As they were in the end.
    outputs: Sequence[MapOutput]

    @property
    def plan(self) -> Plan:
        """The plans agree on all that comes after their mappers."""
        return self.plans[0]

    @property
    def shuffle(self) -> Shuffle:
        return shuffle_of(self.plan)

    def tally_of(self, input: int) -> Tally:
        total = Tally()
        for output in self.outputs:
            if output.position[0] == input:
                total.absorb(output.tally)
        return total

    def shapes(self) -> list[Shape]:
        return [shape for shape, _ in groupby(s for output in self.outputs for s in output.shapes)]

    @property
    def runs(self) -> list[Partitioned]:
        """Each map's, in the order that settles ties."""
        outputs = self.outputs
        if self.plan.order == "input":
            outputs = sorted(outputs, key=lambda output: output.position)
        return [output.runs for output in outputs]

    @property
    def run_sets(self) -> Sequence[RunSet]:
        return joined(self.runs)

    def partitions(self, scratch: Scratch, budget: Budget) -> Iterator[tuple[int, Run]]:
        """Read each reducer's input here, instead of reducing it."""
        every, share = range(self.plan.num_reducers), budget.share(1, 1, False)
        return PartitionReader(self.shuffle, self.runs, every, Workspace(scratch), share).runs()

    def shuffled(self) -> Shuffled | None:
        shapes = self.shapes()
        require_one_key_type(shapes)
        if len(self.plans) > 1:
            _require_alike(shapes)
        shape = shapes[0] if shapes else self.plan.mapper.shape
        found = (scales for output in self.outputs for scales in output.scales)
        scales = [max(each) for each in zip(*found, strict=True)]
        return shape and Shuffled(Schema(shape, self.plan.ordering), scales)


def map_until_right(
    scheduler: Scheduler, planned: Planned, plans: Sequence[Plan], sink: Sink | None
) -> Mapped:
    """Readers guess where a piece's first record starts, and the plan that values have an order."""
    plans, inputs = list(plans), range(len(plans))
    settled: set[tuple[int, int]] = set()  # Each is an input, and one of its files.
    while True:
        try:
            mapped = Mapped(plans, scheduler.map(plans, planned.splits, planned.budget, sink))
            torn = {(n, file) for n in inputs for file in mapped.tally_of(n).torn_sources()}
        except WrongGuess as wrong:  # It does not say which input, so all settle that file.
            suspects = {(n, wrong.source) for n in inputs}
            torn = suspects - settled or suspects
        if torn & settled:
            raise InputError("an input changed while the job was reading it")
        settled |= torn
        for n in {n for n, _ in torn}:
            splits = [split for split in planned.splits[n] if (n, split.source) in torn]
            [reader] = scheduler.each([partial(plans[n].reader.settled, splits)])
            plans[n] = plans[n]._replace(reader=reader)
        if torn:
            continue
        if mapped.plan.order != "hadoop" or not any(shape.foreign for shape in mapped.shapes()):
            return mapped
        plans = [plan._replace(order="input") for plan in plans]
        if not any("hadoop" in output.orders for output in mapped.outputs):
            return mapped._replace(plans=plans)


def _require_alike(shapes: Sequence[Shape]) -> None:
    """The runs of several mappers can be merged only if they are laid out alike."""

    def layout(shape: Shape) -> object:
        keys = [(field.nullable, field.scale) for field in shape.key.fields]
        return keys, [Kind.TEXT if kind == Kind.RAW else kind for kind in shape.value.kinds]

    if any(layout(shape) != layout(shapes[0]) for shape in shapes):
        raise JobError(
            "the mappers of a job's inputs must give keys and values of the same types",
            "declare the types in map_types",
        )
