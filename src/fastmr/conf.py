"""A job's properties, under Hadoop's current names and its old ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from fastmr.errors import JobError, clipped

FRAMEWORK = "mapreduce.framework.name"

_T = TypeVar("_T")
_INPUT = "mapreduce.input.fileinputformat."
_OUTPUT = "mapreduce.output.fileoutputformat."

# The renamed properties that decide a job's bytes, or that scripts read from their environment.
CURRENT_NAMES = {
    "dfs.block.size": "dfs.blocksize",
    "io.sort.factor": "mapreduce.task.io.sort.factor",
    "io.sort.mb": "mapreduce.task.io.sort.mb",
    "io.sort.spill.percent": "mapreduce.map.sort.spill.percent",
    "key.value.separator.in.input.line": (
        "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
    ),
    "map.input.file": "mapreduce.map.input.file",
    "map.input.length": "mapreduce.map.input.length",
    "map.input.start": "mapreduce.map.input.start",
    "map.output.key.field.separator": "mapreduce.map.output.key.field.separator",
    "mapred.compress.map.output": "mapreduce.map.output.compress",
    "mapred.input.dir": _INPUT + "inputdir",
    "mapred.input.dir.recursive": _INPUT + "input.dir.recursive",
    "mapred.input.pathFilter.class": "mapreduce.input.pathFilter.class",
    "mapred.job.id": "mapreduce.job.id",
    "mapred.job.name": "mapreduce.job.name",
    "mapred.job.priority": "mapreduce.job.priority",
    "mapred.job.queue.name": "mapreduce.job.queuename",
    "mapred.line.input.format.linespermap": "mapreduce.input.lineinputformat.linespermap",
    "mapred.linerecordreader.maxlength": "mapreduce.input.linerecordreader.line.maxlength",
    "mapred.map.tasks": "mapreduce.job.maps",
    "mapred.map.tasks.speculative.execution": "mapreduce.map.speculative",
    "mapred.max.split.size": _INPUT + "split.maxsize",
    "mapred.min.split.size": _INPUT + "split.minsize",
    "mapred.output.compress": _OUTPUT + "compress",
    "mapred.output.compression.codec": _OUTPUT + "compress.codec",
    "mapred.output.compression.type": _OUTPUT + "compress.type",
    "mapred.output.dir": _OUTPUT + "outputdir",
    "mapred.output.key.comparator.class": "mapreduce.job.output.key.comparator.class",
    "mapred.output.value.groupfn.class": "mapreduce.job.output.group.comparator.class",
    "mapred.partitioner.class": "mapreduce.job.partitioner.class",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.reduce.tasks.speculative.execution": "mapreduce.reduce.speculative",
    "mapred.task.id": "mapreduce.task.attempt.id",
    "mapred.task.is.map": "mapreduce.task.ismap",
    "mapred.task.partition": "mapreduce.task.partition",
    "mapred.task.timeout": "mapreduce.task.timeout",
    "mapred.text.key.comparator.options": "mapreduce.partition.keycomparator.options",
    "mapred.text.key.partitioner.options": "mapreduce.partition.keypartitioner.options",
    "mapred.textoutputformat.separator": "mapreduce.output.textoutputformat.separator",
    "mapred.tip.id": "mapreduce.task.id",
    "mapred.work.output.dir": "mapreduce.task.output.dir",
    "min.num.spills.for.combine": "mapreduce.map.combine.minspills",
}


class Conf(Mapping[str, str]):
    """Read-only properties. An old name reads and sets the current one, which iteration gives.

    >>> conf = Conf({"mapred.reduce.tasks": 3, "sample.copy": False})
    >>> conf.integer("mapreduce.job.reduces", 1), conf["mapred.reduce.tasks"], conf["sample.copy"]
    (3, '3', 'false')
    """

    def __init__(self, properties: Mapping[str, object] | None = None) -> None:
        self._properties = {
            CURRENT_NAMES.get(name, name): str(value).lower()
            if isinstance(value, bool)
            else str(value)
            for name, value in (properties or {}).items()
        }

    def __getitem__(self, name: str) -> str:
        return self._properties[CURRENT_NAMES.get(name, name)]

    def __contains__(self, name: Any) -> bool:
        return CURRENT_NAMES.get(name, name) in self._properties

    def __iter__(self) -> Iterator[str]:
        return iter(self._properties)

    def __len__(self) -> int:
        return len(self._properties)

    def __repr__(self) -> str:
        return f"Conf({self._properties!r})"

    def updated(self, properties: Mapping[str, object] | None) -> Conf:
        """A copy in which `properties` replace those of the same names."""
        copy = Conf(properties)
        copy._properties = self._properties | copy._properties
        return copy

    @property
    def is_for_cluster(self) -> bool:
        """Whether the job asks for the ways of a YARN cluster, and not those of local mode."""
        return self.get(FRAMEWORK, "local").strip().lower() == "yarn"

    def integer(self, name: str, default: int) -> int:
        """The property as a whole number, or `default` if it is not set."""
        return self._parsed(name, default, int, "a whole number")

    def number(self, name: str, default: float) -> float:
        """The property as a float, or `default` if it is not set."""
        return self._parsed(name, default, float, "a number")

    def flag(self, name: str, default: bool) -> bool:
        """The property as true or false in any letter case, or `default` if it is not set."""
        return self._parsed(name, default, _boolean, "true or false")

    def separator(self, name: str) -> bytes:
        """The property's bytes, or a tab if it is empty or not set."""
        return (self.get(name) or "\t").encode("utf-8", "surrogateescape")

    def _parsed(self, name: str, default: _T, parse: Callable[[str], _T], expected: str) -> _T:
        if name not in self:
            return default
        try:
            return parse(self[name])
        except ValueError:
            raise JobError(
                f'property {name} must be {expected}, not "{clipped(self[name])}"'
            ) from None


def java_class_error(named: str, setting: str, hint: str | None = None) -> JobError:
    return JobError(f"fastmr cannot run the Java class {clipped(named, 200)} ({setting})", hint)


def _boolean(text: str) -> bool:
    return bool(("false", "true").index(text.strip().lower()))
