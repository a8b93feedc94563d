"""Worker processes: order, failures, retries, and leaving nothing behind."""

import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest

from fastmr.errors import JobError
from fastmr.runtime.processes import ProcessPool


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    """Run code in a new process with no other thread, where the pool forks and so starts fast."""

    def run(code):
        prelude = "import os, signal, time\nfrom fastmr.runtime.processes import ProcessPool\n"
        folder = tmp_path_factory.mktemp("pool")
        command = [sys.executable, "-c", prelude + code]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)

    return run


def test_results_come_in_order_and_few_tasks_are_taken_ahead():
    taken = []

    def tasks():
        for n in range(20):
            taken.append(n)
            yield lambda n=n: time.sleep(0.02 * (n == 0)) or n * n

    with ProcessPool(2) as pool:
        for n, result in enumerate(pool.map(tasks())):
            assert result == n * n
            assert len(taken) <= n + 4
    assert len(taken) == 20


def test_a_failure_does_not_wait_for_earlier_tasks_and_keeps_its_traceback():
    def my_mapper():
        raise KeyError("chai")

    with pytest.raises(KeyError, match="chai") as failure, ProcessPool(2) as pool:
        list(pool.map([partial(time.sleep, 600), my_mapper]))
    assert "in my_mapper" in str(failure.value.__cause__)


def test_a_task_that_cannot_be_pickled_is_a_job_error():
    with pytest.raises(JobError, match="cannot be sent"), ProcessPool(2) as pool:
        list(pool.map([partial(id, threading.Lock())]))


@pytest.mark.parametrize("raised", ["SystemExit(0)", "Odd(1, 2)"])
def test_an_exit_or_an_exception_that_cannot_travel_is_a_job_error(script, raised):
    done = script(f"""
class Odd(Exception):
    def __init__(self, a, b):
        super().__init__(a + b)
def task():
    raise {raised}
with ProcessPool(1) as pool:
    list(pool.map([task]))
""")
    assert done.returncode == 1
    assert f"JobError: a task raised {raised.partition('(')[0]}" in done.stderr


def test_tasks_that_each_lose_a_worker_once_all_finish_once(script):
    done = script("""
def task(n):
    if not os.path.exists(str(n)):
        open(str(n), "w").close()
        os.kill(os.getpid(), signal.SIGKILL)
    return n
with ProcessPool(2) as pool:
    print(list(pool.map(lambda n=n: task(n) for n in range(6))))
""")
    assert (done.stdout, done.stderr) == ("[0, 1, 2, 3, 4, 5]\n", "")


def test_a_task_that_always_dies_is_given_up_after_four_attempts(script):
    done = script("""
with ProcessPool(2) as pool:
    list(pool.map([lambda: (print("try", flush=True), os._exit(7))]))
""")
    assert done.stdout == "try\n" * 4
    assert "died in each of 4 attempts (exit status 7)" in done.stderr


def test_a_worker_killed_while_sending_its_result_does_not_hang_the_job(script):
    done = script("""
def task():
    import socket
    if not os.path.exists("died"):
        open("died", "w").close()
        def send_half(self, data, flags):
            self.send(data[: max(8, len(data) // 2)])
            if len(data) > 8:
                os.kill(os.getpid(), signal.SIGKILL)
        socket.socket.sendall = send_half
    return bytes(1_000_000)
with ProcessPool(2) as pool:
    print(*map(len, pool.map([task])))
""")
    assert (done.stdout, done.stderr) == ("1000000\n", "")


@pytest.mark.parametrize("has_thread", [False, True])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_workers_and_their_commands_end_quietly_with_the_parent(number, has_thread):
    code = f"""
import subprocess, threading, time
from fastmr.runtime.processes import ProcessPool
if {has_thread}:
    threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
try:
    with ProcessPool(1) as pool:
        command = ["sh", "-c", "echo started; exec sleep 600"]
        list(pool.map([lambda big=bytes(1_000_000): subprocess.run(command)] * 4))
except KeyboardInterrupt:
    pass
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes) as job:
        assert job.stdout.readline() == b"started\n"
        assert len(psutil.Process(job.pid).children(recursive=True)) >= 2
        (os.killpg if number == signal.SIGINT else os.kill)(job.pid, number)
        # The pipes close only when every process that inherited them has ended.
        assert job.communicate(timeout=30) == (b"", b"")
