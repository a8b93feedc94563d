import gzip
import random
from pathlib import Path

import pytest

import fastmr as mr

SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"
RECORDS = [random.Random(n).randbytes(7) for n in range(50)]


@pytest.mark.parametrize("split_size", [3, 7, 20, 1000])
def test_each_fixed_record_is_read_once_whatever_the_splits(split_size, tmp_path):
    (tmp_path / "in").write_bytes(b"".join(RECORDS))
    result = mr.Job(conf={SPLIT_SIZE: split_size}).run(mr.FixedLength(tmp_path / "in", 7))
    assert list(result) == [(7 * n, record) for n, record in enumerate(RECORDS)]


@pytest.mark.parametrize("mapper", [None, lambda offset, record: [(record[:3], record[3:])]])
def test_raw_parts_hold_the_sorted_records_and_nothing_else(mapper, tmp_path):
    (tmp_path / "in.gz").write_bytes(gzip.compress(b"".join(RECORDS)))
    given = mr.FixedLength(tmp_path / "in.gz", 7, key_size=None if mapper else 3)
    job = mr.Job(mapper, partitioner=mr.TotalOrder(), num_reducers=3, output_format="raw")
    parts = job.run(given, tmp_path / "out").parts
    assert b"".join(Path(part).read_bytes() for part in parts) == b"".join(sorted(RECORDS))


def test_raw_output_takes_none_as_nothing_and_refuses_numbers(tmp_path):
    job = mr.Job(lambda key, value: [(key, value)], num_reducers=0, output_format="raw")
    assert Path(job.run([(b"a", None), ("é", b"b")], tmp_path / "a").parts[0]).read_text() == "aéb"
    with pytest.raises(mr.JobError, match="only bytes, text or None"):
        job.run([(b"a", 1)], tmp_path / "b")


@pytest.mark.parametrize(("name", "pack"), [("in", bytes), ("in.gz", gzip.compress)])
def test_a_short_last_record_stops_the_job(name, pack, tmp_path):
    (tmp_path / name).write_bytes(pack(bytes(23)))
    with pytest.raises(mr.InputError, match="last record has 2 bytes, not 7"):
        mr.Job().run(mr.FixedLength(tmp_path / name, 7))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("count", "n"), [(7, 1), (7, 3), (6, 3), (40_000, 9_001)])
def test_each_map_task_gets_n_lines(count, n, ending, tmp_path):
    lines = [f"line{number}" for number in range(count)]
    (tmp_path / "in").write_bytes(ending.join(lines).encode())
    job = mr.Job(mr.Columns("line"), num_reducers=0)
    parts = job.run(mr.NLines(tmp_path / "in", n), tmp_path / "out").parts
    expected = [lines[start : start + n] for start in range(0, count, n)]
    assert sorted(Path(part).read_text().split() for part in parts) == sorted(expected)


def test_compressed_lines_are_refused_where_hadoop_would_lose_some(tmp_path):
    (tmp_path / "in.gz").write_bytes(gzip.compress(b"a\nb\n"))
    with pytest.raises(mr.InputError, match="is compressed"):
        mr.Job().run(mr.NLines(tmp_path / "in.gz", 1))


def test_a_python_job_can_have_the_old_apis_part_names_and_splits(tmp_path):
    (tmp_path / "in").write_text("a\n" * 50)
    conf = {"mapred.mapper.new-api": False, "mapreduce.framework.name": "yarn"}
    result = mr.Job(lambda k, v: [(v, 1)], num_reducers=0, conf=conf).run(
        tmp_path / "in", tmp_path / "out"
    )
    assert [Path(part).name for part in result.parts] == ["part-00000", "part-00001"]


def test_a_cluster_lists_a_folder_by_signed_bytes_and_splits_at_its_block_size(tmp_path):
    for name in ("a", "é", "ab"):
        (tmp_path / name).write_bytes(f"{name}\n".encode().ljust(8, b"x"))
    job = mr.Job(mr.Columns("line"), num_reducers=0)
    cluster = job.replace(conf={"mapreduce.framework.name": "yarn"})
    assert [line for line, _ in job.run(mr.Lines(tmp_path))][::2] == ["a", "ab", "é"]
    assert [line for line, _ in cluster.run(mr.Lines(tmp_path))][::2] == ["é", "a", "ab"]
    assert len(job.replace(conf={"dfs.blocksize": "4"}).run(mr.Lines(tmp_path)).tasks) == 6
