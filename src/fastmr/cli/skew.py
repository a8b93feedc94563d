"""Show each reducer's exact load, for any reducer counts, from one pass; and advise on a count."""

from __future__ import annotations

import argparse

from fastmr.cli.lab_options import add_lab_flags, chosen_job, show
from fastmr.cli.options import add_cure_flags, chosen_cure, run_options
from fastmr.cli.streaming_flags import parse as parse
from fastmr.errors import clipped
from fastmr.lab.figures import checked_counts, counted, parse_counts
from fastmr.lab.profile.partitioning import partition_of
from fastmr.lab.profile.profile import Profile, profile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_lab_flags(parser, "1-64")
    add = parser.add_argument
    add("--locate", action="append", metavar="KEY", help="say where a key goes; needs no input")
    add("--after-combiner", action="store_true", help="loads after it, by a map for each count")
    add_cure_flags(parser)


def run(args: argparse.Namespace) -> int:
    counts = checked_counts(parse_counts(args.reducers or "1-64"))
    if args.locate and not (args.inputs or args.job or args.is_streaming):
        return _locate(args, counts, None)
    found = profile(*chosen_job(args), after_combiner=args.after_combiner, **run_options(args))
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
