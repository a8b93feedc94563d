"""The one place where Hadoop's old API groups keys otherwise than its new one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, Self

from fastmr._core import Batch, Column
from fastmr.records.shape import Reduced, Shape
from fastmr.steps.base import Gathered, ReduceStep, Shuffled, Stretch
from fastmr.steps.task import Task


class CountingDistinctKeys(ReduceStep):
    """Under Streaming a key-field comparator only sorts: a group ends where the key's bytes change.

    Neither a command nor the identity can see groups, so all that differs is their counter.
    """

    def __init__(self, step: ReduceStep) -> None:
        self._step = step
        self.runs, self.command = step.runs, step.command

    def compiling(self, choice: Literal["auto"] | bool, memory: int) -> Self:
        return type(self)(self._step.compiling(choice, memory))

    def output_shape(self, shape: Shape) -> Shape | None:
        return self._step.output_shape(shape)

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        def counted() -> Iterator[Stretch]:
            groups, last_key = 0, None
            for stretch in stretches:
                batch = stretch.gather()
                keys = batch.values[-1].packed()  # With a comparator, the real keys come last.
                groups += len(Batch(keys, Column.counting(len(keys) + 1), ()).coalesced())
                groups -= keys[0] == last_key
                last_key = keys[-1]
                yield Gathered(batch, stretch.continues)
            task.tally.counters["REDUCE_INPUT_GROUPS"] = groups

        return self._step.reduce(counted(), shuffled, task)
