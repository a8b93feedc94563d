"""Letting a command that studies a job take `streaming` or `mrjob`, and what follows, as one."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fastmr.cli.options import add_properties, configured
from fastmr.errors import JobError, clipped
from fastmr.job import Job

if TYPE_CHECKING:
    from fastmr.pipeline import Pipeline


def parse(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> argparse.Namespace:
    parser.set_defaults(is_streaming=False, mrjob=None)
    if "mrjob" in arguments[:1]:
        from fastmr.cli.mrjob_script import Studying

        return Studying(parser, arguments[1:]).found()
    is_streaming = "streaming" in arguments[:1]
    if is_streaming:
        from fastmr.compat.streaming import options

        parser.conflict_handler = "resolve"  # Hadoop's -D replaces the command's own.
        options.add_arguments(parser)
    return parser.parse_args(
        arguments[is_streaming:], argparse.Namespace(is_streaming=is_streaming, properties=[])
    )


def add_job_to_study(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("job", nargs="?", metavar="JOB.py", help="a file that defines `job`, as for `fastmr run`")
    add("inputs", nargs="*", metavar="INPUT", help="files, folders, patterns or URLs")
    add("-r", "--reducers", type=int, metavar="N", help="the job's reducer count")
    add_properties(parser)


def job_to_study(command: str, args: argparse.Namespace) -> tuple[Job | Pipeline, Any]:
    """The job that a file, Hadoop Streaming's flags or an mrjob script defines, and its input."""
    from fastmr.cli.job_file import load_job

    if args.is_streaming:
        job, given = streaming_job(args)
        return configured(job, args), given
    if not (args.mrjob or args.inputs):
        hint = f"as in: fastmr {command} job.py in.txt"
        raise JobError("a job and an input are both needed", hint)
    return load_job(args.job, args)


def streaming_job(args: argparse.Namespace) -> tuple[Job, Any]:
    """The job and its input. Its -output, if it has one, is left alone."""
    from fastmr.compat.streaming.jobs import prepared

    if stray := args.job or next(iter(args.inputs), None):
        raise JobError(f'"{clipped(stray)}" is not one of Hadoop Streaming\'s flags')
    job, given, _ = args.held.enter_context(prepared(args, args.temp_dir))
    warn_of_unheeded_options(job)
    return job, given


def warn_of_unheeded_options(job: Job) -> None:
    from fastmr.compat.streaming.options import unheeded_options

    for warning in unheeded_options(job.conf):
        print(f"fastmr: warning: {warning}", file=sys.stderr)
