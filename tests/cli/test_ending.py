"""A command ends quickly, but loses nothing that a job file has left for Python to finish."""

import subprocess
import sys

import pytest

JOB = """
import atexit, sys, threading, time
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
