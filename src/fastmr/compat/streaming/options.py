"""Hadoop Streaming's flags, and the job properties that they stand for."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any, NoReturn

from fastmr.compat.streaming.conf_files import expanded, read_files
from fastmr.conf import Conf, java_class_error
from fastmr.errors import JobError, clipped
from fastmr.runtime.execute import LAZY_OUTPUT
from fastmr.steps.partition.key_fields import (
    COMPARATOR_CLASS,
    COMPARATOR_OPTIONS,
    PARTITION_FIELDS,
    PARTITIONER_CLASS,
    PARTITIONER_OPTIONS,
    partitioner_from,
)
from fastmr.storage import name_of

LIBRARY = "org.apache.hadoop.mapred.lib"
_NO_JAVA = "fastmr runs no Java; leave it out if the job's steps are all commands"
_NO_DEBUG_SCRIPT = "a failing command's standard error is shown at once; leave it out"
_REFUSED_FLAGS = {
    "libjars": _NO_JAVA,
    "inputreader": "fastmr gives commands lines; let the mapper join them into records",
    "mapdebug": _NO_DEBUG_SCRIPT,
    "reducedebug": _NO_DEBUG_SCRIPT,
    "background": "let the shell do it, with &",
    "tokenCacheFile": "fastmr does not use Hadoop's credentials; leave it out",
    "dfs": "write paths as full URLs",
    "additionalconfspec": "use -conf",
}
# These would change the bytes, so passing them on unread would give a wrong answer.
_REFUSED_PROPERTIES = (
    "mapreduce.job.output.group.comparator.class",
    "mapreduce.job.combiner.group.comparator.class",
    "mapreduce.input.pathFilter.class",
    "mapred.mapper.class",
    "mapred.reducer.class",
    "mapred.combiner.class",
    "mapred.output.committer.class",
    "stream.io.identifier.resolver.class",
    "stream.recordreader.class",
)


def add_arguments(parser: ArgumentParser) -> None:
    """Add Hadoop's flags, which it takes with one dash or two."""
    group = parser.add_argument_group("Hadoop Streaming's flags")

    def flag(name: str, metavar: str | None, help: str, **how: Any) -> None:
        how |= {"metavar": metavar} if metavar else {"action": "store_true"}
        group.add_argument(f"-{name}", help=help, dest=name, **how)
        group.add_argument(f"--{name}", help=SUPPRESS, dest=name, **how)

    several: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
    repeated: dict[str, Any] = {"action": "append", "default": []}
    flag("input", "PATH", "files, folders or patterns; also separated by commas", **several)
    flag("output", "FOLDER", "which must not exist yet; - prints the rows")
    flag("mapper", "COMMAND", "run with no shell")
    flag("reducer", "COMMAND", "or NONE, or aggregate; without one, the map's output is sorted")
    flag("combiner", "COMMAND", "run on each partition of each spill")
    flag("numReduceTasks", "N", "the number of reducers (default: 1)", type=int)
    flag("partitioner", "CLASS", "Hadoop's KeyFieldBasedPartitioner or HashPartitioner")
    flag("file", "PATH", "ship files to each task's folder", **several)
    flag("files", "PATH[#NAME],...", "the same, with a choice of name", **repeated)
    flag("archives", "PATH[#NAME],...", "ship zip or tar archives, unpacked", **repeated)
    flag("cacheFile", "PATH#NAME", "the old form of -files", **repeated)
    flag("cacheArchive", "PATH#NAME", "the old form of -archives", **repeated)
    flag("cmdenv", "NAME=VALUE", "set an environment variable for the commands", **repeated)
    flag("D", "NAME=VALUE", "set a property, by its current or its old name", **repeated)
    flag("jobconf", "NAME=VALUE", "the old form of -D, which it overrides", **repeated)
    flag("conf", "FILE", "read properties from Hadoop's XML", **repeated)
    flag("inputformat", "CLASS", "one of Hadoop's own, such as SequenceFileInputFormat")
    flag("outputformat", "CLASS", "TextOutputFormat or SequenceFileOutputFormat")
    flag("io", "KIND", "text or keyonlytext")
    flag("lazyOutput", None, "write no empty part files")
    flag("verbose", None, "show the commands' standard error and status as they run")
    flag("fs", "URL", SUPPRESS)
    flag("jt", "HOST", SUPPRESS)
    for name in _REFUSED_FLAGS:
        flag(name, "VALUE", SUPPRESS, nargs="?", const="")
    group.add_argument("-help", "-info", action="help", help=SUPPRESS)


