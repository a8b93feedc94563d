"""Runs random programs compiled and interpreted, and reports those on which the two differ.

python tests/compiler/fuzz_compiler.py [--first SEED] [--programs N] [--seconds N] [--scripts]
"""

import argparse
import platform
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from functools import lru_cache
from pathlib import Path

import odd_values
from comparing import both_ways, first_difference
from fuzz_scripts import try_scripts
from language import HELPERS
from random_programs import Writer

LINES = 80
BATCH = 50
EVERY_OPTIMISED = 4  # The other programs get the machine code that is quick to make.


@lru_cache(maxsize=1)
def lines_for(batch):
    """Each program of a batch takes some of these."""
    rng = random.Random(f"lines {batch}")
    return [odd_values.line(rng) for _ in range(6 * LINES)]


def try_programs(seeds, folder, seconds=float("inf")):
    """A tally of what ran, and a report for each program on which the two ways differ."""
    tally, faults, deadline = Counter(), [], time.monotonic() + seconds
    for seed in seeds:
        if time.monotonic() > deadline:
            break
        rng, path = random.Random(seed), Path(folder, "input.txt")
        source = Writer(rng).job()
        path.write_bytes(b"\n".join(rng.sample(lines_for(seed // BATCH), LINES)))
        tally["programs"] += 1
        is_linked = seed % 3 > 0 and platform.machine() == "x86_64"
        try:
            comparison = both_ways(source, path, seed % EVERY_OPTIMISED > 0, is_linked)
            difference = first_difference(comparison)
            tally["mostly native"] += comparison.native_records > comparison.other_records
            tally["native records"] += comparison.native_records
            tally["other records"] += comparison.other_records
            tally["ending in an error"] += not comparison.interpreted[1]
        except Exception:
            difference = traceback.format_exc(-4)
        if difference:
            faults.append(f"seed {seed}:\n{source.removeprefix(HELPERS)}\n{difference}\n")
    return tally, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000, help="the first program's seed")
    parser.add_argument("--programs", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after so long")
    parser.add_argument("--scripts", action="store_true", help="try streaming scripts instead")
    given = parser.parse_args()
    attempt = try_scripts if given.scripts else try_programs
    total, failed, deadline = Counter(), 0, time.monotonic() + given.seconds
    end = given.first + given.programs
    with tempfile.TemporaryDirectory() as folder:
        for start in range(given.first, end, BATCH):
            seeds = range(start, min(start + BATCH, end))
            tally, faults = attempt(seeds, folder, deadline - time.monotonic())
            if not tally:
                break
            total, failed = total + tally, failed + len(faults)
            print(*faults, f"{dict(total)}, {failed} differ", sep="\n", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
