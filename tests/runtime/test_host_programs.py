"""Jobs inside programs that have pools, threads and forks of their own, or that get killed."""

import subprocess
import sys

import pytest

PRELUDE = """
import os, fastmr as mr

def processes(_=None):
    def reducer(key, values):
        yield os.getpid(), 1
    pairs = [(n, n) for n in range(8)]
    return set(dict(mr.Job(None, reducer, num_reducers=4).run(pairs, workers=2))) == {os.getpid()}
"""
HOSTS = {
    "multiprocessing": "import multiprocessing as m; print(m.Pool(1).apply(processes))",
    "loky": "import loky; print(loky.get_reusable_executor(1).submit(processes).result())",
    "none": "print(not processes())",
}


def python(code, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *code], text=True, **pipes, **options)


@pytest.mark.parametrize("host", HOSTS)
def test_a_job_in_a_pools_worker_stays_in_that_process(host, tmp_path):
    (tmp_path / "host.py").write_text(f"{PRELUDE}\nif __name__ == '__main__':\n    {HOSTS[host]}")
    assert python([tmp_path / "host.py"]).communicate(timeout=60) == ("True\n", "")


def test_a_worker_stuck_in_a_regex_dies_with_its_parent():
    code = """
import re, fastmr as mr
def reducer(key, values):
    print("stuck", flush=True)
    re.match("(a+)+$", "a" * 34 + "b")
    yield key, 1
mr.Job(None, reducer, num_reducers=2).run([(0, 0), (1, 1)], workers=2)
"""
    with python(["-c", code]) as job:
        assert "stuck" in job.stdout.readline()
        job.kill()
        job.communicate(timeout=20)  # The pipes close only when the workers have ended too.


def test_a_fork_during_a_command_does_not_stall_it(tmp_path):
    code = """
import os, sys, threading, time, fastmr as mr
open("in.txt", "w").write("line\\n" * 1_000_000)
here = os.getcwd()
command = f"sh -c 'touch {here}/began; until [ -e {here}/forked ]; do sleep 0.01; done; wc -l'"
job = threading.Thread(target=lambda: print(list(mr.Job(mr.Command(command)).run("in.txt"))))
job.start()
while not os.path.exists("began"):
    time.sleep(0.01)
reading, writing = os.pipe()
if not os.fork():
    os.close(writing)
    os.read(reading, 1)  # Until the parent has ended.
    os._exit(0)
open("forked", "w").close()
job.join(20)
sys.stdout.flush()
os._exit(0)
"""
    assert python(["-c", code], cwd=tmp_path).communicate(timeout=60)[0] == "[('1000000', '')]\n"
