"""Times the contenders of one row in turns, and checks that they all gave the same rows."""

import functools
import shutil
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

import polars as pl
import pyarrow.csv

from benchmarks.agreement import check_same_rows
from benchmarks.model import LIBRARY
from benchmarks.process import Process, python_command

RAM_DISK = "/dev/shm"
HOPELESS = 1.4  # A peer that takes so many times as long as another gets no further rounds.
MOST_EXTRA_ROUNDS = 6
LONG_SECONDS = 10  # A run this long is not repeated: a cold start is a small part of it.


class Entrant:
    """One contender on one row. `figures` is what the report needs, and `rows` is its answer."""

    def __init__(self, row, contender):
        self.row, self.contender = row, contender
        self.work, self.source = contender.work or row.work, contender.source or row.source
        self.module = import_module(f"benchmarks.contenders.{contender.module}")
        self.function = getattr(self.module, self.work)
        self.options = {k: v for k, v in (row.options | contender.options).items() if v is not None}
        self.figures = {"contender": contender.name, **self.source.describe()}
        self.rows = None

    def time(self, call):
        start = time.perf_counter()
        answer = call()
        seconds = time.perf_counter() - start
        self.figures["seconds"] = min(seconds, self.figures.get("seconds", seconds))
        return answer


class Call(Entrant):
    def __init__(self, row, contender, cluster):
        super().__init__(row, contender)
        if self.options.get("cluster"):
            self.options["cluster"] = cluster()
        sample = self.load(self.source.small())
        start = time.perf_counter()
        self.function(sample, None, **self.options)  # Imports and compiles.
        self.figures["first_call_seconds"] = time.perf_counter() - start
        self.input = self.load(self.source)

    def load(self, source):
        if not self.row.in_memory:
            return str(source.path())
        ours_is_polars = self.contender is self.row.ours and self.row.in_memory == "polars"
        convert = pl.from_arrow if ours_is_polars else getattr(self.module, "from_arrow", None)
        return table_of(source.path(), convert)

    def run(self):
        self.rows = None
        self.rows = self.time(lambda: self.function(self.input, None, **self.options))


class Command(Entrant):
    def __init__(self, row, contender, folder):
        super().__init__(row, contender)
        folder = Path(tempfile.mkdtemp(dir=folder))
        self.output = folder / "work" / "output"
        arguments = str(self.source.path()), str(self.output)
        if contender.program:
            argv = self.function(*arguments, **self.options)
        else:
            argv = python_command(self.function, *arguments, **self.options)
        self.process = Process(argv, folder)

    def run(self):
        self.output.parent.mkdir(exist_ok=True)
        self.time(self.process)
        self.figures["peak_bytes"] = self.process.peak_bytes
        if self.rows is None and self.output.exists():
            self.rows = self.output.rename(self.output.parent.with_name("first"))
        shutil.rmtree(self.output.parent)


@functools.lru_cache(maxsize=8)
def table_of(path, convert):
    return convert(table_of(path, None)) if convert else pyarrow.csv.read_csv(path)


def race(row, contenders, rounds, cluster):
    """The figures of each contender that ran, by name. Failures are printed and left out."""
    with tempfile.TemporaryDirectory(dir=RAM_DISK if row.ram_disk else None) as folder:
        kind, setting = (Call, cluster) if row.ours is LIBRARY else (Command, folder)
        entrants = {}
        for source in {contender.source or row.source for contender in contenders}:
            source.cache()
        for contender in contenders:
            try:
                entrant = kind(row, contender, setting)
                entrant.run()
            except Exception:
                print(f"{contender.name} failed: {traceback.format_exc(-1)}", file=sys.stderr)
            else:
                entrants[contender.name] = entrant
                compare(next(iter(entrants.values())), entrant)
        run_rounds(row, entrants, rounds - 1)
        if is_close(row, entrants):
            run_rounds(row, entrants, min(2 * rounds, MOST_EXTRA_ROUNDS))
    return {name: entrant.figures for name, entrant in entrants.items()}


def run_rounds(row, entrants, count):
    for _ in range(count):
        for entrant in still_in_the_race(row, entrants):
            if entrant.figures["seconds"] < LONG_SECONDS:
                entrant.run()


def is_close(row, entrants):
    """Whether noise could decide between fastmr and its fastest peer, whichever is ahead."""
    times = {name: entrant.figures["seconds"] for name, entrant in entrants.items()}
    ours = times.pop(row.ours.name, None)
    return bool(ours and times) and 1 / HOPELESS < min(times.values()) / ours < HOPELESS


def compare(first, entrant):
    if entrant is first or entrant.rows is None:
        return
    if (entrant.work, entrant.source) == (first.work, first.source):
        try:
            row = first.row
            check_same_rows(first.rows, entrant.rows, ordered=row.ordered, rounded=row.rounded)
        except AssertionError as difference:
            print(f"{entrant.contender.name} gave other rows: {difference}", file=sys.stderr)
            entrant.figures["agrees"] = False
    if isinstance(entrant.rows, Path):  # Left alone, it would be written back in another's time.
        shutil.rmtree(entrant.rows) if entrant.rows.is_dir() else entrant.rows.unlink()


def still_in_the_race(row, entrants):
    if row.ours.name in entrants:
        yield entrants[row.ours.name]
    for speed in row.speeds:
        peers = [entrants[peer.name] for peer in speed.peers if peer.name in entrants]
        best = min((peer.figures["seconds"] for peer in peers), default=0)
        yield from (peer for peer in peers if peer.figures["seconds"] < HOPELESS * best)
