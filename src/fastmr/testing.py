"""Running one mapper or reducer on a few records, for unit tests.

The step runs in this process on the very objects that it is given, and its exceptions are raised
as they are. `current_task()`, `setup`, `cleanup` and `values.key` work as they do in a job.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, Self

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.source import Split
from fastmr.steps.python.functions import Mapper, Reducer
from fastmr.steps.task import Task
from fastmr.storage.files import InputFile

__all__ = ["Emitted", "run_mapper", "run_reducer"]

Pair = tuple[Any, Any]


class Emitted(list[Pair]):
    """The pairs that a step yielded, in order. `counters` has its counters, as `group/name`."""

    counters: dict[str, int]


def run_mapper(
    mapper: Any,
    pairs: Iterable[Pair],
    *,
    conf: Mapping[str, object] | None = None,
    input_path: str | None = None,
) -> Emitted:
    """Call `mapper` with each key and value. `input_path` is what `current_task()` will say.

    >>> def mapper(offset, line):
    ...     return [(word, 1) for word in line.split()]
    >>> run_mapper(mapper, [(0, "to be")])
    [('to', 1), ('be', 1)]
    """
    file = None if input_path is None else InputFile(input_path, input_path, 0, None)
    return _run(mapper, "map", pairs, Task(Conf(conf), 0, Split(0, 0, 0, file)))


def run_reducer(
    reducer: Any,
    groups: Mapping[Any, Iterable[Any]] | Iterable[tuple[Any, Iterable[Any]]],
    *,
    conf: Mapping[str, object] | None = None,
    group_fields: int | None = None,
) -> Emitted:
    """Call `reducer` with each key and its values, in the order given.

    With `group_fields`, neighbouring keys that share so many leading fields make one call, in
    which `values.key` moves from one key to the next.

    >>> def reducer(word, counts):
    ...     yield word, sum(counts)
    >>> run_reducer(reducer, {"be": [1, 1], "or": [1]})
    [('be', 2), ('or', 1)]
    """
    listed = groups.items() if isinstance(groups, Mapping) else groups
    calls: Iterable[Iterable[Pair]] = ([group] for group in listed)
    if group_fields is not None:
        calls = (list(alike) for _, alike in groupby(listed, lambda group: group[0][:group_fields]))
    each = (_Values(list(call)) for call in calls)
    return _run(reducer, "reduce", ((values.key, values) for values in each), Task(Conf(conf), 0))


class _Values:
    """Like a job's values, these can be read only once."""

    def __init__(self, groups: list[Pair]) -> None:
        self.key = groups[0][0]
        self._records = ((key, value) for key, values in groups for value in values)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        self.key, value = next(self._records)
        return value


def _run(step: Any, method: str, calls: Iterable[Pair], task: Task) -> Emitted:
    def outputs() -> Iterator[Any]:
        instance = step() if isinstance(step, type) else step
        has_life = isinstance(instance, (Mapper, Reducer))
        if not (has_life or callable(instance)):
            raise JobError(f"{step!r:.80} is not a Python step", "test it in a Job, run on a list")
        if has_life:
            yield instance.setup()
        for key, value in calls:
            yield (getattr(instance, method) if has_life else instance)(key, value)
        if has_life:
            yield instance.cleanup()

    with task.as_current():
        emitted = Emitted(_pair(pair) for output in outputs() for pair in output or ())
    emitted.counters = dict(task.tally.counters)
    return emitted


def _pair(given: object) -> Pair:
    if not isinstance(given, (tuple, list)) or len(given) != 2:
        raise JobError(f"the step gave {given!r:.80}, not a key and a value", "yield key, value")
    return given[0], given[1]
