"""A store that fails, stalls or changes. The bytes are right, or the job fails cleanly."""

import io
import random
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from cluster.object_store import FAULTS
from cluster.samples import files_in, listing, orders
from fastmr import storage
from fastmr.storage.output_folders import output_folder
from fastmr.storage.stores import s3_upload
from fastmr.storage.stores.retries import BACK_OFF
from fastmr.threads import ordered_map
from fastmr.thresholds import THRESHOLDS

COUNTS = mr.Job(mr.Columns("item", "amount"), [mr.Count(), mr.Sum()], num_reducers=2)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(BACK_OFF, "first_wait", 0.001)
    monkeypatch.setattr(BACK_OFF, "longest_wait", 0.01)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("moto.s3.models.S3_UPLOAD_PART_MIN_SIZE", 1)
    monkeypatch.setattr(THRESHOLDS, "smallest_upload_part", 5000)
    monkeypatch.setattr(THRESHOLDS, "largest_object_copy", 10_000)


def parquet_bytes(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_any_kind_of_request_changes_nothing(
    fault, bucket, source, tmp_path, small_parts
):
    seen = Counter()

    def first_two_of_each_kind(request):
        seen[request.kind] += 1
        return fault if seen[request.kind] <= 2 else None

    job = mr.Job(
        mr.Columns("item", "amount"), partitioner=lambda k, v, n: int(k == "item1"), num_reducers=2
    )
    job.run(source, tmp_path / "here")
    bucket.put("in/orders.csv", orders())
    bucket.front.fault = first_two_of_each_kind
    job.run(bucket.url("in"), bucket.url("out"))
    assert bucket.files("out") == files_in(tmp_path / "here")
    assert bucket.open_uploads() == []
    assert seen.keys() >= {
        *("HEAD", "GET", "PUT", "DELETE", "GET list-type", "GET uploads", "PUT copy"),
        *("POST uploads", "PUT uploadId", "PUT uploadId copy", "POST uploadId"),
    }


def test_a_cluster_job_outlasts_a_store_that_fails_at_random(bucket, client, source, tmp_path):
    dice, here = random.Random(0), listing().run(source, tmp_path / "here", workers=1)
    bucket.front.fault = lambda request: dice.choice(FAULTS) if dice.random() < 0.2 else None
    there = listing().run(bucket.put("orders.csv", orders()), bucket.url("out"), cluster=client)
    assert bucket.files("out") == files_in(tmp_path / "here")
    assert there.counters == here.counters


def test_a_read_that_is_cut_goes_on_where_it_stopped(bucket, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "download_piece_bytes", 1000)
    data, faults = random.Random(0).randbytes(8000), ["answer cut short"]
    bucket.front.fault = lambda request: faults.pop() if faults else None
    with storage.open_ranges(bucket.put("data", data)) as file:
        assert file.read_into(buffer := bytearray(8000), 0) == 8000
    assert buffer == data
    assert [r.range for r in bucket.front.requests] == ["bytes=0-7999", "bytes=4000-7999"]


def test_a_store_that_stays_down_is_given_up_on(bucket, monkeypatch, caplog):
    monkeypatch.setattr(BACK_OFF, "patience", 0.3)
    monkeypatch.setattr(BACK_OFF, "silence", 0)
    bucket.front.fault = lambda request: 503
    with pytest.raises(mr.InputError, match=r"in.csv: cannot be read: gave up after \d+ tries"):
        COUNTS.run(bucket.put("in.csv", orders(10)))
    assert "remote storage keeps failing" in caplog.text


def test_an_endpoint_that_never_answered_is_given_up_on_sooner(bucket, monkeypatch):
    monkeypatch.setattr(BACK_OFF, "short_patience", 0.01)
    with socket.socket() as unused, pytest.raises(mr.InputError, match="Could not connect"):
        unused.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{unused.getsockname()[1]}"
        COUNTS.run(bucket.url("in.csv").replace(bucket.endpoint, closed))


def test_a_job_that_fails_does_not_wait_for_its_other_tasks_retries(bucket):
    bucket.front.fault = lambda request: 503

    def task(number):
        if number:
            storage.status(bucket.url("in.csv"))
        while not bucket.front.requests:
            time.sleep(0.01)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(ordered_map(task, range(2), 2))
    assert len(bucket.front.requests) < 100


def test_a_refusal_or_a_missing_object_is_reported_at_once(bucket):
    with pytest.raises(mr.InputError, match="no such file"):
        COUNTS.run(bucket.url("missing.csv"))
    bucket.front.fault = lambda request: 403 if request.range else None
    with pytest.raises(mr.InputError, match=r"in.csv: cannot be read: .*AccessDenied"):
        COUNTS.run(bucket.put("in.csv", orders(10)))
    assert [request.method for request in bucket.front.requests] == ["HEAD", "GET", "HEAD", "GET"]


def test_a_slow_copy_is_sent_once(bucket, source):
    bucket.front.fault = lambda request: time.sleep(3.2) if request.is_copy else None
    COUNTS.run(source, bucket.url("out"))
    assert sum(request.is_copy for request in bucket.front.requests) == 2


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_role_limited_to_its_prefix_is_enough(on_cluster, bucket, source, tmp_path, request):
    def limited(asked):
        is_missing = asked.method == "HEAD" and not bucket.has(asked.key)  # S3 will not say so.
        is_own = (asked.key or asked.options.get("prefix", "")).startswith("team/me/")
        return None if is_own and not is_missing and asked.kind != "GET uploads" else 403

    options = {"cluster": request.getfixturevalue("client")} if on_cluster else {}
    COUNTS.run(source, tmp_path / "here")
    bucket.put("team/me/orders.csv", orders())
    bucket.front.fault = limited
    for _ in range(2 - on_cluster):
        COUNTS.run(
            bucket.url("team/me/*.csv"), bucket.url("team/me/out"), overwrite=True, **options
        )
    written = {f"team/me/out/{name}": data for name, data in files_in(tmp_path / "here").items()}
    assert bucket.files() == {"team/me/orders.csv": orders()} | written
    changes = [asked for asked in bucket.front.requests if asked.method not in ("GET", "HEAD")]
    assert all(asked.key.startswith("team/me/out/") for asked in changes)


@pytest.mark.parametrize("refused", ["PUT uploadId", "POST uploadId", "PUT uploadId copy"])
def test_a_failed_job_leaves_no_upload_open(refused, bucket, source, small_parts):
    bucket.front.fault = lambda r: 403 if r.kind in (refused, "GET uploads") else None
    with pytest.raises(mr.OutputError, match="cannot be written"):
        mr.Job(mr.Columns("item", "amount")).run(source, bucket.url("out"))
    assert (bucket.files(), bucket.open_uploads()) == ({}, [])


def test_the_uploads_of_a_killed_job_go_when_its_output_is_replaced(bucket, source):
    bucket.put(f"out/_temporary-{'0' * 16}/started", b"")
    bucket.begin_upload(f"out/_temporary-{'0' * 16}/part.1")
    bucket.begin_upload("outside")
    COUNTS.run(source, bucket.url("out"), overwrite=True)
    assert bucket.open_uploads() == ["outside"]


def test_ten_thousand_parts_hold_the_largest_object():
    sent = 0
    for _ in range(10_000):
        sent += (part := s3_upload.part_size(sent))
    assert sent > 5 * 10**12 and part <= 5 << 30


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("reads_before", [0, 1])
def test_an_object_that_is_replaced_stops_the_job(suffix, reads_before, bucket):
    def version(item):
        text = f"item,amount\n{item},1\n".encode()
        return text if suffix == "csv" else parquet_bytes(item=[item], amount=[1])

    def replace(request):
        if sum(bool(each.range) for each in bucket.front.requests) == reads_before + 1:
            bucket.put(f"in/a.{suffix}", version("new"))

    bucket.put(f"in/a.{suffix}", version("old"))
    bucket.front.fault = replace
    with pytest.raises(mr.InputError, match=f"a.{suffix}: cannot be read: it was replaced"):
        COUNTS.run(bucket.url("in"), bucket.url("out"))
    assert not bucket.files("out")


def test_racing_jobs_on_a_failing_store_leave_one_whole_output(bucket):
    together, dice = threading.Barrier(3), random.Random(0)
    bucket.front.fault = lambda request: dice.choice(FAULTS) if dice.random() < 0.2 else None

    def publish(text):
        with suppress(mr.OutputError), output_folder(bucket.url("out"), True) as folder:
            for name in ("part-00000", "part-00001"):
                with storage.create(attempt := storage.join(folder.staging, name)) as file:
                    file.write(text)
                folder.accept(attempt, name)
            together.wait(30)
            folder.commit()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(publish, [b"a", b"b", b"c"]))
    files = bucket.files("out")
    assert list(files) == ["_SUCCESS", "part-00000", "part-00001"]
    assert files["part-00000"] == files["part-00001"]


def test_the_markers_of_folders_are_not_data(bucket):
    for marker in "t", "t/", "t/day=1_$folder$", "t/day=1", "t_$folder$":
        bucket.put(marker, b"")
    bucket.put("t/day=1/a.parquet", parquet_bytes(amount=[2, 3]))
    for url in bucket.url("t"), bucket.url("t").replace("s3:", "s3a:"):
        assert list(mr.aggregate(mr.Parquet(url), by="day", metrics=mr.Sum("amount"))) == [(1, 5)]


def test_an_object_and_a_folder_of_one_name_are_both_read(bucket):
    bucket.put("in/t", b"object\n")
    bucket.put("in/t/a", b"folder\n")
    words = mr.Job(mr.Words(), mr.Sum())
    assert list(words.run(bucket.url("in/**"))) == [("folder", 1), ("object", 1)]
    assert list(words.run(bucket.url("in/t/"))) == [("folder", 1)]
