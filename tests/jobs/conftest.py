import pickle

import cloudpickle
import pytest

from fastmr.runtime.map_task import MapPhase
from fastmr.runtime.reduce_task import ReducePhase


@pytest.fixture
def ship_tasks(monkeypatch):
    """A call after which every task travels as a pickle, as to another machine.

    Such a task can keep nothing in the caller's memory, so its runs go to disk.
    """

    def copied(thing):
        return pickle.loads(cloudpickle.dumps(thing))

    def shipping(call):
        return lambda *given, **farm: copied(call(*copied(given), **farm))

    def ship():
        for kind in MapPhase, ReducePhase:
            monkeypatch.setattr(kind, "run", shipping(kind.run))

    return ship


@pytest.fixture
def write(tmp_path):
    def write(text, name="input.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write
