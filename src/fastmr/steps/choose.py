"""From what a user passes as a step to the step that runs. Rarer kinds are imported when met."""

from __future__ import annotations

from typing import Any

from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.records.schema import Comparator
from fastmr.records.types import Declared
from fastmr.steps.base import IdentityReducer, MapStep, ReduceStep
from fastmr.steps.metrics.basic import Metric
from fastmr.steps.metrics.reducer import MetricReducer
from fastmr.steps.partition.partitioners import ByGroup, ByHash, Partitioner


def mapper(given: Any) -> MapStep:
    if given is None:
        from fastmr.steps.identity import IdentityMapper

        return IdentityMapper()
    if isinstance(given, MapStep):
        return given
    from fastmr.steps.python.functions import Mapper, PythonMapper

    _require_callable(given, Mapper, "mapper", "Columns, Words, a function or a Mapper")
    _check(given, "mapper")
    return PythonMapper(given)


def reducer(given: Any, declared: Declared, role: str = "reducer") -> ReduceStep:
    if given is None:
        return IdentityReducer()
    if isinstance(given, ReduceStep):
        return given
    if isinstance(given, (Metric, list, tuple)):
        return MetricReducer(metrics(given, f"a {role} that is a list"), declared)
    from fastmr.steps.python.functions import PythonReducer, Reducer

    _require_callable(given, Reducer, role, "metrics, a function or a Reducer")
    _check(given, role)
    return PythonReducer(given, declared)


def metrics(given: Any, role: str) -> list[Metric]:
    listed = list(given) if isinstance(given, (list, tuple)) else [given]
    if not listed or not all(isinstance(metric, Metric) for metric in listed):
        raise JobError(
            f"{role} must hold metrics, not {listed!r:.100}",
            'write, say, [Count(), Sum("amount")]; a function becomes a metric with @numeric',
        )
    return listed


def combiner(given: Any, map_types: Declared) -> ReduceStep:
    step = reducer(given, map_types, "combiner")
    if isinstance(step, MetricReducer):
        step.check_as_combiner()
    return step


def partitioner(given: Any, conf: Conf, group_fields: int | None) -> Partitioner:
    if isinstance(given, Partitioner):
        return given
    if given is not None:
        from fastmr.steps.python.functions import PythonPartitioner

        _require_callable(given, Partitioner, "partitioner", "a function or a built-in one")
        return PythonPartitioner(given)
    default = ByGroup(range(group_fields)) if group_fields else ByHash()
    if not any("partition" in name for name in conf):
        return default
    from fastmr.steps.partition.text_keys import partitioner_for

    return partitioner_for(conf) or default


def comparator(conf: Conf) -> Comparator | None:
    if not any("comparator" in name or name.startswith("fastmr.sort.") for name in conf):
        return None
    from fastmr.steps.partition.text_keys import comparator_for

    return comparator_for(conf)


def _check(step: Any, role: str) -> None:
    if role != "mapper" or getattr(step, "__fastmr_stateless__", False):
        from fastmr.steps.python.mistakes import check_step

        check_step(step, role)


def _require_callable(given: Any, base: type, role: str, expected: str) -> None:
    if isinstance(given, type) and issubclass(given, (MapStep, Metric, Partitioner)):
        raise JobError(f"the {role} is the class {given.__name__}", f"write {given.__name__}(...)")
    if not (isinstance(given, base) or callable(given)) or (
        isinstance(given, type) and not issubclass(given, base)
    ):
        raise JobError(f"the {role} must be {expected}, not {given!r:.80}")
