"""From Hadoop Streaming's flags to a job, its input and its output."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from fastmr.compat.streaming import formats, options, shipping
from fastmr.compat.streaming.grouping import CountingDistinctKeys
from fastmr.conf import Conf, java_class_error
from fastmr.errors import JobError
from fastmr.formats.source import Input
from fastmr.formats.text.lines import Lines
from fastmr.job import Job
from fastmr.result import Result
from fastmr.steps.base import IdentityReducer, ReduceStep
from fastmr.steps.command import launch
from fastmr.steps.command.step import Command, check_properties
from fastmr.steps.partition.key_fields import comparator_from
from fastmr.storage import as_uri
from fastmr.storage.scratch import Scratch, local_only

_JAVA_CLASS = re.compile(r"(?:[a-z]\w*\.){2,}[A-Z][\w$]+")
_PATH_IN_LIST = re.compile(r"(?:[^,{]|\{[^}]*\}?)+")


class StreamingJob(NamedTuple):
    job: Job
    input: Input
    output: str | None


def run(arguments: Sequence[str] | Namespace, **run_options: Any) -> Result:
    """Run what would follow `hadoop jar hadoop-streaming.jar`. The options are `Job.run`'s.

    >>> flags = ["-input", "data/canteen_orders.csv", "-mapper", "grep -c chai"]
    >>> list(run(flags))
    [('50170', '')]
    """
    with prepared(arguments, run_options.get("temp_dir")) as (job, given, output):
        result = job.run(given, output, **run_options)
    result.notes += options.unheeded_options(job.conf)
    return result


@contextmanager
def prepared(
    arguments: Sequence[str] | Namespace, temp_dir: str | os.PathLike[str] | None = None
) -> Iterator[StreamingJob]:
    """The job that the flags describe. Its shipped files last until the block ends."""
    flags = arguments if isinstance(arguments, Namespace) else options.parse(arguments)
    paths = [shipping.local_path(path) for word in flags.input for path in _listed(word)]
    if not paths:
        raise JobError("-input is missing", "name at least one file, folder or pattern")
    output = flags.output and shipping.local_path(flags.output)
    conf = options.properties(flags).updated(_places(paths, output))
    check_properties(conf)
    is_identity = flags.mapper in (None, f"{options.LIBRARY}.IdentityMapper")
    given, output_format = (
        formats.input_for(paths, conf, not is_identity),
        formats.output_format(conf),
    )
    if not isinstance(given, Lines):  # Of all the formats, only plain text hides its keys.
        conf = Conf({"stream.map.input.ignoreKey": False}).updated(conf)
    with Scratch(local_only(temp_dir)) as scratch:
        job = _job(flags, conf, _ship(flags, scratch), given)
        yield StreamingJob(job.replace(output_format=output_format), given, output)


def named_files(flags: Namespace) -> list[str]:
    """The inputs, and the files that are shipped."""
    words = flags.input + flags.file + flags.files
    return [shipping.local_path(path) for word in words for path in _listed(word)]


def _job(flags: Namespace, conf: Conf, files: dict[str, str], given: object) -> Job:
    def step(flag: str, identity: str) -> Command | None:
        command = getattr(flags, flag)
        if command in (None, f"{options.LIBRARY}.{identity}"):
            return None
        if _JAVA_CLASS.fullmatch(command) and command not in files and not os.path.isfile(command):
            hint = f"of Hadoop's own it has {identity}; write any other step as a command"
            raise java_class_error(command, f"-{flag}", hint)
        return Command(_as_shipped(command, flags.file), files=files, env=options.variables(flags))

    mapper = step("mapper", "IdentityMapper")
    if conf.integer("mapreduce.job.reduces", 1) == 0:
        return Job(mapper, conf=conf)
    if (flags.reducer or "").lower() == "aggregate":
        from fastmr.compat.streaming import aggregate

        return Job(mapper, aggregate.reducer, combiner=aggregate.combiner, conf=conf)
    combiner: ReduceStep | None = step("combiner", "IdentityReducer")
    reducer: ReduceStep | None = step("reducer", "IdentityReducer")
    if mapper is None and isinstance(given, Lines) and (combiner or reducer):
        raise JobError(
            "with no mapper the keys are byte offsets, which Hadoop cannot give to a command",
            "add -mapper cat",
        )
    if flags.combiner and combiner is None:
        combiner = IdentityReducer()
    if comparator_from(conf):
        reducer = CountingDistinctKeys(reducer or IdentityReducer())
    return Job(mapper, reducer, combiner=combiner, conf=conf)


def _ship(flags: Namespace, scratch: Scratch) -> dict[str, str]:
    files = [
        entry for word in flags.file + flags.files + flags.cacheFile for entry in _listed(word)
    ]
    archives = [entry for word in flags.archives + flags.cacheArchive for entry in _listed(word)]
    if not files and not archives:
        return {}
    folder = scratch.path("shipped")
    os.mkdir(folder)
    staged = shipping.stage(files, archives, folder)
    # Python looks for modules beside a script's real file, which is now the copy.
    launch.link(launch.neighbours(os.getcwd(), ""), folder)
    return staged


def _as_shipped(command: str, shipped: Sequence[str]) -> str:
    """A program that -file ships goes by its base name."""
    program, space, rest = command.strip().partition(" ")
    is_shipped = os.path.normpath(program) in map(os.path.normpath, shipped)
    return os.path.basename(program) + space + rest if is_shipped else command


def _listed(word: str) -> list[str]:
    """Cut at commas, except in a pattern's braces.

    >>> _listed("a.txt,logs/{jan,feb}")
    ['a.txt', 'logs/{jan,feb}']
    """
    return [path.strip() for path in _PATH_IN_LIST.findall(word)]


def _places(paths: Sequence[str], output: str | None) -> dict[str, str]:
    places = {"mapreduce.output.fileoutputformat.outputdir": as_uri(output or "")}
    inputs = ",".join(map(as_uri, paths))
    if len(inputs) < 20_000:  # A longer list could overfill a command's environment.
        places["mapreduce.input.fileinputformat.inputdir"] = inputs
    return places
