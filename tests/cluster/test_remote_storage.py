"""Inputs, outputs and the shuffle at URLs, over HTTP against moto's S3 server."""

import gzip
import io
import random
import traceback

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from cluster.object_store import KEY, SECRET
from cluster.samples import files_in, listing, orders
from fastmr import storage
from fastmr.cli import main
from fastmr.shuffle.workspace import Workspace
from fastmr.storage.output_folders import output_folder
from fastmr.thresholds import THRESHOLDS

COUNTS = mr.Job(mr.Columns("item", "amount"), [mr.Count(), mr.Sum()], num_reducers=2)


def failing_reducer(item, values):
    yield item, 1
    if mr.current_task().number == 2:
        raise ValueError("no such item")


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_job_from_and_to_s3_writes_the_local_bytes(on_cluster, bucket, source, tmp_path, request):
    options = {"cluster": request.getfixturevalue("client")} if on_cluster else {"workers": 1}
    here = listing().run(source, tmp_path / "here", workers=1)
    there = listing().run(bucket.put("orders.csv", orders()), bucket.url("out"), **options)
    requests = list(bucket.front.requests)
    assert bucket.files("out") == files_in(tmp_path / "here")
    assert there.counters == here.counters
    assert any("/runs." in request.key for request in requests) == on_cluster
    published = [r.key for r in requests if r.method == "PUT" and "_temporary" not in r.key]
    assert published[-1] == "out/_SUCCESS"
    assert list(mr.Job().run(mr.KeyValueLines(there.parts))) == sorted(here)


def test_a_memory_limit_must_leave_room_to_upload(bucket, source):
    with pytest.raises(mr.JobError, match="needs 264 MB"):
        COUNTS.run(source, bucket.url("out"), memory="56MB")
    assert COUNTS.run(source, bucket.url("out"), memory="264MB").parts


