"""Second attempts at tasks that are far behind."""

import time
from contextlib import contextmanager

import pytest
from distributed import get_worker

import fastmr as mr
from cluster.samples import SMALL_SPLITS, files_in, in_order, listing, order_ids, wait_until
from fastmr.conf import Conf
from fastmr.runtime import map_task
from fastmr.runtime.dask import cluster_worker
from fastmr.runtime.speculation import Race, may_speculate

BOTH = {"mapreduce.map.speculative": True, "mapreduce.reduce.speculative": True}


class Stalling:
    """The first attempt at task 1 never gets on. It ends only if it is stopped."""

    def __init__(self, step, witness):
        self.step, self.witness = step, witness

    def __call__(self, key, value):
        task = mr.current_task()
        if task.number == 1 and not self.witness.exists():
            self.witness.write_text(get_worker().address)
            task.increment("test", "stalls")
            wait_until(task.cancelled.is_set)
        return self.step(key, value)


def test_a_second_attempt_wins_and_the_first_is_stopped(client, source, tmp_path):
    steps = Stalling(order_ids, tmp_path / "map"), Stalling(in_order, tmp_path / "reduce")
    job = listing(*steps).replace(conf=SMALL_SPLITS | BOTH)
    there = job.run(source, tmp_path / "there", cluster=client)
    here = listing().run(source, tmp_path / "here", workers=1)
    assert files_in(tmp_path / "there") == files_in(tmp_path / "here")
    assert there.counters == here.counters
    assert not any(task.attempts for task in here.tasks)
    assert all(task.attempts[-1].outcome == "won" for task in there.tasks)
    for task in (task for task in there.tasks if task.number == 1):
        first, second = task.attempts
        assert (first.worker, first.outcome) == ((tmp_path / task.phase).read_text(), "stopped")
        assert second.worker != first.worker
    wait_until(lambda: not any(client.run(lambda: len(cluster_worker._running)).values()))
    assert not list(tmp_path.glob(".fastmr-*"))


@contextmanager
def one_worker_stalled(client):
    def stall():
        def stalled(phase, workspace, tasks):
            wait_until(workspace.cancelled.is_set)
            workspace.stop_if_cancelled()

        map_task.usual_run, map_task.MapPhase.run = map_task.MapPhase.run, stalled
        stalled.__name__ = "run"

    def restore():
        map_task.MapPhase.run = vars(map_task).pop("usual_run")

    client.run(stall, workers=[address := min(client.nthreads())])
    try:
        yield address
    finally:
        client.run(restore, workers=[address])


def test_built_in_steps_get_past_a_stalled_worker_and_its_queue(client, source):
    conf = {"mapreduce.input.fileinputformat.split.maxsize": 4000}
    job = mr.Job(mr.Columns("item", "amount"), conf=conf)
    with one_worker_stalled(client) as address:
        there = job.run(source, cluster=client)
    assert list(there) == list(job.run(source))
    attempts = [attempt for task in there.tasks if task.phase == "map" for attempt in task.attempts]
    assert {attempt.outcome for attempt in attempts if attempt.worker == address} == {"stopped"}


def test_a_step_that_may_have_side_effects_runs_once(client, source):
    def mapper(offset, line):
        time.sleep(1 if offset == 0 else 0)
        yield line, 1

    result = listing(mapper, reducers=0).run(source, cluster=client)
    assert [len(task.attempts) for task in result.tasks] == [1] * 4


@pytest.mark.parametrize(
    ("conf", "runs", "expected"),
    [
        ({}, ["native", "native"], True),
        ({}, ["native", "command"], False),
        ({"mapreduce.map.speculative": False}, ["native"], False),
        ({"mapred.map.tasks.speculative.execution": True}, ["python"], True),
        ({"mapreduce.reduce.speculative": True}, ["python"], False),
    ],
)
def test_the_properties_overrule_the_default(conf, runs, expected):
    assert may_speculate(Conf(conf), "map", runs) == expected


def test_only_a_task_that_is_behind_others_of_its_size_is_a_straggler():
    race = Race([100, 100, 0, 110, 190, 5000], speculates=True)
    assert not race.is_straggler(3, 1000)
    for task, seconds in (0, 10), (1, 10), (2, 0.01):
        race.finish(task, seconds)
    assert [race.is_straggler(3, seconds) for seconds in (15, 17)] == [False, True]
    assert [race.is_straggler(4, seconds) for seconds in (25, 30)] == [False, True]
    assert not race.is_straggler(5, 1000)
