"""`select`: cells that come out unchanged, reading no more than it must, files and folders."""

import csv
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.cli import main
from fastmr.thresholds import THRESHOLDS

AWKWARD = 'id,price,note\n007,1.50,NA\n2,1e3,"a,b"\n3,,"say ""hi"""\n4,-0.0,"two\nlines"\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files_in(folder):
    found = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.mark.parametrize("flags", ["", "--order-by id", "--per id --limit 1", "--limit 9"])
def test_cells_come_out_as_they_went_in(flags):
    Path("in.csv").write_text(AWKWARD)
    assert main(f"select in.csv {flags} --csv out.csv".split()) == 0
    header, first, rest = AWKWARD.split("\n", 2)
    moved = f"{header}\n{rest}{first}\n"
    assert Path("out.csv").read_text() == (moved if "order" in flags else AWKWARD)


def test_a_csv_file_is_quoted_and_guarded_only_where_it_must_be(capfd):
    rng = random.Random(1)
    odd = ["a,b", 'q"', "=1+1", "-5", " @x", "a;b", "", "x" * 300]
    rows = [[rng.choice(odd) if rng.random() < 0.01 else "é" for _ in "abc"] for _ in range(3000)]
    pq.write_table(pa.table(list(zip(*rows, strict=True)), names=[*"abc"]), "in.parquet")
    assert main(["select", "in.parquet", "--csv", "out.csv"]) == 0
    guarded = [["'" * (cell in ("=1+1", " @x")) + cell for cell in row] for row in rows]
    with open("out.csv", newline="", encoding="utf-8") as file:
        assert list(csv.reader(file)) == [[*"abc"], *guarded]
    count = sum(cell.startswith("'") for row in guarded for cell in row)
    assert f"{count} cells got an apostrophe" in capfd.readouterr().err


def test_a_failure_leaves_an_earlier_file_alone():
    Path("in.csv").write_text("n,m\n1,2\n3,4,5\n")
    Path("out.csv").write_text("earlier")
    assert main(["select", "in.csv", "--csv", "out.csv", "--overwrite"]) == 1
    assert files_in(".").keys() == {"in.csv", "out.csv"}
    assert Path("out.csv").read_text() == "earlier"


def test_no_rows_still_give_a_header():
    Path("in.csv").write_text("n,m\n1,2\n")
    for flags in ("--where n>5", "--limit 0", "--where n>5 --order-by m"):
        assert main(f"select in.csv {flags} --csv out.csv --overwrite".split()) == 0
        assert Path("out.csv").read_text() == "n,m\n"


def test_a_folder_of_no_files_gives_an_empty_file():
    Path("none").mkdir()
    assert main(["select", "none", "--csv", "out.csv"]) == 0
    assert Path("out.csv").read_text() == ""


def test_a_limit_alone_stops_reading():
    Path("in.csv").write_text("n,m\n" + "1,2\n" * 1_000_000 + "a bad row\n")
    result = mr.select("in.csv", limit=2, workers=2)
    assert list(result) == [(None, ("1", "2"))] * 2
    assert result.counters["MAP_INPUT_RECORDS"] < 300_000


def test_too_many_groups_to_remember_give_the_same_file(monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 1 << 18)
    keys = [f"{n * 7919 % 150_001}x" for n in range(250_000)]
    Path("in.csv").write_text("key,n\n" + "".join(f"{key},{n}\n" for n, key in enumerate(keys)))
    roomy = mr.select("in.csv", "roomy", per="key", limit=1)
    tight = mr.select("in.csv", "tight", per="key", limit=1, memory="57MB")
    assert ("order" in roomy.seconds, "order" in tight.seconds) == (False, True)
    first = "".join(f"{key}\t{n}\n" for n, key in enumerate(keys[:150_001])).encode()
    assert files_in("roomy") == files_in("tight") == {"_SUCCESS": b"", "part-00000": first}


def test_keys_that_share_all_but_their_last_digits_are_told_apart():
    rng = random.Random(2)
    keys = ["".join(rng.choices("0169:/a", k=rng.randrange(5))) for _ in range(5000)]
    result = mr.select({"key": keys}, per="key", limit=1)
    assert [key for _, (key,) in result] == list(dict.fromkeys(keys))


def test_categories_sort_by_their_ranks():
    sizes = pa.DictionaryArray.from_arrays([2, None, 0, 1], ["S", "M", "L"], ordered=True)
    result = mr.select(pa.table({"size": sizes}), order_by="size desc")
    assert [size for _, (size,) in result] == ["L", "M", "S", None]


def test_a_number_too_long_to_sort_by_is_refused():
    Path("in.csv").write_text(f"n\n1\n{'9' * 40}\n")
    with pytest.raises(mr.InputError, match="too long to be compared"):
        mr.select("in.csv", order_by="n")


def test_each_value_gets_a_folder_that_hive_would_name_alike():
    table = {"place": ["a/b", None, "..", "é 50%", "a/b", ""], "n": [5, 4, 3, 2, 1, 0]}
    result = mr.select(table, "out", partition_by="place", columns="n", order_by="n")
    assert files_in("out") == {
        "_SUCCESS": b"",
        "place=../part-r-00000": b"3\n",
        "place=__HIVE_DEFAULT_PARTITION__/part-r-00000": b"0\n4\n",
        "place=a%2Fb/part-r-00000": b"1\n5\n",
        "place=é 50%25/part-r-00000": b"2\n",
    }
    assert len(result.named["place=a%2Fb/part"]) == 2


@pytest.mark.parametrize("output_format", ["csv", "parquet"])
def test_folders_can_be_replaced_and_read_back(output_format):
    table = {"a": ["x", "y", "x", "x"], "b": ["p", "p", "q", "p"], "c": [*"hijk"]}
    options = {"partition_by": ["a", "b"], "output_format": output_format, "overwrite": True}
    mr.select({**table, "a": ["z"] * 4}, "out", **options)
    mr.select(table, "out", limit=3, **options)
    found = mr.select("out", columns=[*"abc"], order_by="c")
    assert [row for _, row in found] == [("x", "p", "h"), ("y", "p", "i"), ("x", "q", "j")]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--per n", "per needs a limit"),
        ("--order-by cost", 'no column named "cost"'),
        ("--columns n,cost", '"cost"'),
        ("--partition-by n", "name the one that holds them with -o"),
        ("--limit -1", "limit must be"),
    ],
)
def test_mistakes_are_explained(flags, message, capfd):
    Path("in.csv").write_text("n,m\n1,2\n")
    assert main(f"select in.csv {flags}".split()) == 1
    assert message in capfd.readouterr().err
