"""One Dask cluster and one S3 server for all of this folder, both on loopback."""

import itertools
import logging
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from cluster.object_store import Bucket, Front, new_client
from cluster.samples import orders

TESTS = Path(__file__).parents[1]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WORKER_THREADS = (1, 1, 2, 2)  # Two tests each kill a worker.

_buckets = itertools.count()


@pytest.fixture(scope="package", autouse=True)
def no_metadata_service():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="package")
def client(tmp_path_factory, no_metadata_service):
    """The workers run in a folder of their own, so that nothing works by a relative path."""
    from distributed import Client

    home = tmp_path_factory.mktemp("cluster")
    address_file = str(home / "scheduler.json")
    paths = [str(TESTS), str(TESTS / "jobs"), os.environ.get("PYTHONPATH")]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "DASK_TEMPORARY_DIRECTORY": str(home),
    }
    commands = [["scheduler", "--port", "0"]] + [
        ["worker", "--no-nanny", "--nthreads", str(threads), "--memory-limit", "2GB"]
        for threads in WORKER_THREADS
    ]
    with open(home / "log", "wb") as log:
        processes = [
            subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.dask_{name}", *flags, *LOOPBACK,
                 "--scheduler-file", address_file],
                cwd=home, env=environment, stdout=log, stderr=log,
            )
            for name, *flags in commands
        ]  # fmt: skip
    try:
        with Client(scheduler_file=address_file, set_as_default=False, timeout=120) as client:
            client.wait_for_workers(len(WORKER_THREADS), timeout=120)
            yield client
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="package")
def s3_server(no_metadata_service):
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    front = Front(create_backend_app("s3"))
    server = make_server("127.0.0.1", 0, front, threaded=True)
    thread = threading.Thread(target=server.serve_forever, args=(0.05,))
    thread.start()
    endpoint = f"127.0.0.1:{server.server_port}"
    yield SimpleNamespace(endpoint=endpoint, front=front, client=new_client(endpoint))
    server.shutdown()
    thread.join()
    server.server_close()


@pytest.fixture
def source(tmp_path):
    (tmp_path / "orders.csv").write_bytes(orders())
    return tmp_path / "orders.csv"


@pytest.fixture
def bucket(s3_server):
    s3_server.front.reset()
    return Bucket(f"bucket-{next(_buckets)}", s3_server)
