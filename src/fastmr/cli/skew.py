"""Show each reducer's exact load, for any reducer counts, from one pass; and advise on a count."""

from __future__ import annotations

import argparse
from typing import Any

from fastmr.cli.lab_options import add_lab_flags, chosen_pipeline, show
from fastmr.cli.options import add_cure_flags, chosen_cure, run_options
from fastmr.cli.streaming_flags import parse as parse
from fastmr.errors import clipped, counted
from fastmr.job import Job
from fastmr.lab.profile.partitioning import partition_of
from fastmr.lab.profile.profile import Profile, profile
from fastmr.lab.reducer_counts import checked_counts, parse_counts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_lab_flags(parser, "1-64")
    add = parser.add_argument
    add("--locate", action="append", metavar="KEY", help="say where a key goes; needs no input")
    add("--after-combiner", action="store_true", help="show the loads after the combiner")
    add_cure_flags(parser)


def run(args: argparse.Namespace) -> int:
    counts = checked_counts(parse_counts(args.reducers or "1-64"))
    if args.locate and not (args.inputs or args.job or args.is_streaming or args.mrjob):
        return _locate(args, counts, None)
    pipeline, given = chosen_pipeline(args)
    if args.step is not None or args.json or args.html or len(pipeline.jobs) == 1:
        return _study(
            *pipeline.step_with_input(args.step, given, **run_options(args)), args, counts
        )
    for number, (job, read) in enumerate(pipeline.with_inputs(given, **run_options(args)), 1):
        gap = "\n" * (number > 1)
        print(f"{gap}Step {number} of {len(pipeline.jobs)}", flush=True)
        _study(job, read, args, counts)
    return 0


def _study(job: Job, given: Any, args: argparse.Namespace, counts: list[int]) -> int:
    found = profile(job, given, after_combiner=args.after_combiner, **run_options(args))
    if cure := chosen_cure(args):
        from fastmr.lab.cures.salting import cured

        found = found.with_job(cured(found, cure, args.salts))
    if args.locate:
        return _locate(args, counts, found)
    show(found.sweep(counts, slots=args.slots), args)
    return 0


def _locate(args: argparse.Namespace, counts: list[int], found: Profile | None) -> int:
    locate = found.locate if found else partition_of
    places = [(key, count, locate(key, count)) for key in args.locate for count in counts]
    if args.json:
        import json

        named = [dict(zip(("key", "reducers", "part"), place, strict=True)) for place in places]
        print(json.dumps({"locate": named}))
        return 0
    for key, count, part in places:
        print(f'With {counted(count, "reducer")}, "{clipped(key)}" goes to part {part}')
    return 0
