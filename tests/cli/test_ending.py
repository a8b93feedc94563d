"""A command ends quickly, but loses nothing that a job file has left for Python to finish."""

import gzip
import subprocess
import sys

import pytest

JOB = """
import atexit, gc, sys, threading, time
import fastmr as mr

def leave_open():
    sys.kept = open("log", "w")
    sys.kept.write("bye")

def suspended():
    try:
        yield
    finally:
        print("bye")

job = mr.Job(lambda _, line: [(line, 1)])
"""


def printed(folder, ending):
    (folder / "job.py").write_text(JOB + ending)
    (folder / "input").write_text("a\n")
    command = [sys.executable, "-E", "-m", "fastmr", "run", "job.py", "input", "--compile"]
    return subprocess.check_output(command, cwd=folder, text=True).removeprefix("a\t1\n")


@pytest.mark.parametrize(
    "ending",
    [
        "kept = open('log', 'w'); kept.write('bye')",
        "leave_open()",
        "leave_open(); gc.freeze()",
        "leave_open(); cycle = [vars(sys).pop('kept')]; cycle.append(cycle)",
        "atexit.register(leave_open)",
        "threading.Thread(target=lambda: (threading.main_thread().join(), leave_open())).start()",
    ],
)
def test_a_file_that_is_left_open_is_written(tmp_path, ending):
    printed(tmp_path, ending)
    assert (tmp_path / "log").read_text() == "bye"


@pytest.mark.parametrize(
    "ending",
    [
        "atexit.register(print, 'bye')",
        "kept = suspended(); next(kept)",
        "import ctypes; ctypes.CDLL(None).puts(b'bye')",
    ],
)
def test_what_is_printed_last_arrives(tmp_path, ending):
    assert printed(tmp_path, ending) == "bye\n"


def test_what_was_printed_before_standard_output_was_replaced_arrives(tmp_path):
    ending = "atexit.register(lambda: (print('bye'), setattr(sys, 'stdout', sys.stderr)))"
    assert printed(tmp_path, ending) == "bye\n"


def test_a_database_is_closed(tmp_path):
    statements = "pragma journal_mode=wal; create table t(a)"
    printed(tmp_path, f"import sqlite3; c = sqlite3.connect('db'); c.executescript('{statements}')")
    assert [path.name for path in tmp_path.glob("db*")] == ["db"]


@pytest.mark.parametrize("words", [["run", "job.py", "input"], ["wordcount", "input"]])
def test_a_script_that_runs_the_command_goes_on_afterwards(tmp_path, words):
    (tmp_path / "job.py").write_text(JOB)
    (tmp_path / "input").write_text("a\n")
    script = """
import runpy
try:
    runpy.run_module("fastmr", run_name="__main__")
finally:
    raise SystemExit(3)
"""
    assert subprocess.run([sys.executable, "-c", script, *words], cwd=tmp_path).returncode == 3


def test_a_file_that_an_mrjob_script_leaves_open_is_written(tmp_path):
    (tmp_path / "input").write_text("a\n")
    (tmp_path / "script.py").write_text("""
import gzip
from mrjob.job import MRJob

log = gzip.open("log.gz", "wt")
log.write("bye")

class Lines(MRJob):
    def mapper(self, _, line):
        yield line, 1

if __name__ == "__main__":
    Lines.run()
""")
    command = [sys.executable, "-m", "fastmr", "mrjob", "script.py", "input", "--compile"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert gzip.decompress((tmp_path / "log.gz").read_bytes()) == b"bye"
