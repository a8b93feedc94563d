"""From an mrjob job to a pipeline, with a job for each one that Hadoop Streaming would run."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from typing import Any, NamedTuple

from fastmr.compat.mrjob.options import refuse_unhonoured
from fastmr.compat.mrjob.shipping import TaskFolder
from fastmr.compat.mrjob.step import MRStep
from fastmr.compat.mrjob.translation import Translation
from fastmr.compat.streaming import formats, shipping
from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.formats.source import Input
from fastmr.formats.splits import files_of
from fastmr.pipeline import Pipeline
from fastmr.storage import is_url
from fastmr.storage.scratch import Scratch, local_only
from fastmr.storage.writer import part_writer


class Prepared(NamedTuple):
    pipeline: Pipeline
    input: Input
    remarks: list[str]  # Why any of the script's own steps runs as a process.


def run_options(job: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments of `Job.run`, with what mrjob's own options say about them."""
    temp_dir = given.get("temp_dir") or job.options.local_tmp_dir
    workers = given.get("workers") or job.options.num_cores
    return {**given, "workers": workers, "temp_dir": temp_dir and anchored(temp_dir)}


def anchored(path: str) -> str:
    """The path as it must be named while a job runs, which may be in another folder."""
    path = shipping.local_path(path)
    return path if path == "-" or is_url(path) else os.path.join(os.getcwd(), path)


@contextmanager
def prepared(job: Any, settings: Mapping[str, Any]) -> Iterator[Prepared]:
    """If the job ships files, the block runs in the tasks' folder."""
    refuse_unhonoured(job.options)
    steps = job.steps()
    if not steps or not all(isinstance(step, MRStep) for step in steps):
        raise JobError(
            f"{type(job).__name__} has no steps to run",
            "define mapper() or reducer(), or a steps() that returns a list of MRStep",
        )
    if any(step["mapper_raw"] for step in steps[1:]):
        raise JobError("only the first step can have a mapper_raw")
    with ExitStack() as held:
        scratch = held.enter_context(Scratch(local_only(settings["temp_dir"])))
        folder = TaskFolder(job, scratch.path("tasks"))
        translation = Translation(job, steps, folder, settings.get("cluster") is not None)
        jobs = [translation.job(number) for number in range(len(steps))]
        paths, conf = job.options.args or ["-"], jobs[0].conf
        paths = list(map(anchored if folder.has_files else shipping.local_path, paths))
        if "-" in paths and job.stdin is not getattr(sys.stdin, "buffer", None):
            paths[paths.index("-")] = _saved(job.stdin, scratch)
        given = formats.input_for(paths, conf, True)
        if steps[0]["mapper_raw"]:
            given = _manifest(paths, conf, held.enter_context(Scratch(settings["temp_dir"])))
        if folder.has_files:
            held.enter_context(chdir(folder.path))
        yield Prepared(Pipeline(*jobs), given, translation.remarks)


def _saved(lines: Any, scratch: Scratch) -> str:
    """A sandbox's standard input may be any iterable of lines."""
    with open(path := scratch.path("stdin"), "wb") as file:
        file.writelines(line if line.endswith(b"\n") else line + b"\n" for line in lines)
    return path


def _manifest(paths: list[str], conf: Conf, scratch: Scratch) -> Input:
    """A line for each input file, and a map task for each line."""
    from fastmr.formats.text.nlines import NLines

    listed = b"".join(os.fsencode(file.path) + b"\n" for file in files_of(paths, conf, scratch))
    with part_writer(scratch.path("manifest"), sync=False) as manifest:
        manifest.write(listed)
    return NLines(manifest.path, 1)
