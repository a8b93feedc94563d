"""One CSV file for a spreadsheet: its digits, its guard against formulas, and its name."""

import os
import pty
import random
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

import fastmr as mr
from fastmr.cli import main


@pytest.fixture(autouse=True)
def phones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("f.csv").write_text("k,v\n+44 20 1,1\n=A1,2\ntea\x1b[2J,-3\n")


def test_floats_are_written_in_plain_digits():
    draw = random.Random(1)
    floats = [51099974.46, 1e7, -1e-4, 1.5e20, 0.0, 12.5]
    floats += [draw.uniform(-9, 9) * 10.0 ** draw.randint(-15, 18) for _ in range(500)]
    for result in (
        mr.aggregate({"k": range(len(floats)), "v": floats}, by="k", metrics=mr.Max("v")),
        mr.Job().run([(n, (x, "1.0E7")) for n, x in enumerate(floats)]),
    ):
        result.to_csv("out.csv")
        rows = [line.split(",") for line in Path("out.csv").read_text().split()[1:]]
        assert [row[1] for row in rows[:4]] == [
            "51099974.46",
            "10000000.0",
            "-0.0001",
            f"{1.5e20:.1f}",
        ]
        assert [Decimal(row[1]) for row in rows] == [Decimal(repr(x)) for x in floats]
        assert not any("E" in row[1] or row[2:] not in ([], ["1.0E7"]) for row in rows)
        assert "51099974.46" in repr(result)


def test_guarded_cells_are_reported_unless_raw_leaves_them(capsys):
    assert main(["aggregate", "f.csv", "--by", "k", "--csv", "safe.csv", "-q"]) == 0
    assert capsys.readouterr().err.startswith("2 cells got an apostrophe")
    assert main(["aggregate", "f.csv", "--by", "k", "--csv", "raw.csv", "--raw", "-q"]) == 0
    assert capsys.readouterr().err == ""
    assert Path("raw.csv").read_text().startswith("k,count\n+44 20 1,1\n=A1,1\n")
    result = mr.aggregate("f.csv", by="k")
    with pytest.warns(UserWarning, match="2 cells got an apostrophe"):
        result.to_csv("api.csv")
    assert Path("api.csv").read_text() == Path("safe.csv").read_text()
    result.to_csv("api.csv", raw=True)
    assert Path("api.csv").read_text() == Path("raw.csv").read_text()


@pytest.mark.parametrize(("name", "what"), [("r.xlsx", "a workbook"), ("r.csv.gz", "a compressed")])
def test_a_csv_is_not_written_under_another_formats_name(name, what, capsys):
    assert main(["aggregate", "f.csv", "--by", "k", "--csv", name]) == 1
    assert f"{name}: is the name of {what}" in capsys.readouterr().err
    assert not os.path.exists(name)


def test_a_terminal_gets_no_escape_codes():
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "fastmr", "aggregate", "f.csv", "--by", "k", "-q"]
    for flags in (["--csv", "-"], ["--\x1b[2J"]):
        subprocess.run([*command, *flags], stdout=theirs, stderr=theirs, timeout=60)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert shown.count(rb"\x1b[2J") == 2
    assert b"\x1b" not in shown


def test_a_minus_before_a_column_orders_downwards():
    flags = ["--by", "v", "--sum", "v", "--order-by", "-sum_v", "--csv", "top.csv", "-q"]
    assert main(["aggregate", "f.csv", *flags]) == 0
    assert Path("top.csv").read_text().split() == ["v,sum_v", "2,2", "1,1", "-3,-3"]


def test_a_preview_of_tuple_keys_has_no_column_of_its_own():
    def reducer(key, values):
        yield key, sum(values)

    result = mr.Job(None, reducer, num_reducers=2).run([((n, "a"), 1) for n in range(60)])
    assert repr(result).split("\n")[0].split() == ["key_0", "key_1", "value"]
