"""What a cluster's shuffle costs on an object store."""

import io
from collections import Counter

import pytest

import fastmr as mr
from cluster.samples import SPLIT_SIZE, orders
from fastmr.thresholds import THRESHOLDS


@pytest.fixture
def reads(client, bucket, tmp_path):
    """Run a job, and count its reads of each map's file and of each directory."""

    def reads(reducers, rows, maps):
        (tmp_path / "in.csv").write_bytes(data := orders(rows, keys=rows))
        conf = {SPLIT_SIZE: len(data) // maps + 1}
        job = mr.Job(mr.Columns("item", "amount"), num_reducers=reducers, conf=conf)
        there = job.run(tmp_path / "in.csv", cluster=client, temp_dir=bucket.url("tmp"))
        job.run(tmp_path / "in.csv", here := io.BytesIO())
        assert "".join(f"{key}\t{value}\n" for key, value in there) == here.getvalue().decode()
        assert not bucket.files()
        keys = Counter(request.key for request in bucket.front.requests if request.kind == "GET")
        assert not any("/runs." in r.key for r in bucket.front.requests if r.method == "HEAD")
        return [[n for key, n in keys.items() if s in key] for s in ("/runs.", "/directory.")]

    return reads


def test_each_reducer_makes_one_request_of_each_map(reads):
    assert reads(reducers=2, rows=60_000, maps=3) == [[2] * 3, []]


def test_small_neighbouring_ranges_are_read_together(reads, client):
    tasks = sum(client.nthreads().values())
    assert reads(reducers=300, rows=4000, maps=3) == [[tasks + 1] * 3, []]  # One is for its index.


def test_large_indexes_are_cut_up_on_the_workers(reads, client, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "index_group_bytes", 10_000)
    tasks = sum(client.nthreads().values())
    assert reads(reducers=300, rows=4000, maps=4) == [[tasks + 1] * 4, [tasks] * 2]
