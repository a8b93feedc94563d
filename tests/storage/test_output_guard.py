"""No output replaces an input, becomes one, or removes what its kind of job would not write."""

import errno
import fcntl
import os
import stat
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.cli import main
from fastmr.storage import scratch

ROWS = "k,v\na,1\n"


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("ex")
    for name in ("jan", "feb"):
        Path(f"ex/{name}.csv").write_text(ROWS)
    os.symlink("ex", "link")
    os.link("ex/jan.csv", "twin.csv")


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("aggregate ex --csv ex/jan.csv", "also an input"),
        ("aggregate ex/*.csv --csv link/jan.csv", "also an input"),
        ("aggregate link --csv twin.csv", "also an input"),
        ("aggregate file://{}/ex --csv ex/jan.csv", "also an input"),
        ("aggregate ex --csv file://{}/ex/jan.csv", "also an input"),
        ("aggregate ex --save-bad-rows ex/feb.csv", "also an input"),
        ("skew ex/*.csv --html ex/feb.csv", "also an input"),
        ("bench ex -r 1 --html ex/feb.csv", "also an input"),
        ("aggregate ex --csv ex/report.csv", "the next run"),
        ("aggregate link/*.csv --csv ex/report.csv", "the next run"),
        ("aggregate ex/**/*.csv --csv ex/report.csv", "the next run"),
        ("aggregate e?/ --csv ex/report.csv", "the next run"),
        ("aggregate ex --save-bad-rows ex/bad.txt", "the next run"),
        ("skew ex --html ex/page.html", "the next run"),
        ("aggregate ex/* -o ex/out", "the next run"),
        ("aggregate file://{}/ex/*.csv -o link", "will not be overwritten"),
    ],
)
def test_an_output_keeps_clear_of_the_inputs(command, reason, tmp_path, capsys):
    before = snapshot()
    assert main([*command.format(tmp_path).split(), "--by", "k", "--overwrite"]) == 1
    assert reason in capsys.readouterr().err
    assert snapshot() == before


@pytest.mark.parametrize(
    "command",
    [
        "aggregate ex/*.csv --csv ex/report.txt",
        "aggregate ex --csv ex/_report.csv",
        "aggregate ex/jan.csv --csv ex/report.csv",
        "aggregate ex/*.csv -o ex/out",
    ],
)
def test_an_output_beside_the_inputs_is_fine_if_they_would_not_match_it(command):
    assert main([*command.split(), "--by", "k", "-q"]) == 0
    assert os.path.exists(command.split()[-1])


@pytest.mark.parametrize("name", ["day=1/part-00000", "old/part-r-00000", "old/_SUCCESS"])
def test_overwrite_spares_subfolders(name):
    mr.aggregate("ex", "wh", by="k")
    Path("wh", name).parent.mkdir()
    Path("wh", name).write_text("precious")
    before = snapshot()
    with pytest.raises(mr.OutputError, match="which this job does not write"):
        mr.aggregate("ex", "wh", by="k", overwrite=True)
    assert snapshot() == before


def test_overwrite_keeps_the_folders_mode():
    mr.aggregate("ex", "wh", by="k")
    os.chmod("wh", 0o2750)
    mr.aggregate("ex", "wh", by="v", overwrite=True)
    assert stat.S_IMODE(os.stat("wh").st_mode) == 0o2750
    assert Path("wh/part-r-00000").read_text() == "1\t2\n"


def shell(command):
    line = f"{sys.executable} -m fastmr {command}"
    return subprocess.run(line, shell=True, capture_output=True, text=True, timeout=60)


def test_rows_and_summary_can_share_a_file():
    assert shell("aggregate ex --by k --csv - > out 2>&1").returncode == 0
    assert Path("out").read_text().startswith("k,count\na,2\n4 records in")


def test_a_file_on_standard_input_is_an_input():
    refusal = shell("aggregate - --by k --csv ex/jan.csv --overwrite < ex/jan.csv")
    assert "also an input" in refusal.stderr
    assert Path("ex/jan.csv").read_text() == ROWS


def test_a_full_standard_output_gets_a_message():
    failure = shell("skew ex --by k -q > /dev/full")
    assert failure.returncode == 1
    assert failure.stderr == "fastmr: standard output: No space left on device\n"


def test_a_folder_that_cannot_be_synced_is_still_committed(monkeypatch):
    def sync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(os, "fsync", sync)
    mr.aggregate("ex", "out", by="k")
    assert Path("out/part-r-00000").read_text() == "a\t2\n"


@pytest.mark.parametrize("is_other_machine", [True, False])
def test_a_live_job_is_not_swept_where_every_lock_is_granted(monkeypatch, is_other_machine):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    with monkeypatch.context() as elsewhere:
        if is_other_machine:
            elsewhere.setattr(scratch, "_machine", lambda: "another")
            elsewhere.setattr(os, "getpid", lambda: 2**31 - 1)
        running = scratch.PrivateFolder(".")
    mr.aggregate("ex", "out", by="k")
    assert os.path.isdir(running.path)
    running.remove()


def test_parquet_parts_do_not_go_inside_their_own_input():
    os.mkdir("pq")
    pq.write_table(pa.table({"k": ["a"]}), "pq/a.parquet")
    assert main(["aggregate", "ex/*.csv", "--by", "k", "--format", "parquet", "-o", "pq/ok"]) == 0
    with pytest.raises(mr.OutputError, match="the next run"):
        mr.aggregate("pq", "pq/out", by="k", output_format="parquet")


def test_a_result_is_not_saved_over_its_own_input():
    result = mr.aggregate("ex", by="k")
    sweep = mr.profile(mr.Job(mr.Columns("k"), mr.Count()), "ex").sweep()
    os.chdir("ex")
    with pytest.raises(mr.OutputError, match="also an input"):
        result.to_csv("jan.csv")
    with pytest.raises(mr.OutputError, match="also an input"):
        sweep.to_html("jan.csv")
