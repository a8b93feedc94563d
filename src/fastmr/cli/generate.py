"""Write a seeded CSV file of orders to experiment on."""

from __future__ import annotations

import argparse

from fastmr.lab import generate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True)
    canteen = kinds.add_parser("canteen", help="six equally popular items")
    zipf = kinds.add_parser("zipf", help="many items, of which a few are hot")
    for kind in (canteen, zipf):
        kind.add_argument("file", metavar="FILE", help="gets the columns order_id, item, amount")
        kind.add_argument(
            "--rows", type=int, default=generate.CANTEEN_ROWS, metavar="N", help="(%(default)s)"
        )
        kind.add_argument("--seed", type=int, default=7, metavar="N", help="(%(default)s)")
        kind.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
        kind.add_argument("-q", "--quiet", action="store_true", help=argparse.SUPPRESS)
    zipf.add_argument(
        "--keys", type=int, default=10_000, metavar="N", help="items to draw from (%(default)s)"
    )
    zipf.add_argument(
        "--skew",
        type=float,
        default=1.0,
        metavar="S",
        help="item k is drawn in proportion to 1/k^S, so 0 is even (%(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    shared = {"seed": args.seed, "overwrite": args.overwrite}
    if args.kind == "canteen":
        generate.canteen(args.file, args.rows, **shared)
    else:
        generate.zipf(args.file, args.rows, keys=args.keys, skew=args.skew, **shared)
    return 0
