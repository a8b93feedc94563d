"""`fastmr aggregate` and `fastmr wordcount` as whole processes."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ORDERS = str(Path(__file__).parents[2] / "data" / "canteen_orders.csv")
REVENUE = ["--by", "item", "--count", "--sum", "amount"]


def fastmr(*arguments, cwd, python=(), **streams):
    command = [sys.executable, *python, "-m", "fastmr", *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(command, cwd=cwd, text=True, check=False, **streams)


def test_the_canteen_job_writes_three_parts_and_imports_nothing_heavy(tmp_path):
    done = fastmr(
        "aggregate", ORDERS, *REVENUE, "-r", "3", "-o", "out", cwd=tmp_path, python=["-Ximporttime"]
    )
    sizes = {path.name: path.stat().st_size for path in (tmp_path / "out").iterdir()}
    assert sizes == {"_SUCCESS": 0, "part-r-00000": 0, "part-r-00001": 79, "part-r-00002": 38}
    assert (done.returncode, done.stdout) == (0, "")
    assert "300,001 records in, 6 out in 3 parts" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "fastmr._core" in imported
    assert not imported & {"numpy", "pyarrow", "numba", "rich", "loky"}


def test_parquet_is_read_and_written_without_numpy(tmp_path):
    pq.write_table(pa.table({"item": ["a", "b", "a"], "amount": [1, 2, 3]}), tmp_path / "in.pq")
    flags = ["--format", "parquet", "-o", "out"]
    done = fastmr("aggregate", "in.pq", *REVENUE, *flags, cwd=tmp_path, python=["-Ximporttime"])
    assert pq.read_table(tmp_path / "out").to_pydict() == {
        "item": ["a", "b"], "count": [2, 1], "sum_amount": [4, 2],
    }  # fmt: skip
    assert "pyarrow.lib" in done.stderr
    assert "numpy._core" not in done.stderr


def test_columns_that_pass_through_python_objects_keep_their_types(tmp_path):
    table = pa.table(
        {
            "wait": pa.array([1, None], pa.duration("ns")),
            "visits": pa.array([[1], None], pa.list_(pa.timestamp("ns"))),
            "half": np.array([1.5, 2], "f2"),
            "id": pa.array([bytes(16), None], pa.uuid()),
            "image": pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(12).reshape(2, 3, 2)),
        }
    )
    pq.write_table(table, tmp_path / "in.pq")
    done = fastmr("select", "in.pq", "--format", "parquet", "-o", "out", "-q", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert pq.read_table(tmp_path / "out").equals(pq.read_table(tmp_path / "in.pq"))


def test_rows_go_to_standard_output_when_there_is_no_folder(tmp_path):
    done = fastmr("wordcount", "-", "--quiet", cwd=tmp_path, input="b a\nb\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "a\t1\nb\t2\n", "")


def test_a_word_cannot_act_on_the_terminal(tmp_path):
    screen, terminal = pty.openpty()
    fastmr("wordcount", "-", "--quiet", cwd=tmp_path, input="\x1b[2J\n", stdout=terminal)
    shown = os.read(screen, 1000)
    os.close(screen), os.close(terminal)
    assert rb"\x1b[2J" in shown
    assert b"\x1b[2J" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.csv", *REVENUE, "-o", "new/out"], "nothing.csv: no such file"),
        (["in.csv", "--by", "dish", "-o", "new/out"], 'the columns are "item", "amount"'),
        (
            ["in.csv", *REVENUE, "-o", "new/out"],
            'in.csv:3: column 2 (amount) is not a number: "free"',
        ),
        (["in.csv", "--by", "item", "-o", "taken"], "taken"),
        (["in.csv", "--by", "item", "-r", "-1"], "num_reducers must be from 0"),
    ],
)
def test_a_mistake_gives_one_message_and_changes_nothing(tmp_path, arguments, message):
    (tmp_path / "in.csv").write_text("item,amount\nchai,15\ndosa,free\n")
    (tmp_path / "taken").mkdir()
    before = sorted(tmp_path.rglob("*"))
    done = fastmr("aggregate", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert done.stderr.count("fastmr:") == 1
    assert "Traceback" not in done.stderr
    assert sorted(tmp_path.rglob("*")) == before


def test_a_faulty_job_file_raises_no_warning(tmp_path):
    (tmp_path / "job.py").write_text("job = 1 / 0\n")
    done = fastmr("run", "job.py", ORDERS, cwd=tmp_path, python=["-Wdefault"])
    assert "ZeroDivisionError" in done.stderr
    assert "Warning" not in done.stderr
