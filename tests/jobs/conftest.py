import pickle

import cloudpickle
import pytest

from fastmr.runtime.map_task import MapTask
from fastmr.runtime.reduce_task import ReduceTask


@pytest.fixture
def ship_tasks(monkeypatch):
    """A call after which every task travels as a pickle, as to another machine.

    Such a task can keep nothing in the caller's memory, so its runs go to disk.
    """

    def copied(thing):
        return pickle.loads(cloudpickle.dumps(thing))

    def shipping(call):
        return lambda task, *rest: copied(call(copied(task), *rest))

    def ship():
        for kind in MapTask, ReduceTask:
            monkeypatch.setattr(kind, "__call__", shipping(kind.__call__))

    return ship


@pytest.fixture
def write(tmp_path):
    def write(text, name="input.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write
