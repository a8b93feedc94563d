"""Python keys and values arrive as they were yielded, and a group stays together."""

import pickle
import subprocess
import sys
from collections import namedtuple
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import fastmr as mr


@pytest.mark.parametrize("map_types", [None, ((mr.Text, mr.IntWritable), mr.Text)])
def test_a_group_goes_to_one_reducer_by_default(map_types):
    def reducer(key, values):
        yield key[0], len(list(values))

    pairs = [((team, n), "game") for team in ("owls", "bats", "cats") for n in range(6)]
    job = mr.Job(None, reducer, group_fields=[0], num_reducers=3, map_types=map_types)
    assert sorted(job.run(pairs)) == [("bats", 6), ("cats", 6), ("owls", 6)]
    assert list(job.run(pairs)) == list(job.replace(partitioner=mr.ByFields(0)).run(pairs))


def test_grouping_by_the_whole_key_keeps_hadoops_hash():
    job, pairs = mr.Job(num_reducers=3), [(n, n) for n in range(20)]
    assert list(job.replace(group_fields=1).run(pairs)) == list(job.run(pairs))


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("shaped", [lambda time: time, lambda time: ("a", time)])
def test_a_yielded_key_reaches_the_reducer_in_its_zone(shaped, workers):
    def reducer(key, values):
        yield repr(key), sum(values)

    key = shaped(datetime(2024, 3, 1, 1, tzinfo=ZoneInfo("Asia/Kolkata")))
    result = mr.Job(None, reducer).run([(key, 1), (key, 2)], workers=workers)
    assert list(result) == [(repr(key), 3)]


def test_times_a_nanosecond_apart_stay_apart():
    times = pd.to_datetime([1, 2, 1000], unit="ns", utc=True).tz_convert("Asia/Kolkata")
    assert list(dict(mr.aggregate({"t": times}, by="t"))) == list(times)


def test_a_record_does_not_carry_its_class():
    Sale = namedtuple("Sale", "item amount")

    @dataclass
    class Order:
        sale: Sale

    for make in (lambda n: Sale("tea", n), lambda n: Order(Sale("tea", [n]))):
        result = mr.Job().run([(0, make(n)) for n in range(1000)])
        assert result.counters["MAP_OUTPUT_BYTES"] < 200 * 1000
        assert sorted(repr(value) for _, value in result) == sorted(
            repr(make(n)) for n in range(1000)
        )


SCRIPT = """
import pickle, sys, threading, time, fastmr as mr
from collections import namedtuple
from dataclasses import dataclass

Sale = namedtuple("Sale", "item amount")

@dataclass
class Order:
    sale: Sale
    def doubled(self):
        return 2 * self.sale.amount

def mapper(offset, line):
    yield int(line) % 2, Order(Sale("tea", int(line)))

def reducer(key, orders):  # It never names Order.
    yield key, Sale("all", sum(order.doubled() for order in orders))

if sys.argv[1] == "spawn":
    threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
result = mr.Job(mapper, reducer, num_reducers=2).run(["a.txt", "b.txt"], workers=2)
assert all(type(value) is Sale for _, value in result)
sys.stdout.buffer.write(pickle.dumps(result))
"""


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_scripts_classes_reach_every_process(start, tmp_path):
    (tmp_path / "a.txt").write_text("1\n2\n")
    (tmp_path / "b.txt").write_text("3\n4\n")
    command = [sys.executable, "-c", SCRIPT, start]
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True, timeout=60)
    assert {key: sale.amount for key, sale in pickle.loads(done.stdout)} == {0: 12, 1: 8}
