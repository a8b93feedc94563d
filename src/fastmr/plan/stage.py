"""A stage: some inputs, each with its mapper, then a shuffle and a reducer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from fastmr.conf import Conf
from fastmr.records.schema import Ordering
from fastmr.records.types import Declared
from fastmr.steps.base import IdentityReducer, MapStep, ReduceStep
from fastmr.steps.partition.partitioners import ByHash, Partitioner
from fastmr.tuples import NamedTuple

PlanName: TypeAlias = Literal["auto", "fold", "sort"]


class StageInput(NamedTuple):
    source: Any  # What a user may pass as an input, an opened Source, or an earlier Stage.
    mapper: MapStep


class Sequel(NamedTuple):
    """Marks a stage that only finishes the job that the stage before it began.

    The two are reported as one job, and a partitioner that needs a sample takes it from the first.
    """

    phase: str  # The name under which its time and its reduce tasks are listed.
    counters: tuple[str, ...] = ("REDUCE_OUTPUT_RECORDS",)  # Hadoop's, that it replaces.


class Step(NamedTuple):
    """Which job of a pipeline a stage belongs to. The next job reads it as SequenceFiles."""

    number: int  # From 1.
    total: int


class Stage(NamedTuple):
    """All that decides the bytes. The mappers must agree on the types of keys and of values."""

    inputs: tuple[StageInput, ...]
    reducer: ReduceStep = IdentityReducer()
    combiner: ReduceStep | None = None
    partitioner: Partitioner = ByHash()
    num_reducers: int = 1  # With 0 there is no shuffle, and each map task writes a part.
    ordering: Ordering = Ordering()
    map_types: Declared = Declared()
    value_order: Literal["hadoop", "input"] = "hadoop"
    output_format: str = "text"
    conf: Conf = Conf()
    shuffle: PlanName = "auto"
    sequel: Sequel | None = None
    step: Step | None = None
    may_write_named: bool = False  # Whether any of its steps could write to a named output.
    # From its opened source, a stage that gives the same rows. It runs if a step is OutOfRoom.
    fallback: Callable[[Any], Stage] | None = None

    def chain(self) -> list[Stage]:
        """This stage, after those that feed it through each one's first input."""
        stages = [self]
        while isinstance(earlier := stages[-1].inputs[0].source, Stage):
            stages.append(earlier)
        return stages[::-1]

    def compiling(self, choice: Literal["auto"] | bool, memory: int) -> Stage:
        """The same stage, with its commands told whether to compile, and each task's `memory`."""
        inputs = tuple(StageInput(s, mapper.compiling(choice, memory)) for s, mapper in self.inputs)
        combiner = self.combiner and self.combiner.compiling(choice, memory)
        reducer = self.reducer.compiling(choice, memory)
        later = [step.command for step in (combiner, reducer) if step and step.command]
        for _, mapper in inputs:
            if mapper.command and self.num_reducers:
                mapper.command.later = later
        return self._replace(inputs=inputs, reducer=reducer, combiner=combiner)

    def reading(self, source: Any) -> Stage:
        """The same stage, with another source for its first input."""
        return self._replace(inputs=(self.inputs[0]._replace(source=source), *self.inputs[1:]))

    def then(self, mapper: MapStep, **settings: Any) -> Stage:
        """A stage that maps this one's output, and that writes as this one would have."""
        own: dict[str, Any] = {
            "output_format": self.output_format,
            "conf": self.conf,
            "step": self.step,
            **settings,
        }
        return Stage((StageInput(self, mapper),), **own)
