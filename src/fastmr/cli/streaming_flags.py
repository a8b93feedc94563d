"""Letting a command that studies a job take `streaming` or `mrjob`, and what follows, as one."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from fastmr.errors import JobError, clipped
from fastmr.job import Job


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
