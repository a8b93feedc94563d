import os
import shutil
from importlib import metadata

import psutil
import pytest

PACKAGES = {"duckdb", "polars", "pandas", "pyarrow", "numba", "dask", "pyspark"}


def pytest_configure():
    # Container images often set these. They make each start compile and each print a system call.
    for name in "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED":
        os.environ.pop(name, None)


def pytest_benchmark_update_machine_info(config, machine_info):
    installed = {package.name: package.version for package in metadata.distributions()}
    machine_info["versions"] = {name: installed[name] for name in sorted(PACKAGES & set(installed))}
    machine_info["memory_bytes"] = psutil.virtual_memory().total


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # Outputs are too large to keep, as pytest would.


@pytest.fixture(scope="session")
def answers():
    """Who answered each piece of work first, and the fingerprint of that answer."""
    return {}


@pytest.fixture
def cluster():
    from distributed import Client

    shape = {"n_workers": os.cpu_count(), "threads_per_worker": 1}
    with Client(host="127.0.0.1", dashboard_address=None, **shape) as client:
        yield client
