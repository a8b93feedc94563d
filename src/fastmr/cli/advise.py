"""Advise on a reducer count from figures alone, with no data."""

from __future__ import annotations

import argparse

from fastmr.lab.advice.rules import advise
from fastmr.lab.figures import parse_loads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--slots", type=int, metavar="N", help="how many reducers the cluster runs at once")
    add("--size", metavar="SIZE", help="the map output, such as 8GB")
    add("--keys", type=int, metavar="N", help="how many distinct keys there are")
    add("-r", "--reducers", type=int, metavar="N", help="a count to judge")
    add(
        "--loads",
        nargs="+",
        metavar="RECORDS",
        help="each reducer's input records in a past run, such as: 49x2lakh 9crore",
    )
    add("--minutes", type=float, metavar="M", help="how long the slowest of those reducers took")
    add("--json", action="store_true", help="print JSON instead of sentences")


def run(args: argparse.Namespace) -> int:
    advice = advise(
        slots=args.slots,
        size=args.size,
        keys=args.keys,
        reducers=args.reducers,
        loads=args.loads and parse_loads(args.loads),
        minutes=args.minutes,
    )
    if args.json:
        import json

        print(json.dumps(advice._asdict()))
    else:
        print(advice)
    return 0
