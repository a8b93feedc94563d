"""What a batch mapper is spared: columns that it does not use, and importing pandas."""

import subprocess
import sys

import pytest

from fastmr.steps.python.columns_used import columns_used


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda rows: (rows["a"], rows.column("b")), {"a", "b"}),
        (lambda rows: (rows["a"], rows.to_pandas()), None),
        (lambda rows: (rows["a"], rows[1]), None),
        (lambda rows: [rows[name] for name in "ab"], None),
        (lambda rows: (rows["a"], locals()), None),
        (lambda rows: (rows["a"], print("select * from rows")), None),
        (len, None),
    ],
)
def test_columns_are_left_out_only_if_the_function_plainly_does_not_use_them(function, expected):
    assert columns_used(function) == expected


JOB = """
import sys
import pyarrow as pa
import pyarrow.compute as pc
import fastmr as mr

@mr.batch
def mapper(rows):
    tripled = pc.multiply(rows["n"].cast("int64"), 3)
    {}
    return pa.array([str("pandas" in sys.modules)] * len(tripled)), tripled

job = mr.Job(mapper, mr.Count("value"))
"""


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pass", "False\t2\n"),
        ("import pandas; tripled = pa.array(pandas.Series([1, float('nan')]))", "True\t1\n"),
        ("pa.array([1], 'timestamp[ns]').to_pylist()", "True\t2\n"),
    ],
)
def test_pandas_is_imported_only_for_a_function_that_needs_it(tmp_path, line, expected):
    (tmp_path / "job.py").write_text(JOB.format(line))
    (tmp_path / "in.csv").write_text("id,n\n1,5\n2,6\n")
    command = [sys.executable, "-m", "fastmr", "run", "job.py", "in.csv"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == expected
