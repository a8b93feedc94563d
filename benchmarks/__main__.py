"""Runs rows of the matrix, and prints their tables."""

import argparse
import contextlib
import functools
import json
import os
import platform
import sys
import time
from fnmatch import fnmatch
from importlib import metadata
from pathlib import Path

import psutil

from benchmarks import report
from benchmarks.matrix import SECTIONS
from benchmarks.process import ROOT
from benchmarks.race import race

PACKAGES = {"chdb-core", "dask", "datafusion", "duckdb", "numba", "pandas", "polars", "pyarrow"}


def machine():
    import cpuinfo

    installed = {package.name: package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in sorted(PACKAGES & set(installed)))
    return (
        f"{os.cpu_count()} cores of {cpuinfo.get_cpu_info().get('brand_raw', 'unknown make')} "
        f"({platform.machine()}), {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()}. Python {platform.python_version()}, {versions}."
    )


def local_cluster(stack):
    from distributed import Client

    shape = {"n_workers": os.cpu_count(), "threads_per_worker": 1}
    return stack.enter_context(Client(host="127.0.0.1", dashboard_address=None, **shape))


def chosen_rows(patterns, heavy):
    for section, module in SECTIONS.items():
        for row in module.ROWS:
            name = f"{section}.{row.name}"
            named = any(fnmatch(name, p) or fnmatch(name, f"{p}.*") for p in patterns)
            if named and (heavy or not row.heavy or name in patterns):
                yield name, row


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], help="such as sales, yardstick.wide or '*.parquet'")
    add("--only", metavar="TOOLS", help="the contenders to run, such as fastmr,polars")
    add("--rounds", type=int, help="replaces each row's own number of rounds")
    add("--heavy", action="store_true", help="include the rows that take minutes each")
    add("--inputs", action="store_true", help="only generate the inputs")
    add("--json", type=Path, help="keep the figures in this file, for benchmarks.report")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    # Container images often set these. They make each start compile and each print a system call.
    for name in "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED":
        os.environ.pop(name, None)
    sys.path.append(str(ROOT / "tests" / "hadoop"))  # For the tests' launcher of real Hadoop.
    rows = dict(chosen_rows(arguments.rows, arguments.heavy))
    if not rows:
        sys.exit(f"no row is named {' or '.join(arguments.rows)}; they are in benchmarks/matrix/")
    for row in rows.values():
        row.source.path()
    if arguments.inputs:
        return
    only = arguments.only and arguments.only.lower().split(",")
    record = {"machine": machine() if arguments.json else "", "runs": {}}
    failed = False
    for name, row in rows.items():
        contenders = [each for each in row.contenders if not only or each.name.lower() in only]
        start = time.perf_counter()
        with contextlib.ExitStack() as stack:
            cluster = functools.cache(functools.partial(local_cluster, stack))
            runs = record["runs"][name] = race(
                row, contenders, arguments.rounds or row.rounds, cluster
            )
        failed |= len(runs) < len(contenders) or not all(r.get("agrees", 1) for r in runs.values())
        costs = "; ".join(f"{tool} {report.cost(run)}" for tool, run in runs.items())
        print(f"[{time.perf_counter() - start:4.1f} s] {name}: {costs}", file=sys.stderr)
        if arguments.json:  # After every row, so that a run that is cut short keeps its figures.
            arguments.json.write_text(json.dumps(record))
    if not only:
        print(report.page(record["runs"], record["machine"]))
    sys.exit(failed)


if __name__ == "__main__":
    main()
