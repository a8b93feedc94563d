import pickle

import cloudpickle
import pytest

from fastmr.engine.executors import LocalExecutor


@pytest.fixture
def ship_tasks(monkeypatch):
    """A call after which every task travels as a pickle, as to another machine.

    Such a task can keep nothing in the caller's memory, so its runs go to disk.
    """
    on_threads = LocalExecutor.on_threads

    def copied(thing):
        return pickle.loads(cloudpickle.dumps(thing))

    def shipping(executor, tasks, *rest):
        return on_threads(executor, [lambda t=task: copied(copied(t)()) for task in tasks], *rest)

    return lambda: monkeypatch.setattr(LocalExecutor, "on_threads", shipping)


@pytest.fixture
def write(tmp_path):
    def write(text, name="input.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write
