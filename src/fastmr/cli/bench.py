"""Really run a job over reducer counts and cures for skew, and report its time and memory."""

from __future__ import annotations

import argparse
import sys
from typing import Any

from fastmr.cli.lab_options import add_lab_flags, chosen_job, show
from fastmr.cli.options import run_options
from fastmr.cli.streaming_flags import parse as parse
from fastmr.lab.bench import bench
from fastmr.lab.reducer_counts import checked_counts, parse_counts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_lab_flags(parser, "1,2,4,8")
    add = parser.add_argument
    add("--balanced", action="store_true", help="also time it with the Balanced partitioner")
    add("--salted", action="store_true", help="also time it with its hot keys salted")
    add("--salts", type=int, metavar="N", help="as --salted, with N reducers for each hot key")
    add("--repeats", type=int, default=3, metavar="N", help="runs of each setting (%(default)s)")
    add(
        "--plan",
        choices=["sort", "fold", "auto"],
        default="sort",
        help="a fold sends reducers only totals, which hides skew (%(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    counts = checked_counts(parse_counts(args.reducers or "1,2,4,8"))
    wanted = {"none": True, "balanced": args.balanced, "salted": args.salted or args.salts}
    cures: list[Any] = [cure for cure, is_wanted in wanted.items() if is_wanted]

    def status(text: str) -> None:
        if sys.stderr.isatty() and not args.quiet:
            print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        timings = bench(
            *chosen_job(args),
            counts,
            cures=cures,
            salts=args.salts,
            repeats=args.repeats,
            slots=args.slots,
            plan=args.plan,
            on_run=lambda done, total: status(f"run {done + 1} of {total}"),
            **run_options(args),
        )
    finally:
        status("")
    show(timings, args)
    return 0
