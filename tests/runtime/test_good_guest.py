"""In a notebook or a server, a job leaves the process as it found it."""

import decimal
import gc
import logging
import os
import random
import signal
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr

TABLE = pa.table({"k": np.arange(300_000) % 1000, "x": np.arange(300_000)})
METRICS = [mr.Count(), mr.Sum("x"), mr.Median("x"), mr.Largest("x", 2)]


def state_of_process():
    process = psutil.Process()
    return {
        "signals": [signal.getsignal(s) for s in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)],
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "threads": set(threading.enumerate()),
        "children": process.children(),
        "descriptors": process.num_fds(),
        "random": (random.getstate(), np.random.get_state()[1].tobytes()),
        "numbers": (repr(decimal.getcontext()), np.geterr()),
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "collector": (gc.isenabled(), gc.get_threshold()),
        "arrow": (pa.cpu_count(), pa.io_thread_count()),
    }


def test_a_job_is_silent_and_leaves_nothing_behind(tmp_path, capfd):
    path, scratch = tmp_path / "in.parquet", tmp_path / "scratch"
    pq.write_table(TABLE, path, row_group_size=50_000)
    scratch.mkdir()
    mr.aggregate(TABLE[:1], by="k", metrics=METRICS).to_pandas()  # Importing a library may show.
    before = state_of_process()
    options = {"by": "k", "workers": 2, "temp_dir": scratch}
    mr.aggregate(path, metrics=METRICS, where=[("x", ">", 0.5)], **options).to_pandas()
    with pytest.raises(mr.JobError, match="ZeroDivisionError"):
        failing = mr.numeric(lambda values: 1 // (len(values) - 300), compile=False)
        mr.aggregate(path, metrics=failing.of("x"), **options)
    assert state_of_process() == before
    assert list(scratch.iterdir()) == []
    assert capfd.readouterr() == ("", "")


def test_threads_may_share_a_job_and_a_table():
    job = mr.Job(mr.Columns("k"), METRICS)
    tables = [TABLE, TABLE[:5000].cast(pa.schema({"k": pa.string(), "x": pa.float64()}))] * 3
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda table: job.run(table, workers=2).to_arrow(), tables))
    assert results == [job.run(table, workers=1).to_arrow() for table in tables[:2]] * 3


@mr.numeric
def slow(values):
    state = values[0]
    for _ in range(500_000):
        state = (state * state + 1) % 1_000_003
    return state


@pytest.fixture
def interruptible():
    """A shell starts its background jobs with Ctrl-C ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_stops_a_compiled_function_between_keys(workers, interruptible):
    """Left alone, this job would run for many minutes."""
    metric = slow.of("x")
    mr.aggregate(TABLE[:1], by="x", metrics=metric)
    threads = set(threading.enumerate())
    timer = threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        mr.aggregate(TABLE, by="x", metrics=metric, workers=workers)
    timer.join()
    assert set(threading.enumerate()) == threads
