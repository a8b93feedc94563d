"""A command leaves LLVM to a process of its own, but does not depend on that process."""

import os
import platform
import subprocess
import sys

import pytest
from whole_jobs import written

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or len(os.sched_getaffinity(0)) < 2, reason="it is not used here"
)

JOB = """
import atexit, os, signal, sys
import fastmr as mr

def children():
    with open(f"/proc/self/task/{os.getpid()}/children") as listed:
        return list(map(int, listed.read().split()))

def mapper(_, line):
    yield line[:1] * 40, int(line[1:])

def reducer(key, values):
    yield key[:2], sum(value * 0.5 for value in values)

job = mr.Job(mapper, reducer)
started = children()
atexit.register(lambda: print(len(started), "llvmlite.binding" in sys.modules, *started))
"""


def run(tmp_path, ending, *flags):
    """The output, whether LLVM's process was started, and whether LLVM ran in the command's."""
    given = written(tmp_path, ["a" + "0" * 15 + "1", "b-4"] * 120_000)
    job = written(tmp_path, [JOB, ending], "job.py")
    command = [sys.executable, "-m", "fastmr", "run", job, given, *flags]
    *rows, last = subprocess.check_output(command, text=True, timeout=60).splitlines()
    count, is_here, *started = last.split()
    assert rows == ["aa\t60000.0", "bb\t-240000.0"]
    assert not any(os.path.exists(f"/proc/{pid}") for pid in started)
    return int(count), is_here == "True"


def test_the_command_itself_never_loads_llvm(tmp_path):
    assert run(tmp_path, "", "--compile") == (1, False)


def test_the_command_compiles_for_itself_if_that_process_dies(tmp_path):
    assert run(tmp_path, "os.kill(started[0], signal.SIGKILL)", "--compile") == (1, True)


def test_no_process_is_started_to_interpret_or_under_a_memory_limit(tmp_path):
    assert run(tmp_path, "", "--compile", "--memory=1GB") == (0, True)
    assert run(tmp_path, "", "--no-compile") == (0, False)


def test_keys_that_the_sample_did_not_foresee_are_reduced_after_that_process_has_ended(tmp_path):
    ending = """
def add(key, values):
    if (total := sum(values)) != 1:
        yield key, total

job = mr.Job(lambda _, line: [(line, 1)], add)
"""
    given = written(tmp_path, ["few"] * 5000 + [f"{n:030}" for n in range(100_000)])
    job = written(tmp_path, [JOB, ending], "job.py")
    command = [sys.executable, "-m", "fastmr", "run", job, given, "--compile"]
    rows, last = subprocess.check_output(command, text=True, timeout=60).splitlines()
    assert (rows, last.split()[:2]) == ("few\t5000", ["1", "True"])
