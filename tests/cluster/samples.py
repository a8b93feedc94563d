"""Inputs and steps for the cluster's tests. Workers import this module."""

import os
import random
import signal
import time
from pathlib import Path

import fastmr as mr

SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"
SMALL_SPLITS = {SPLIT_SIZE: 16_000}


def orders(rows=4000, keys=40):
    dice = random.Random(rows)
    lines = (f"{n},item{dice.randrange(keys)},{dice.randrange(1000)}\n" for n in range(rows))
    return ("order_id,item,amount\n" + "".join(lines)).encode()


def files_in(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def order_ids(offset, line):
    order_id, item, _ = line.split(",")
    mr.current_task().increment("test", "lines")
    yield item, order_id


def in_order(item, ids):
    mr.current_task().increment("test", "items")
    yield item, " ".join(ids)


def listing(mapper=order_ids, reducer=in_order, reducers=3):
    """A job whose output shows the order of every value, and which has counters of its own."""
    return mr.Job(mapper, reducer, num_reducers=reducers, conf=SMALL_SPLITS)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Witnessed:
    """A step whose tasks each leave a file, `NUMBER.RANDOM`, for every attempt that they make."""

    def __init__(self, step, folder):
        self.step, self.folder = step, folder
        self.calls = 0
        folder.mkdir()

    def attempts(self, number):
        return len(list(self.folder.glob(f"{number}.*")))

    def __call__(self, key, value):
        self.calls += 1
        if self.calls == 3:  # With some records written and counted.
            number = mr.current_task().number
            (self.folder / f"{number}.{os.urandom(8).hex()}").touch()
            self.midway(number)
        return self.step(key, value)

    def midway(self, number):
        pass


class Killing(Witnessed):
    """The first attempt at task `victim` takes its worker down."""

    def __init__(self, step, folder, victim):
        super().__init__(step, folder)
        self.victim = victim

    def midway(self, number):
        if number == self.victim and self.attempts(number) == 1:
            os.kill(os.getpid(), signal.SIGKILL)


class Meeting(Witnessed):
    """No attempt goes on until a second one at the same task is under way."""

    def midway(self, number):
        wait_until(lambda: self.attempts(number) == 2)
