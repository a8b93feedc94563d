"""A job's mappers, combiners and reducers as fastmr's own Python steps, which can be compiled."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from fastmr.compat.mrjob import lines, tasks
from fastmr.compat.mrjob.json_keys import JsonKeyReducer, has_other_spellings
from fastmr.compat.mrjob.lines import Read, Records, Write
from fastmr.compat.mrjob.step import same_pair
from fastmr.compiler.effects import Effects
from fastmr.formats.source import Reader, Source
from fastmr.formats.text.lines import LineSource
from fastmr.records.types import Declared
from fastmr.steps.base import BoundMapper, Demand
from fastmr.steps.identity import IdentityMapper
from fastmr.steps.python.functions import Mapper, PythonReducer, Reducer, Shortcut, stateless
from fastmr.steps.task import current_task


class Role(NamedTuple):
    """One role in one step, and what each of its tasks needs to make a job of its own."""

    job_class: type
    arguments: list[str]
    step_num: int
    name: str
    sorts_values: bool

    def task_arguments(self) -> list[str]:
        return [f"--step-num={self.step_num}", f"--{self.name}", *self.arguments]

    def new_job(self, reporter: object) -> Any:
        job = self.job_class.__new__(self.job_class)  # type: ignore[call-overload]
        job.fastmr_reporter = reporter  # Before its own code can count anything.
        job.__init__(self.task_arguments())
        return job

    def bound(self, job: Any) -> tuple[Any, Any, Write]:
        """The job's step, the function for the engine to call, and the writer of its pairs."""
        step, is_mapper = job.steps()[self.step_num], self.name == "mapper"
        reads, writes = tasks.protocols_of(job, self.step_num, self.name)
        write, method = lines.writer(writes), step[self.name]
        write = lines.sorted_by_value(write) if self.sorts_values and is_mapper else write
        function: Any
        if not is_mapper:
            function = _reducing(method, write)
        elif raw := step["mapper_raw"]:
            function = _mapping(lines.as_it_is, partial(_map_raw, raw), write)
        else:
            function = _mapping(lines.reader(reads), method, write)
        function.__qualname__ = getattr(step["mapper_raw"] or method, "__name__", self.name)
        # A worker unpickles this first, and so can then import `mrjob` for the user's modules.
        function.made_by = Role
        function.parts = method, lines.reader(reads), write
        return step, function, write


class _TaskReporter:
    def count(self, group: str, name: str, amount: int) -> None:
        current_task().increment(group, name, amount)

    def set_status(self, message: str) -> None:
        current_task().set_status(str(message))


class Unheard:
    """A reporter for code whose counters Hadoop would not see."""

    def count(self, group: str, name: str, amount: int) -> None:
        pass

    def set_status(self, message: str) -> None:
        pass


def _mapping(read: Read, method: Callable[..., Any], write: Write) -> Callable[..., Records]:
    def mapper(offset: int, line: str) -> Records:
        key, value = read(line)
        pairs = method(key, value)
        if pairs is not None:
            for new_key, new_value in pairs:
                yield from write(new_key, new_value)

    return mapper


def _reducing(method: Callable[..., Any], write: Write) -> Callable[..., Records]:
    def reducer(key: Any, texts: Iterable[str]) -> Records:
        key_text = key if isinstance(key, str) else key[0]
        pairs = method(json.loads(key_text), (json.loads(text) for text in texts))
        if pairs is not None:
            for new_key, new_value in pairs:
                yield from write(new_key, new_value)

    return reducer


def _write_unencoded(key: Any, value: Any) -> Records:
    """For the shortcut, which leaves values as they are so that integers can fold."""
    text = json.dumps(key)
    if not isinstance(key, (str, int)) or isinstance(key, bool):  # noqa: SIM102
        if has_other_spellings(text):
            # A fold would keep 1 and 1.0 apart. A value that is no integer makes the job sort.
            yield text, 0j
    yield text, value


def _reducing_unencoded(write: Write, method: Callable[..., Any]) -> Callable[..., Records]:
    def reducer(key: str, values: Any) -> Records:
        pairs = method(json.loads(key), values)
        if pairs is not None:
            for new_key, new_value in pairs:
                yield from write(new_key, new_value)

    vars(reducer)["__fastmr_wraps__"] = method, partial(_reducing_unencoded, write)
    return reducer


def offer_shortcut(mapper: Any, combiner: Any, reducer: Any) -> None:
    """Let the planner fold integers without their JSON, if all the steps keep nothing."""
    steps = [mapper, *(getattr(each, "step", each) for each in (reducer, combiner) if each)]
    if not all(hasattr(step, "parts") for step in steps):
        return
    (map_method, read, _), (method, _, write), *combining = (step.parts for step in steps)
    reducer.shortcut = Shortcut(
        (mapper, combiner),
        _mapping(read, map_method, _write_unencoded),
        combining[0][0] if combining else None,
        PythonReducer(_reducing_unencoded(write, method), Declared()),
    )


def _map_raw(mapper_raw: Callable[..., Any], key: None, location: str) -> Records:
    return tasks.read_raw(mapper_raw, location)


class _Task:
    """Each task makes a job of its own, as each of Hadoop's processes does."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self.has_input = role.name != "reducer"

    def setup(self) -> Records:
        # Hadoop starts a reducer that has no input, but heeds nothing that it writes.
        job = self._role.new_job(_TaskReporter() if self.has_input else Unheard())
        self._step, function, self._write = self._role.bound(job)
        vars(self).update(map=function, reduce=function)
        return self._hook("init")

    def cleanup(self) -> Records:
        return self._hook("final")

    def _hook(self, when: str) -> Records:
        for key, value in tasks.hook_pairs(self._step, f"{self._role.name}_{when}"):
            records = list(self._write(key, value))
            if self.has_input:
                yield from records


class _MapTask(_Task, Mapper):
    pass


class _ReduceTask(_Task, Reducer):
    pass


def step_for(role: Role, needs_task: bool) -> Any:
    """One job serves all of a role's tasks if it keeps nothing, and can be made outside them."""
    function = None
    if not needs_task:
        job = role.new_job(Unheard())
        job.fastmr_reporter = _TaskReporter()
        step, function, _ = role.bound(job)
        if step[f"{role.name}_init"] or step[f"{role.name}_final"] or Effects(function).doubts:
            function = None
    if role.name == "mapper":
        return stateless(function) if function else _MapTask(role)
    return JsonKeyReducer(function or _ReduceTask(role))


def copying_mapper(sorts_values: bool) -> Any:
    """For a step with no mapper, where Hadoop runs `cat`."""
    if not sorts_values:
        return _CutAtTab()
    mapper = _mapping(lines.as_it_is, same_pair, lines.sorted_by_value(lines.cut))
    mapper.__qualname__ = "cat"
    return stateless(mapper)


class _CutAtTab(IdentityMapper):
    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        assert isinstance(source, LineSource)
        return super().bind(LineSource(source.files, demand.conf, b"\t"), demand)
