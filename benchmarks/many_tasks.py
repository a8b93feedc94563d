"""The client's memory while a cluster runs many small tasks.

Usage: python -m benchmarks.many_tasks ADDRESS MAPS REDUCERS
"""

import resource
import sys
import tempfile
from pathlib import Path

from distributed import Client

import fastmr as mr

LINES_PER_MAP = 500  # Enough that most maps have records for most of 200 reducers.
LINE = b"%08d\t%06d\n"


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(address, maps, reducers):
    rows = maps * LINES_PER_MAP
    conf = {"mapreduce.input.fileinputformat.split.maxsize": LINES_PER_MAP * len(LINE % (0, 0))}
    job = mr.Job(num_reducers=reducers, conf=conf)
    with tempfile.TemporaryDirectory() as name, Client(address) as client:
        folder = Path(name)
        with open(folder / "in", "wb") as file:
            file.writelines(LINE % (n * 7919 % 100_003, n % 10**6) for n in range(rows))
        job.replace(num_reducers=1).run([("warm", "up")], cluster=client)
        before = peak_megabytes()
        result = job.run(mr.KeyValueLines(folder / "in"), folder / "there", cluster=client)
        after = peak_megabytes()
    assert len(result) == rows
    phases = ", ".join(f"{phase} {seconds:.1f} s" for phase, seconds in result.seconds.items())
    print(f"{len(result.tasks):,} tasks: {phases}; client peak {before:.0f} -> {after:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
