"""Defining a job and running it."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.output import FormatName
from fastmr.plan.stage import PlanName, Stage, StageInput
from fastmr.records.schema import Ordering
from fastmr.records.types import PairTypes, declare
from fastmr.result import Result
from fastmr.runtime.execute import Output, execute
from fastmr.runtime.planner import Compile
from fastmr.runtime.progress import Listener
from fastmr.runtime.runner import Cluster, RunOptions
from fastmr.steps import choose
from fastmr.steps.base import MapStep, ReduceStep
from fastmr.steps.metrics.basic import Metric
from fastmr.steps.partition.partitioners import Partitioner

if TYPE_CHECKING:
    from fastmr.runtime.explain import Explanation
    from fastmr.steps.python.functions import Mapper, Reducer

AnyMapper: TypeAlias = "MapStep | Mapper | type[Mapper] | Callable[[Any, Any], object]"
PythonReducer: TypeAlias = "Reducer | type[Reducer] | Callable[[Any, Any], object]"
AnyReducer: TypeAlias = "ReduceStep | Metric | Sequence[Metric] | PythonReducer"

MAX_REDUCERS = 100_000  # Hadoop numbers its parts with five digits.
_REDUCERS = "mapreduce.job.reduces"


class Runnable(ABC):
    """A job, or a pipeline of jobs."""

    def run(
        self,
        input: Any,
        output: Output = None,
        *,
        workers: int | None = None,
        memory: int | str | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
        overwrite: bool = False,
        progress: bool | Listener = False,
        plan: PlanName = "auto",
        cluster: Cluster | None = None,
        compile: Compile = "auto",
    ) -> Result:
        """Run the job. None of the options can change the result.

        `output` is a folder, which appears whole or not at all; or a binary file, which gets the
        parts one after another; or None, to keep the result in memory. `cluster` is a Dask
        Client or a scheduler's address; `temp_dir` must then be one that its workers share.

        Python steps are compiled to native code where that is quicker. With `compile=False` none
        is. With `compile=True` all are, and one that cannot be is an error that names the line.
        """
        options = RunOptions(workers, memory, temp_dir, overwrite, progress, plan, cluster, compile)
        return Result(execute(self.last_stage(input), output, options))

    def explain(self, input: Any) -> Explanation:
        """Say which Python steps compile, which lines keep others from it, and what to do.

        The steps are run on a sample of the input. In a pipeline, all but the last job run in full.
        """
        from fastmr.runtime.explain import Explanation

        return Explanation(job.stage(given) for job, given in self.with_inputs(input))

    @abstractmethod
    def with_inputs(self, input: Any, **run_options: Any) -> Iterator[tuple[Job, Any]]:
        """Each job and what it reads."""

    @abstractmethod
    def last_stage(self, input: Any) -> Stage:
        """The job as the engine takes it. Each stage names those before it as its inputs."""


class DefaultCount(int):
    """A number of reducers that the job did not state itself."""


class Job(Runnable):
    """All that decides a job's bytes. A missing mapper or reducer is the identity.

    With a dict of mappers, the job's input is a dict with the same names, and each mapper reads
    its own. `descending` is True or the key fields to reverse, and `group_fields` is the leading
    key fields that a reducer groups by, or their number. `conf` holds Hadoop's properties and any
    of the job's own.

    >>> from fastmr import Count, Words
    >>> list(Job(Words(), Count()).run([(0, "to be or not to be")]))
    [('be', 2), ('not', 1), ('or', 1), ('to', 2)]
    """

    def __init__(
        self,
        mapper: AnyMapper | Mapping[str, AnyMapper | None] | None = None,
        reducer: AnyReducer | None = None,
        *,
        combiner: AnyReducer | None = None,
        partitioner: Partitioner | Callable[[Any, Any, int], int] | None = None,
        num_reducers: int | None = None,
        descending: bool | int | Iterable[int] = False,
        group_fields: int | Iterable[int] | None = None,
        map_types: PairTypes | None = None,
        output_types: PairTypes | None = None,
        value_order: Literal["hadoop", "input"] = "hadoop",
        output_format: FormatName = "text",
        conf: Mapping[str, object] | None = None,
    ) -> None:
        self.mapper = mapper
        self.reducer = reducer
        self.combiner = combiner
        self.partitioner = partitioner
        self.conf = Conf(conf)
        self.num_reducers = (
            DefaultCount(self.conf.integer(_REDUCERS, 1)) if num_reducers is None else num_reducers
        )
        self.descending = tuple(descending) if isinstance(descending, Iterable) else descending
        self.group_fields = (
            tuple(group_fields) if isinstance(group_fields, Iterable) else group_fields
        )
        self.map_types = map_types
        self.output_types = output_types
        self.value_order = value_order
        self.output_format = output_format
        self.stage()  # A fault shows where the job is written, rather than where it is run.

    def __repr__(self) -> str:
        return f"Job({self.mapper!r}, {self.reducer!r}, num_reducers={self.num_reducers})"

    def replace(self, **changes: Any) -> Job:
        """A copy with some of the constructor's arguments changed."""
        if Conf(changes.get("conf")).get(_REDUCERS) not in (None, self.conf.get(_REDUCERS)):
            changes.setdefault("num_reducers", None)
        return Job(**{**vars(self), **changes})

    def last_stage(self, input: Any) -> Stage:
        return self.finished(self.stage(input))

    def with_inputs(self, input: Any, **run_options: Any) -> Iterator[tuple[Job, Any]]:
        yield self, input

    def finished(self, stage: Stage) -> Stage:
        """Add any stages that come after the job's own reducers."""
        return stage

    def stage(self, input: Any = None) -> Stage:
        """The stage that reads the input."""
        count = self.num_reducers
        if not hasattr(count, "__index__") or not 0 <= count <= MAX_REDUCERS:
            raise JobError(f"num_reducers must be from 0 to {MAX_REDUCERS:,}, not {count!r:.40}")
        if self.value_order not in ("hadoop", "input"):
            raise JobError(f'value_order must be "hadoop" or "input", not {self.value_order!r:.40}')
        map_types = declare(self.map_types, "map_types")
        output_types = declare(self.output_types, "output_types")
        conf = self.conf.updated({_REDUCERS: count})
        return Stage(
            self._inputs(input),
            choose.reducer(self.reducer, output_types),
            None if self.combiner is None else choose.combiner(self.combiner, map_types),
            choose.partitioner(self.partitioner, conf, self._group_fields()),
            int(count),
            Ordering(self._descending(), self._group_fields(), choose.comparator(conf)),
            map_types if count or self.map_types or self.reducer else output_types,
            self.value_order,
            self.output_format,
            conf,
            may_write_named=any(map(_is_python, (self.mapper, self.combiner, self.reducer))),
        )

    def _inputs(self, input: Any) -> tuple[StageInput, ...]:
        if not isinstance(self.mapper, Mapping):
            return (StageInput(input, choose.mapper(self.mapper)),)
        given = dict.fromkeys(self.mapper) if input is None else input
        if not (self.mapper and isinstance(given, Mapping) and given.keys() == self.mapper.keys()):
            example = ", ".join(f"{name!r}: ..." for name in self.mapper)
            raise JobError(
                "the job has a mapper for each named input, so it needs one input for each name",
                f"pass {{{example:.200}}}, or on the command line NAME=PATH for each",
            )
        return tuple(StageInput(given[name], choose.mapper(m)) for name, m in self.mapper.items())

    def _descending(self) -> bool | tuple[int, ...]:
        if isinstance(self.descending, bool):
            return self.descending
        fields = self.descending if isinstance(self.descending, tuple) else (self.descending,)
        if not all(isinstance(field, int) and field >= 0 for field in fields):
            raise JobError(f"descending must be True or key fields counted from 0, not {fields}")
        return fields

    def _group_fields(self) -> int | None:
        fields = self.group_fields
        if fields is None:
            return None
        listed = tuple(range(max(fields, 1))) if isinstance(fields, int) else fields
        if not isinstance(listed, tuple) or not listed or listed != tuple(range(len(listed))):
            raise JobError(
                f"group_fields must be the key's first fields, counted from 0, not {fields}",
                "only neighbours in the sort can be grouped: put those fields first in the key",
            )
        return len(listed)


def _is_python(step: object) -> bool:
    return step is not None and not isinstance(step, (MapStep, ReduceStep, Metric, list, tuple))
