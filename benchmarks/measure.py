"""Runs one contender on one row, and condenses its rows so that two tools can be compared."""

import contextlib
import functools
import subprocess
import sys
import threading
from pathlib import Path

import polars as pl
import psutil
import pyarrow.csv

ROOT = Path(__file__).parent.parent
SAMPLE_SECONDS = 0.25


class Process:
    """A command to be timed, which keeps the peak resident memory of all its runs."""

    def __init__(self, argv, folder):
        # The kernel would charge this large process's memory to a direct child. GNU time is tiny.
        self.argv = ["time", "--format=%M", f"--output={folder / 'peak'}", *argv]
        self.folder = folder
        self.peak_bytes = 0

    def __call__(self):
        done = threading.Event()
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with psutil.Popen(self.argv, cwd=ROOT, text=True, **pipes) as child:
            threading.Thread(target=self.sample, args=(child, done), daemon=True).start()
            _, errors = child.communicate()
        done.set()
        assert child.returncode == 0, errors[-2000:]
        self.peak_bytes = max(self.peak_bytes, 1024 * int((self.folder / "peak").read_text()))

    def sample(self, child, done):
        """GNU time sees only the largest single process, so workers are added up here."""
        while not done.wait(SAMPLE_SECONDS):
            with contextlib.suppress(psutil.NoSuchProcess):
                total = sum(process.memory_info().rss for process in child.children(recursive=True))
                self.peak_bytes = max(self.peak_bytes, total)


def python_command(function, *arguments, **options):
    call = f"{function.__name__}(*{arguments!r}, **{options!r})"
    return [sys.executable, "-c", f"from {function.__module__} import {function.__name__}; {call}"]


@functools.lru_cache(maxsize=2)
def arrow_table(path):
    return pyarrow.csv.read_csv(path)


def rows_in(output):
    """The rows of a file, or of all the visible files below a folder."""
    files = sorted(output.rglob("[!._]*")) if output.is_dir() else [output]
    files = [file for file in files if file.is_file() and file.stat().st_size]
    with open(files[0], "rb") as file:
        start = file.read(4096)
    if start.startswith(b"PAR1"):
        return pl.scan_parquet(files)
    if b"\t" not in start:  # A report for a spreadsheet.
        return pl.scan_csv(files, infer_schema=False)
    options = {"separator": "\t", "quote_char": None, "infer_schema": False, "glob": False}
    return pl.scan_csv(files, has_header=False, **options)


def rows_of(table):
    return pl.LazyFrame(table, orient="row" if isinstance(table, list) else None)


def fingerprint(rows, *, ordered, rounded):
    """The row count, a checksum of the rows and one of the keys' order. 12 and 12.0 are equal."""

    def cell(name):
        text = pl.col(name).cast(pl.String)
        number = text.cast(pl.Float64, strict=False)
        if rounded:
            number = number.cast(pl.Float32)
        return pl.when(number.is_null()).then(text.hash()).otherwise(number.hash()).alias(name)

    def checksum(*columns):
        return (pl.struct(columns).hash() % 2**32).sum()

    names = rows.collect_schema().names()
    hashes = rows.select(map(cell, names)).with_row_index("position")
    order = checksum("position", names[0]) if ordered else pl.lit(0)
    summary = hashes.select(count=pl.len(), rows=checksum(*names), order=order)
    return summary.collect(engine="streaming").row(0, named=True)
