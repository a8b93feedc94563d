"""Lost workers, doubled attempts, failing steps, and clusters that are unfit for a job."""

import os
import socket
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import dask
import pytest

import fastmr as mr
from cluster.samples import (
    Killing,
    Meeting,
    Witnessed,
    files_in,
    in_order,
    listing,
    order_ids,
    wait_until,
)
from fastmr.runtime.dask import cluster_worker


@pytest.fixture
def assert_as_on_one_machine(source, tmp_path):
    def check(result):
        here = listing().run(source, tmp_path / "here", workers=1)
        assert files_in(tmp_path / "out") == files_in(tmp_path / "here")
        assert result.counters == here.counters
        assert len(result.tasks) == len(here.tasks)

    return check


@pytest.mark.parametrize("phase", ["map", "reduce"])
def test_a_killed_worker_costs_only_its_running_task(
    phase, client, source, tmp_path, assert_as_on_one_machine
):
    mapper = Killing(order_ids, tmp_path / "maps", 3 if phase == "map" else None)
    reducer = Killing(in_order, tmp_path / "reduces", 2 if phase == "reduce" else None)
    workers = len(client.nthreads())
    result = listing(mapper, reducer).run(source, tmp_path / "out", cluster=client, workers=1)
    assert len(client.nthreads()) == workers - 1
    assert [mapper.attempts(n) for n in range(4)] == [1, 1, 1, 1 + (phase == "map")]
    assert [reducer.attempts(n) for n in range(3)] == [1, 1, 1 + (phase == "reduce")]
    assert_as_on_one_machine(result)
    victim = [task for task in result.tasks if task.phase == phase][-1]
    assert [attempt.outcome for attempt in victim.attempts] == ["lost", "won"]


@pytest.mark.parametrize("has_started", [False, True])
def test_a_lost_worker_is_blamed_only_on_a_task_that_it_ran(
    has_started, client, source, tmp_path, monkeypatch, assert_as_on_one_machine
):
    submit = client.map

    def as_dask_blames(attempt):
        from distributed import KilledWorker

        for _ in range(4 * has_started):
            attempt.run()
        raise KilledWorker("task", SimpleNamespace(address="tcp://gone"), 3)

    def blaming_at_first(function, attempts, key):
        monkeypatch.undo()
        first = submit(as_dask_blames, attempts[:1], key=key[:1])
        return first + submit(function, attempts[1:], key=key[1:])

    monkeypatch.setattr(client, "map", blaming_at_first)
    if has_started:
        with pytest.raises(mr.JobError, match="map task 0 lost its worker in each of 4 attempts"):
            listing().run(source, tmp_path / "out", cluster=client)
    else:
        assert_as_on_one_machine(listing().run(source, tmp_path / "out", cluster=client))


def test_of_two_attempts_at_once_only_one_counts(
    client, source, tmp_path, monkeypatch, assert_as_on_one_machine
):
    submit, twins, (one, other, *_) = client.map, [], client.nthreads()

    def twice(function, attempts, key):
        twins.extend(submit(function, attempts, key=[f"twin-{k}" for k in key], workers=[other]))
        return submit(function, attempts, key=key, workers=[one])

    monkeypatch.setattr(client, "map", twice)
    job = listing(Meeting(order_ids, tmp_path / "maps"), Meeting(in_order, tmp_path / "reduces"))
    shares = []
    options = {"cluster": client, "workers": 1, "progress": lambda _, done: shares.append(done)}
    result = job.run(source, tmp_path / "out", **options)
    client.gather(twins)
    assert len(twins) == len(result.tasks)
    assert shares.count(1) == 2
    assert_as_on_one_machine(result)


def test_a_failing_step_is_reported_as_locally_and_stops_the_others(client, source, tmp_path):
    def mapper(offset, line):
        if mr.current_task().number:
            (tmp_path / "started").touch()
            while True:
                yield line, 1
        wait_until((tmp_path / "started").exists)
        raise ValueError("no such item")

    job = listing(mapper, reducers=0)
    with pytest.raises(mr.JobError, match=r"orders.csv:1: the mapper raised ValueError") as error:
        job.run(source, tmp_path / "out", cluster=client)
    assert "in mapper" in error.value.traceback
    assert sorted(os.listdir(tmp_path)) == ["orders.csv", "started"]
    assert not any(client.run(lambda: len(cluster_worker._running)).values())


