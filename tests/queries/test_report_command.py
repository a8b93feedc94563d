"""The everyday report, from `fastmr aggregate` and from Python."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fastmr as mr
from fastmr.cli import main

SMALL = "item,amount,code,when\ntea,10,01,31/03/2024\ntea,30,1,01/04/2024\nvada pav,25.50,A 1,\n"


@pytest.fixture
def aggregate(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(SMALL)

    def run(*arguments, status=0):
        try:
            returned = main(["aggregate", "in.csv", "--quiet", *arguments])
        except SystemExit as refusal:
            returned = refusal.code
        printed = capfd.readouterr()
        assert returned == status, printed.err
        return printed.err if status else printed.out

    return run


def test_the_top_ten_cities_and_days_agree_with_pandas(aggregate, tmp_path):
    rng = np.random.default_rng(7)
    visits = pd.DataFrame(
        {
            "city": rng.choice(["Pune", "Goa", "Agra, UP"], 5000),
            "time": pd.to_datetime(1.7e9 + rng.integers(0, 10**6, 5000), unit="s"),
            "amount": rng.integers(100, 99999, 5000) / 100,
        }
    )
    visits.to_csv("in.csv", index=False)
    aggregate(
        *("--by", "city", "--day", "time", "--sum", "amount", "--quantile", "amount:0.95"),
        *("--where", "amount>20", "--order-by", "sum_amount desc", "--limit", "10"),
        *("--csv", "top.csv"),
    )
    amounts = visits.assign(day=visits.time.astype(str).str[:10])[visits.amount > 20]
    expected = amounts.groupby(["city", "day"]).amount.agg(
        sum_amount="sum", p95_amount=lambda group: group.quantile(0.95)
    )
    expected = expected.nlargest(10, "sum_amount").reset_index()
    pd.testing.assert_frame_equal(pd.read_csv("top.csv"), expected, rtol=1e-12)
    mr.aggregate(
        "in.csv",
        by=["city", mr.Day("time")],
        metrics=[mr.Sum("amount"), mr.Quantile("amount", 0.95)],
        where=[("amount", ">", 20)],
        order_by="sum_amount desc",
        limit=10,
    ).to_csv("again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "top.csv").read_bytes()


def test_each_metric_has_its_flag(aggregate):
    flags = ["--count", "--largest", "amount:2", "--count-distinct", "code", "--max", "item"]
    flags += [
        word for flag in ("--min", "--mean", "--median", "--std") for word in (flag, "amount")
    ]
    assert aggregate("--by", "item", *flags).splitlines() == [
        "tea\t2\t30\t10\t2\ttea\t10\t20.0\t20.0\t14.142135623730951",
        "vada pav\t1\t25.50\t\t1\tvada pav\t25.50\t25.5\t25.5\t",
    ]


@pytest.mark.parametrize(
    ("condition", "amounts"),
    [
        ("amount >= 25.5", ["25.50", "30"]),
        ("item=vada pav", ["25.50"]),
        ("item != 'tea'", ["25.50"]),
        ("code=01", ["10"]),
        ('code=="1"', ["30"]),
        ("code in (1, 'A 1')", ["25.50", "30"]),
        ("amount not in 10,30.0", ["25.50"]),
        ("when=", ["25.50"]),
        ("when=31/03/2024", ["10"]),
        ("item > '0,5'", ["10", "25.50", "30"]),
    ],
)
def test_where_reads_a_condition(aggregate, condition, amounts):
    assert aggregate("--by", "amount", "--where", condition).split()[::2] == amounts


def test_a_month_takes_a_format(aggregate):
    printed = aggregate("--month", "when", "--date-format", "%d/%m/%Y", "--csv", "-")
    assert printed == "month,count\n2024-03,1\n2024-04,1\n,1\n"


def test_parts_may_be_parquet_or_ordered(aggregate, tmp_path):
    aggregate("--by", "item", "--sum", "amount", "-r", "2", "-o", "out", "--format", "parquet")
    assert pd.read_parquet("out").sum_amount.sum() == 65.5
    aggregate("--by", "item", "--order-by", "count", "-o", "out", "--overwrite")
    assert (tmp_path / "out" / "part-r-00000").read_text() == "vada pav\t1\ntea\t2\n"


def test_a_terminal_gets_an_aligned_table(aggregate, monkeypatch):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: True})()
    monkeypatch.setattr(sys, "stdout", screen)
    aggregate("--by", "item", "--sum", "amount")
    assert screen.getvalue() == "item      sum_amount\ntea               40\nvada pav       25.50\n"


@pytest.mark.parametrize(
    ("flags", "status", "complaint"),
    [
        (["--order-by", "revenue"], 1, 'its columns are "item", "count"'),
        (["--limit", "-1"], 1, "limit must be"),
        (["--limit", "1", "-r", "2"], 1, "give one part"),
        (["--quantile", "amount"], 2, "a column, a colon and a number"),
        (["--quantile", "amount:95"], 1, "from 0 to 1"),
        (["--where", "amount"], 2, "expected a column"),
        (["--where", "item=tea and amount>2"], 2, "a --where of its own"),
        (["--where", "amount>12,5"], 2, "write a number as in 1234.5"),
        (["--where", "amount<=1.234,50"], 2, "\"COLUMN <= '1.234,50'\""),
        (["--where", "amount=10,30"], 2, 'a list after "in"'),
        (["--where", "when>=31/03/2024"], 2, "as in 2024-03-31"),
        (["--by", "code,When"], 1, "repeat the flag"),
        (["--no-header", "--names", "item,b,c,d", "--sum", "b, c"], 1, "repeat the flag"),
        (["--by", "1"], 1, "give one of those names"),
        (["--by", "1,2"], 1, "give one of those names"),
        (["--csv", "in.csv", "--overwrite"], 1, "is also an input"),
        (["--csv", "old.csv"], 1, "already exists"),
        (["--csv", "nowhere/new.csv"], 1, "in a folder that exists"),
        (["--csv", "old.csv", "--overwrite", "--sum", "code"], 1, "is not a number"),
        (["--format", "parquet"], 1, "need an output folder"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(aggregate, tmp_path, flags, status, complaint):
    (tmp_path / "old.csv").write_text("old")
    assert complaint in aggregate("--by", "item", *flags, status=status)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "in.csv": SMALL,
        "old.csv": "old",
    }


def test_a_wrong_flag_is_not_buried_in_the_usage(aggregate):
    assert aggregate("--by", "item", "--total", status=2).splitlines() == [
        "fastmr aggregate: unrecognized arguments: --total",
        "  hint: `fastmr aggregate --help` lists the flags",
    ]


def test_a_name_may_hold_a_comma_or_be_a_number(aggregate, tmp_path):
    (tmp_path / "in.csv").write_text('a,b,"a,b",1\nw,x,y,z\n')
    assert aggregate("--by", "a,b", "--by", "1") == "y\tz\t1\n"


def test_the_hint_for_a_repeated_name_works_on_the_command_line(aggregate, tmp_path):
    (tmp_path / "in.csv").write_text("item,item\ntea,hot\n")
    assert "--header --names" in aggregate("--by", "item", status=1)
    assert aggregate("--by", "kind", "--header", "--names", "item,kind") == "hot\t1\n"


def test_filters_days_and_ordering_import_nothing_heavy(aggregate):
    flags = ["--day", "when", "--date-format", "%d/%m/%Y", "--where", "amount>20", "--limit", "1"]
    flags += ["--order-by", "day desc", "--csv", "-"]
    command = [sys.executable, "-Ximporttime", "-m", "fastmr", "aggregate", "in.csv", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == "day,count\n2024-04-01,1\n"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "fastmr._tables" in imported
    assert not imported & {"numpy", "pyarrow", "numba"}