def parse(arguments: Sequence[str]) -> Namespace:
    parser = _Parser(add_help=False)
    add_arguments(parser)
    return parser.parse_args(arguments)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise JobError(clipped(message, 300))


def properties(flags: Namespace) -> Conf:
    """The job's properties. Later sources win: -conf, -D, -jobconf, then flags of their own."""
    _refuse_flags(flags)
    conf = Conf({"mapreduce.job.reduces": 1}).updated(read_files(flags.conf))
    for setting in flags.D + flags.jobconf:
        name, value = assignment(setting)
        if value:  # Hadoop's tasks never see a property that is empty.
            conf = conf.updated({name.strip(): value})
    for name in _REFUSED_PROPERTIES:
        if name in conf:
            raise java_class_error(conf[name], name)
    streams = ("map.input", "map.output", "reduce.input", "reduce.output")
    from_flags = {
        "mapreduce.job.reduces": 0 if flags.reducer == "NONE" else flags.numReduceTasks,
        PARTITIONER_CLASS: flags.partitioner,
        "mapred.input.format.class": flags.inputformat,
        "mapred.output.format.class": flags.outputformat,
        LAZY_OUTPUT: "org.apache.hadoop.mapred.TextOutputFormat" if flags.lazyOutput else None,
        "stream.verbose": flags.verbose or None,
        **{f"stream.{stream}": flags.io for stream in streams},
    }
    # With these named, key-field options do nothing unless the job names their classes.
    defaults = {
        PARTITIONER_CLASS: f"{LIBRARY}.HashPartitioner",
        COMPARATOR_CLASS: "org.apache.hadoop.io.Text$Comparator",
    }
    given = {name: value for name, value in from_flags.items() if value is not None}
    conf = Conf(defaults).updated(conf).updated(given).updated({"mapred.mapper.new-api": False})
    return expanded(conf)


def unheeded_options(conf: Conf) -> list[str]:
    """A warning for each key-field option that does nothing, because its class is not named."""
    if not conf.integer("mapreduce.job.reduces", 1):
        return []
    warnings = [
        f"{name} does nothing without -partitioner {LIBRARY}.KeyFieldBasedPartitioner, so keys "
        "that share those fields may go to different reducers, as on Hadoop"
        for name in (PARTITIONER_OPTIONS, PARTITION_FIELDS)
        if name in conf and partitioner_from(conf) is None
    ]
    if COMPARATOR_OPTIONS in conf and "KeyFieldBased" not in conf[COMPARATOR_CLASS]:
        warnings.append(
            f"{COMPARATOR_OPTIONS} does nothing without -D {COMPARATOR_CLASS}="
            f"{LIBRARY}.KeyFieldBasedComparator, so keys are sorted as plain text, as on Hadoop"
        )
    return warnings


def variables(flags: Namespace) -> dict[str, str]:
    """What -cmdenv sets. Hadoop cuts these at spaces, and drops a piece that has no `=`."""
    pieces = [piece for setting in flags.cmdenv for piece in setting.split(" ")]
    for setting in flags.cmdenv:
        assignment(setting)
    return dict(assignment(piece) for piece in pieces if "=" in piece[1:])


def assignment(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not (name and equals):
        raise JobError(f'"{clipped(setting)}" is not of the form NAME=VALUE')
    return name, value


def _refuse_flags(flags: Namespace) -> None:
    for name, hint in _REFUSED_FLAGS.items():
        if getattr(flags, name) is not None:
            raise JobError(f"fastmr cannot honour -{name}", hint)
    if flags.fs not in (None, "local", "file:///"):
        raise JobError(f"fastmr cannot honour -fs {name_of(flags.fs)}", "write paths as full URLs")
    if flags.jt not in (None, "local"):
        raise JobError(f"fastmr cannot honour -jt {clipped(flags.jt)}", "see --cluster")
