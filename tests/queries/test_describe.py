"""`describe`, on files as people save them and on tables."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

import fastmr as mr
from fastmr.cli import main


def facts(description):
    return {
        name: (type, missing, examples) for name, type, missing, examples, _ in description.columns
    }


def test_each_file_has_its_dialect_and_each_column_its_meaning(tmp_path):
    (tmp_path / "a.csv").write_text("Sales\n\nzip;price;day\n007;1.234,5 €;13/04/2024\n010;NA;\n")
    (tmp_path / "b.csv").write_text("zip\tnote\n011\t\x1b[2J\n")
    found = mr.describe(mr.Csv(tmp_path, date_format="%d/%m/%Y"))
    assert facts(found) == {
        "zip": ("text", 0, ["007", "010", "011"]),
        "price": ('number (decimal ",", thousands ".", unit "€")', 2, ["1.234,5 €"]),
        "day": ("date (%d/%m/%Y)", 2, ["13/04/2024"]),
        "note": ("text", 2, ["\x1b[2J"]),
    }
    dialects = [(each["delimiter"], each.get("lines_above")) for each in found.dialects.values()]
    assert (dialects, found.rows, found.is_whole) == ([(";", 1), ("\t", None)], 3, True)
    assert "\x1b" not in str(found)


def test_it_reads_only_a_sample(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n" + "1,\n" * 400_000 + "too,many,cells\n")
    found = mr.describe(tmp_path)
    assert (found.rows, found.is_whole, found.problems) == (10_000, False, [])


def test_what_would_stop_a_job_is_reported(tmp_path):
    (tmp_path / "in.csv").write_text("a,day\n1,03/04/2024\n2,x,y\n3,05/04/2024\n")
    printed = str(mr.describe(tmp_path))
    assert "in.csv:3" in printed
    assert "day: it seems to hold dates" in printed


def test_parquet_tables_and_json_lines(tmp_path):
    table = pa.table({"n": [1, None], "tags": [["a"], None]})
    pq.write_table(table, tmp_path / "in.parquet")
    for given in table, table.to_reader(), tmp_path / "in.parquet":
        assert facts(mr.describe(given))["n"] == ("int64", 1, ["1"])
    (tmp_path / "in.jsonl").write_text('{"page": {"ms": 5}}\n{"user": "a", "new": true}\n')
    assert facts(mr.describe(tmp_path / "in.jsonl")) == {
        "page.ms": ("number", 1, ["5"]),
        "user": ("text", 1, ["a"]),
        "new": ("boolean", 1, ["true"]),
    }


def test_the_command_prints_json(tmp_path, capfd):
    (tmp_path / "in.csv").write_text("1,x\n2,?\n")
    assert main(["describe", str(tmp_path), "--names", "n,s", "--type", "n:int", "--json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert [(each["name"], each["type"]) for each in printed["columns"]] == [
        ("n", "int"),
        ("s", "text"),
    ]


def test_a_jobs_own_parts_have_no_header(tmp_path):
    mr.aggregate({"k": ["a", "b"]}, tmp_path / "out", by="k")
    found = mr.describe(tmp_path / "out")
    assert ([each["header"] for each in found.dialects.values()], found.rows) == ([False], 2)
