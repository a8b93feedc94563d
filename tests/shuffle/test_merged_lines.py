"""The native loop from a merge to a text file, against the path that every other reducer takes."""

import errno
import os
import random

import pyarrow as pa
import pytest

import fastmr as mr
from fastmr.runtime import merged_lines, reduce_task
from fastmr.shuffle import runs
from fastmr.storage.writer import PartWriter
from fastmr.thresholds import THRESHOLDS

SMALL_SPLITS = {"mapreduce.input.fileinputformat.split.maxsize": 9000}


@pytest.fixture(autouse=True)
def small_windows_and_blocks(monkeypatch):
    monkeypatch.setattr(reduce_task, "windows", lambda *given: runs.windows(*given, size=900))
    monkeypatch.setattr(THRESHOLDS, "run_block_bytes", 3000)
    monkeypatch.setattr(THRESHOLDS, "report_bytes", 5000)


@pytest.fixture
def lines(tmp_path):
    r = random.Random(3)
    keys = [*map(str, range(-400, 400)), "1e2", "100.0", *["7"] * 200]
    text = "".join(f"{r.choice(keys)}\t{i}{'x' * r.choice([0, 3, 200])}\n" for i in range(2000))
    (tmp_path / "in").write_text(text)
    return mr.KeyValueLines(tmp_path / "in")


def by_the_loop(monkeypatch):
    suits = merged_lines.suits
    monkeypatch.setattr(merged_lines, "suits", lambda sink, schema, _: suits(sink, schema, 1e18))


def assert_both_ways_agree(job, source, folder, monkeypatch, workers=5):
    def outcome(name):
        result = job.run(source, folder / name, workers=workers)
        counters = {k: v for k, v in result.counters.items() if k.startswith("REDUCE")}
        return [part.read_bytes() for part in sorted((folder / name).glob("part-*"))], counters

    usual, calls, write = outcome("usual"), [], merged_lines.write
    by_the_loop(monkeypatch)
    monkeypatch.setattr(merged_lines, "write", lambda *given: calls.append(1) or write(*given))
    assert outcome("native") == usual
    assert calls


@pytest.mark.parametrize("workers", [1, 5, 64])
@pytest.mark.parametrize(
    "options",
    [
        {"conf": SMALL_SPLITS},
        {"conf": SMALL_SPLITS | {"fastmr.sort.numeric": True}},
        {"conf": {"mapreduce.output.textoutputformat.separator": " => "}, "value_order": "input"},
        {"descending": True, "num_reducers": 3},
        {"conf": SMALL_SPLITS, "output_format": "raw"},
    ],
    ids=str,
)
def test_sorted_lines_are_the_same(lines, options, workers, tmp_path, monkeypatch):
    assert_both_ways_agree(mr.Job(**options), lines, tmp_path, monkeypatch, workers)


@pytest.mark.parametrize("value", [["text", "real", "bytes"], "text", []])
@pytest.mark.parametrize("key", ["text", "bytes", ["number", "text"]])
def test_typed_missing_and_quoted_fields_are_the_same(key, value, tmp_path, monkeypatch):
    r = random.Random(4)
    choices = {
        "text": ["", "chai", 'a "tab"\there', None],
        "number": [-(2**63), 0, 12, None],
        "real": [0.1, 1e300, None],
        "bytes": [b"", b"\0\xff", None],
    }
    table = pa.table({name: r.choices(values, k=500) for name, values in choices.items()})
    job = mr.Job(mr.Columns(key=key, value=value))
    assert_both_ways_agree(job, table, tmp_path, monkeypatch)


def test_a_full_disk_stops_every_thread(lines, tmp_path, monkeypatch):
    by_the_loop(monkeypatch)
    start = PartWriter.__init__

    def on_a_full_disk(self, *arguments):
        start(self, *arguments)
        with open("/dev/full", "wb") as full:
            os.dup2(full.fileno(), self.descriptor)

    monkeypatch.setattr(PartWriter, "__init__", on_a_full_disk)
    with pytest.raises(mr.OutputError, match=f"(?i)full|{os.strerror(errno.ENOSPC)}"):
        mr.Job(conf=SMALL_SPLITS).run(lines, tmp_path / "out", workers=8)
    assert not (tmp_path / "out").exists()
