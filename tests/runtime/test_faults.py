"""Faults, injected for real into the command: none leaves output, scratch files or workers."""

import gzip
import os
import resource
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

import fastmr as mr

ROWS = "id,item,amount\n" + "".join(f"{n},item{n % 7},{n}\n" for n in range(3000))
BY_ID = ["--by", "id", "--sum", "amount"]
SPLITS = ["-D", "mapreduce.input.fileinputformat.split.maxsize=10000", "--workers", "2"]

JOB = """
import os, signal, time
import fastmr as mr

def mapper(offset, line):
    mr.current_task().increment("test", "lines")
    if line.startswith("2000,"):
        {fault}
    yield line.split(",")[1], 1

job = mr.Job(mapper, mr.Sum())
"""
HANG = 'print("hanging", flush=True); time.sleep(600)'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "in.csv").write_text(ROWS)


def start(*arguments, limits=(), **options):
    def restrict():
        for number in signal.SIGINT, signal.SIGHUP:  # The tests may run under nohup.
            signal.signal(number, signal.SIG_DFL)
        for kind, limit in limits:
            resource.setrlimit(kind, (limit, limit))

    command = [sys.executable, "-B", "-m", "fastmr", *arguments]
    options = {"stdout": PIPE, "stderr": PIPE, "text": True} | options
    return subprocess.Popen(command, start_new_session=True, preexec_fn=restrict, **options)


def finish(process, given=None):
    """The pipes close only when the command and every worker of its have ended."""
    output, errors = process.communicate(given, timeout=60)
    assert "Traceback" not in errors
    return process.returncode, output, errors


def start_job(fault, *flags):
    with open("job.py", "w") as file:
        file.write(JOB.format(fault=fault))
    return start("run", "job.py", "in.csv", "-o", "out", *SPLITS, *flags)


def left_behind():
    return set(os.listdir()) - {"in.csv", "job.py"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(number):
    job = start_job(HANG)
    assert job.stdout.readline() == "hanging\n"
    os.killpg(job.pid, number)
    assert finish(job)[0] == 128 + number
    assert left_behind() == set()


def test_kill_9_leaves_no_output_and_the_next_run_clears_the_rest():
    job = start_job(HANG)
    assert job.stdout.readline() == "hanging\n"
    private = left_behind()
    assert [os.stat(name).st_mode & 0o777 for name in private] == [0o700, 0o700]
    mr.aggregate("in.csv", "other", by="item")
    assert left_behind() == private | {"other"}  # A running job's folders are spared.
    job.kill()
    assert finish(job) == (-signal.SIGKILL, "", "")
    assert left_behind() == private | {"other"}
    mr.aggregate("in.csv", "out", by="item")
    assert left_behind() == {"other", "out"}


def test_a_killed_workers_task_is_retried_and_nothing_is_doubled(tmp_path):
    die_once = 'os.path.exists("died") or (os.mkdir("died"), os.kill(os.getpid(), signal.SIGKILL))'
    status, _, errors = finish(start_job(die_once))
    assert (status, left_behind()) == (0, {"died", "out"})
    assert "3,001 records in" in errors
    assert "test/lines: 3,001" in errors
    rows = (tmp_path / "out/part-r-00000").read_text().splitlines()
    assert sum(int(row.split("\t")[1]) for row in rows) == 3001


def test_a_failed_overwrite_keeps_the_earlier_output(tmp_path):
    mr.aggregate("in.csv", "out", by="item")
    before = (tmp_path / "out/part-r-00000").read_bytes()
    status, _, errors = finish(start_job("os._exit(3)", "--overwrite"))
    assert (status, left_behind()) == (1, {"out"})
    assert "exit status 3" in errors
    assert (tmp_path / "out/part-r-00000").read_bytes() == before


def test_of_two_racing_jobs_one_wins(tmp_path):
    slow = start_job(
        'print("waiting", flush=True)\n        while not os.path.exists("out"): time.sleep(0.01)'
    )
    assert slow.stdout.readline() == "waiting\n"
    mr.aggregate("in.csv", "out", by="id")
    status, _, errors = finish(slow)
    assert (status, left_behind()) == (1, {"out"})
    assert "already exists" in errors
    assert len((tmp_path / "out/part-r-00000").read_text().splitlines()) == 3000


@pytest.mark.parametrize(("source", "hint"), [("in.csv", "write elsewhere"), ("-", "--temp-dir")])
def test_a_write_that_runs_out_of_room_leaves_nothing(source, hint):
    job = start(
        "aggregate", source, *BY_ID, "-o", "out", limits=[(resource.RLIMIT_FSIZE, 9000)], stdin=PIPE
    )
    status, _, errors = finish(job, ROWS)
    assert (status, left_behind()) == (1, set())
    assert hint in errors


def test_a_full_disk_behind_standard_output_is_an_error(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with open("/dev/full", "w") as full:
        status, _, errors = finish(start("aggregate", "in.csv", "--by", "item", stdout=full))
    assert status == 1
    assert errors.startswith("fastmr: the output: cannot be written: No space left")
    assert "Exception" not in errors


def test_a_truncated_archive_leaves_nothing(tmp_path):
    (tmp_path / "in.gz").write_bytes(gzip.compress((ROWS * 30).encode())[:-2000])
    with pytest.raises(mr.InputError, match=r"in\.gz: is truncated"):
        mr.aggregate("in.gz", "out", by="item", workers=2)
    assert left_behind() == {"in.gz"}


def test_an_input_that_shrinks_during_the_job_leaves_nothing(tmp_path):
    (tmp_path / "in.csv").write_text(ROWS * 30)
    with pytest.raises(mr.InputError, match=r"in\.csv: became shorter"):
        mr.Job(lambda offset, line: [("key", os.truncate("in.csv", 10))][:0]).run("in.csv", "out")
    assert left_behind() == set()


def test_a_reader_that_stops_early_ends_the_job_quietly(tmp_path):
    (tmp_path / "in.csv").write_text("id\n" + "".join(f"{n}\n" for n in range(100_000)))
    job = start("aggregate", "in.csv", "--by", "id")
    assert job.stdout.readline() == "0\t1\n"
    job.stdout.close()
    assert (job.wait(60), job.stderr.read(), left_behind()) == (0, "", set())


def test_standard_input_is_read_like_a_file():
    job = start("aggregate", "-", "--by", "item", "-q", stdin=PIPE)
    note = "1 row above the header passed over\n"
    assert finish(job, "Sales\n\nitem;n\nchai;1\nchai;2\n") == (0, "chai\t2\n", note)
    assert left_behind() == set()


@pytest.mark.parametrize("command", [["aggregate", "--by", "item"], ["sort", "--memory", "300MB"]])
def test_many_more_files_than_descriptors_are_read(tmp_path, command):
    (tmp_path / "many").mkdir()
    for n in range(300):
        (tmp_path / f"many/{n}.csv").write_text(f"item\nchai{n}\n")
    job = start(*command, "many", "-r", "50", "-q", limits=[(resource.RLIMIT_NOFILE, 32)])
    status, output, errors = finish(job)
    assert (status, output.count("chai"), errors) == (0, 300, "")