def test_spills_and_their_merges_can_go_to_a_url(bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(Workspace, "may_keep", lambda self, size: False)
    (tmp_path / "in.csv").write_bytes(orders(100_000))
    conf = {"mapreduce.task.io.sort.mb": 1}
    job = mr.Job(mr.Columns("item", "amount"), combiner=mr.Max(), num_reducers=2, conf=conf)
    here, there = io.BytesIO(), io.BytesIO()
    counters = job.run(tmp_path / "in.csv", here).counters
    job.run(tmp_path / "in.csv", there, temp_dir=bucket.url("tmp"))
    assert there.getvalue() == here.getvalue()
    assert counters["COMBINE_INPUT_RECORDS"] > counters["MAP_OUTPUT_RECORDS"]
    assert any(r.method == "GET" and "/runs." in r.key for r in bucket.front.requests)
    assert not bucket.files()


def test_each_task_fetches_only_its_own_range(bucket):
    text = b"".join(b"%099d\n" % n for n in range(30_000))
    url = bucket.put("lines.txt", text)
    conf = {"mapreduce.input.fileinputformat.split.maxsize": len(text) // 6}
    assert len(mr.Job(num_reducers=0, conf=conf).run(url)) == 30_000
    ranges = [r.range[6:].split("-") for r in bucket.front.requests if r.method == "GET"]
    sizes = [int(last) - int(first) + 1 for first, last in ranges]
    assert max(sizes) < len(text) // 5
    assert sum(sizes) < 1.1 * len(text)


def test_any_reads_of_an_object_give_its_bytes(bucket):
    dice = random.Random(0)
    data = dice.randbytes(5000)
    with storage.open_ranges(bucket.put("data", data)) as file:
        offset = 0
        for _ in range(60):
            buffer = bytearray(dice.randrange(300))
            count = file.read_into(buffer, offset)
            assert buffer[:count] == data[offset : offset + len(buffer)]
            offset = dice.choice([offset + count] * 3 + [dice.randrange(5100)])


def test_folders_patterns_and_odd_names_are_listed_as_local_ones(bucket, tmp_path):
    (tmp_path / "in").mkdir()
    files = {"a b%20#1.csv": orders(10), "é+.csv.gz": gzip.compress(orders(20)), "_skip": b"x"}
    for name, data in files.items():
        (tmp_path / "in" / name).write_bytes(data)
        bucket.put(f"in/{name}", data)
    expected = list(COUNTS.run(tmp_path / "in"))
    for given in bucket.url("in"), bucket.url("in/"), bucket.url("in/*.csv*"):
        assert list(COUNTS.run(given)) == expected
    assert list(COUNTS.run((tmp_path / "in").as_uri())) == expected


def test_parquet_is_written_and_read_at_a_url(bucket, source, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "largest_kept_result", 0)
    result = COUNTS.replace(output_format="parquet").run(source, bucket.url("out"))
    parts = [data for name, data in sorted(bucket.files("out").items()) if name != "_SUCCESS"]
    table = pa.concat_tables(pq.read_table(pa.BufferReader(part)) for part in parts)
    assert table.to_pylist() == result.to_arrow().to_pylist()
    again = mr.aggregate(bucket.url("out"), by="item", metrics=mr.Sum("count"))
    assert sum(count for _, count in again) == 4000


def test_a_result_is_saved_as_csv_at_a_url(bucket, source, tmp_path):
    result = COUNTS.run(source)
    result.to_csv(tmp_path / "counts.csv")
    result.to_csv(bucket.url("counts.csv"))
    assert bucket.files() == {"counts.csv": (tmp_path / "counts.csv").read_bytes()}


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_failed_job_removes_what_it_wrote(on_cluster, bucket, source, request):
    options = {"cluster": request.getfixturevalue("client")} if on_cluster else {"workers": 1}
    with pytest.raises(mr.JobError, match="no such item"):
        listing(reducer=failing_reducer).run(source, bucket.url("out"), **options)
    assert any("/part." in request.key for request in bucket.front.requests)
    assert bucket.files() == {}


def test_a_commit_that_fails_halfway_leaves_no_parts(bucket, source):
    bucket.front.fault = lambda r: 403 if r.is_copy and r.key.endswith("part-r-00001") else None
    with pytest.raises(mr.OutputError, match="cannot be written"):
        COUNTS.run(source, bucket.url("out"))
    assert any(r.key.endswith("part-r-00000") for r in bucket.front.requests)
    assert bucket.files() == {}


def test_an_earlier_output_is_replaced_only_on_request_and_on_success(bucket, source, tmp_path):
    url = bucket.url("out")
    COUNTS.replace(num_reducers=3).run(source, url)
    earlier = bucket.files()
    with pytest.raises(mr.OutputError, match="already exists"):
        COUNTS.run(source, url)
    with pytest.raises(mr.OutputError, match="holds the input"):
        mr.Job().run(url, url, overwrite=True)
    with pytest.raises(mr.JobError, match="no such item"):
        listing(reducer=failing_reducer).run(source, url, overwrite=True, workers=1)
    assert bucket.files() == earlier
    COUNTS.run(source, url, overwrite=True)
    COUNTS.run(source, tmp_path / "here")
    assert bucket.files("out") == files_in(tmp_path / "here")


@pytest.mark.parametrize(
    ("name", "reason"), [("out/notes", "no job wrote"), ("out", "not a folder")]
)
def test_what_no_job_wrote_is_never_overwritten(name, reason, bucket, source):
    bucket.put(name, b"precious")
    with pytest.raises(mr.OutputError, match=reason):
        COUNTS.run(source, bucket.url("out"), overwrite=True)
    assert bucket.files() == {name: b"precious"}


def test_a_second_job_cannot_start_on_an_output_in_progress(bucket):
    first, second = (output_folder(bucket.url("out"), False) for _ in range(2))
    with first:
        with pytest.raises(mr.OutputError, match="already exists"), second:
            pass
        with pytest.raises(mr.InputError, match="has not finished"):
            mr.Job().run(bucket.url("out"))
        first.commit()
    assert bucket.files() == {"out/_SUCCESS": b""}


def test_a_file_url_names_a_local_output(bucket, source, tmp_path):
    COUNTS.run(source, bucket.url("out"))
    COUNTS.run(source, (tmp_path / "a b").as_uri())
    assert bucket.files("out") == files_in(tmp_path / "a b")


def test_credentials_come_from_the_environment(bucket, monkeypatch):
    bucket.put("in.csv", orders(10))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    for key in "AKIDFIRST", "AKIDSECOND":
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
        assert len(COUNTS.run(bucket.url("in.csv").replace(f"{KEY}:{SECRET}@", ""))) > 0
        assert key in bucket.front.requests[-1].authorization


def test_credentials_appear_in_no_message(bucket, capsys):
    good, bad = bucket.put("good.csv", orders(10)), bucket.put("bad.csv", b"item,amount\ntea,x\n")
    bucket.front.fault = lambda r: 403 if "locked" in r.key + r.options.get("prefix", "") else None
    locked = bucket.url("locked/out")
    for given, options in [
        (bad, {}),
        (bucket.url("missing.csv"), {}),
        (locked, {}),
        (good + "&no_such_option=1", {}),
        (good.replace("s3://", "nothing://"), {}),
        (good.replace(bucket.name, "a bucket"), {}),
        (good, {"output": locked}),
        (good, {"output": io.BytesIO(), "temp_dir": locked}),
    ]:
        with pytest.raises(mr.FastMRError) as error:
            COUNTS.run(given, **options)
        print(*traceback.format_exception(error.value))
    assert main(["aggregate", good, "--by", "item", "--count", "-o", bucket.url("out")]) == 0
    shown = "".join(capsys.readouterr())
    assert f"s3://{bucket.name}/bad.csv:2" in shown
    assert not [line for line in shown.splitlines() if KEY in line or "hush" in line]


def test_a_job_that_another_has_overtaken_leaves_its_output_whole(bucket, source, tmp_path):
    COUNTS.run(source, tmp_path / "here")
    with output_folder(bucket.url("out"), True) as slow:
        COUNTS.run(source, bucket.url("out"), overwrite=True)
        with pytest.raises(mr.OutputError, match="another job replaced"):
            slow.commit()
    assert bucket.files("out") == files_in(tmp_path / "here")


def test_a_file_at_a_url_keeps_clear_of_the_inputs(bucket, capsys):
    bucket.put("ex/jan.csv", b"k\na\n")
    for name, reason in (("jan", "also an input"), ("new", "the next run")):
        flags = ["--by", "k", "--overwrite", "--csv", bucket.url(f"ex/{name}.csv")]
        assert main(["aggregate", bucket.url("ex/*.csv"), *flags]) == 1
        assert reason in capsys.readouterr().err
    assert bucket.files() == {"ex/jan.csv": b"k\na\n"}