def test_an_interrupt_ends_the_commands_that_workers_run(client, source, tmp_path):
    def interrupt(phase, done):
        if done:
            wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
            raise KeyboardInterrupt

    script = f"cat; [ $mapreduce_task_partition != 1 ] || {{ echo $$ >{tmp_path}/pid; sleep 99; }}"
    job = listing(mr.Command(f"sh -c '{script}'"), None)
    with pytest.raises(KeyboardInterrupt):
        job.run(source, tmp_path / "out", cluster=client, progress=interrupt)
    assert not os.path.exists(f"/proc/{int((tmp_path / 'pid').read_text())}")
    assert sorted(os.listdir(tmp_path)) == ["orders.csv", "pid"]


def test_a_long_task_reports_progress_before_it_ends(client, tmp_path):
    def mapper(offset, line):
        if offset == 0:
            time.sleep(0.6)
        elif line == "last":
            wait_until((tmp_path / "seen").exists)

    def listener(phase, done):
        if 0 < done < 1:
            (tmp_path / "seen").touch()

    (tmp_path / "in").write_text(("x" * 9999 + "\n") * 800 + "last\n")
    result = mr.Job(mapper, num_reducers=0).run(tmp_path / "in", cluster=client, progress=listener)
    assert len(result.tasks) == 1


@contextmanager
def one_worker_with_version(client, version):
    address = max(client.nthreads())

    def set_version(version):
        sys.modules["fastmr"].__version__ = version

    client.run(cluster_worker.version, workers=[address])
    client.run(set_version, version, workers=[address])
    try:
        yield address
    finally:
        client.run(set_version, mr.__version__, workers=[address])


def test_a_worker_with_another_version_is_named_before_any_task(client, source, tmp_path):
    mapper = Witnessed(order_ids, tmp_path / "maps")
    with one_worker_with_version(client, "0.0.1") as address, pytest.raises(mr.JobError) as error:
        listing(mapper).run(source, tmp_path / "out", cluster=client)
    assert f"worker {address} has fastmr 0.0.1" in str(error.value)
    assert f"this client has fastmr {mr.__version__}" in str(error.value)
    assert not os.listdir(mapper.folder)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs between processes")
@pytest.mark.parametrize(
    ("unshared", "kind", "hint"),
    [("temp_dir", mr.OutputError, "--temp-dir"), ("input", mr.InputError, "put the input")],
)
def test_a_worker_that_cannot_see_a_path_is_named_before_any_task(
    unshared, kind, hint, client, source, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    mapper = Witnessed(order_ids, tmp_path / "maps")
    private = {"temp_dir": "/proc/self/cwd", "input": "/proc/self/cwd/orders.csv"}[unshared]
    (tmp_path / "link").symlink_to(private)
    places = {"input": source, "output": tmp_path / "out", unshared: tmp_path / "link"}
    with pytest.raises(kind, match=f"worker {min(client.nthreads())} cannot see .*link") as error:
        listing(mapper).run(cluster=client, **places)
    assert hint in error.value.hint
    assert not os.listdir(mapper.folder)
    assert sorted(os.listdir(tmp_path)) == ["link", "maps", "orders.csv"]


def test_a_module_that_the_workers_lack_is_named(client, source, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def mapper(offset, line):\n    yield line, 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    job = mr.Job(__import__("only_here").mapper)
    with pytest.raises(mr.JobError, match=r"cannot load the job: .*No module named 'only_here'"):
        job.run(source, cluster=client)


def test_an_address_with_no_scheduler_is_refused(source, tmp_path):
    with socket.socket() as unused, dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(mr.JobError, match=f"no Dask scheduler answers at {address}"):
            mr.Job().run(source, tmp_path / "out", cluster=address)
    assert os.listdir(tmp_path) == ["orders.csv"]


@pytest.mark.parametrize("given", [True, 8786, ""])
def test_what_is_not_a_cluster_is_refused(given, source):
    with pytest.raises(mr.JobError, match="cluster must be a scheduler's address"):
        mr.Job().run(source, cluster=given)
