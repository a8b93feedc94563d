"""What a cluster's shuffle costs on an object store."""

import io
from collections import Counter

import pytest

import fastmr as mr
from cluster.samples import SPLIT_SIZE, orders
from fastmr.thresholds import THRESHOLDS


@pytest.fixture
def check_reads(client, bucket, tmp_path):
    """Run a job, and check the number of reads of each map's file and of each directory."""

    def check(reducers, rows, of_maps, of_directories=()):
        (tmp_path / "in.csv").write_bytes(data := orders(rows, keys=rows))
        conf = {SPLIT_SIZE: len(data) // len(of_maps) + 1}
        job = mr.Job(mr.Columns("item", "amount"), num_reducers=reducers, conf=conf)
        there = job.run(tmp_path / "in.csv", cluster=client, temp_dir=bucket.url("tmp"))
        job.run(tmp_path / "in.csv", here := io.BytesIO())
        assert "".join(f"{key}\t{value}\n" for key, value in there) == here.getvalue().decode()
        assert not bucket.files()
        keys = Counter(request.key for request in bucket.front.requests if request.kind == "GET")
        assert not any("/runs." in r.key for r in bucket.front.requests if r.method == "HEAD")
        # On a busy machine, a speculative attempt may read its ranges too.
        extra = len({a for t in there.tasks if t.phase == "reduce" for a in t.attempts[:-1]})
        for stem, expected in ("/runs.", of_maps), ("/directory.", of_directories):
            counts = [count for key, count in keys.items() if stem in key]
            assert all(0 <= n - least <= extra for n, least in zip(counts, expected, strict=True))

    return check


def test_each_reducer_makes_one_request_of_each_map(check_reads):
    check_reads(reducers=2, rows=60_000, of_maps=[2] * 3)


def test_small_neighbouring_ranges_are_read_together(check_reads, client):
    tasks = sum(client.nthreads().values())
    check_reads(reducers=300, rows=4000, of_maps=[tasks + 1] * 3)  # One is for its index.


def test_large_indexes_are_cut_up_on_the_workers(check_reads, client, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "index_group_bytes", 10_000)
    tasks = sum(client.nthreads().values())
    check_reads(reducers=300, rows=4000, of_maps=[tasks + 1] * 4, of_directories=[tasks] * 2)
