"""Joins: what they count, which keys match, and that a shuffled one cannot be told apart."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import fastmr as mr
from fastmr.cli import main

TIGHT = (56 << 20) + 64  # It leaves no room for a table, so every join is shuffled.
BOTH_WAYS = pytest.mark.parametrize("memory", [None, TIGHT], ids=["in memory", "shuffled"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, *lines):
    with open(name, "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return name


def rows_of(*arguments, **options):
    return [row for _, row in mr.select(*arguments, **options)]


def keyed(name, keys):
    """A table with these keys, and their numbers. A list of strings is a CSV's cells."""
    if isinstance(keys, list):
        return written(f"{name}.csv", f"key,{name}", *(f"{k},{i}" for i, k in enumerate(keys)))
    return pa.table({"key": keys, name: [str(i) for i in range(len(keys))]})


@BOTH_WAYS
@pytest.mark.parametrize("how", ["inner", "left"])
def test_rows_without_a_match_and_repeated_keys_are_counted(memory, how):
    left, right = keyed("a", ["x", "", "y", "z", "x"]), keyed("b", ["x", "", "y", "x", ""])
    result = mr.select(left, join=mr.Join(right, "key", how), columns=["a", "b"], memory=memory)
    kept = [("1", ""), ("2", "2"), ("3", "")] if how == "left" else [("2", "2")]
    assert [row for _, row in result] == [("0", "0"), ("0", "3"), *kept, ("4", "0"), ("4", "3")]
    fate = "kept, without its columns" if how == "left" else "left out"
    assert sorted(map(str, result.passed_over)) == [
        "1 key found more than once in b.csv",
        f"2 rows with no match in b.csv {fate}",
        "2 rows with several matches in b.csv repeated for each",
    ]
    assert (result.counters["MAP_INPUT_RECORDS"], len(result.steps)) == (12, 1)


DAYS = [date(2024, 3, 1), date(2024, 3, 2)]
MIDNIGHTS = [datetime(2024, 3, 1), datetime(2024, 3, 2)]
WIDE = 10**37
EQUAL_KEYS = {
    "whole numbers": [
        ["7", "-80"],
        ["7.0", "-80.00"],
        ["007", "-080"],
        pa.array([7, -80], pa.int8()),
        pa.array([7.0, -80.0]),
        pa.array([Decimal("7.00"), Decimal(-80)]),
    ],
    "numbers as text": [pa.array([7, 80]), pa.array(["7.0", "80", "A9"])],
    "numbers among codes": [pa.array([7, 80]), ["7", "80.0", "A9"]],
    "fractions": [
        ["0.1", "0"],
        pa.array([0.1, -0.0]),
        pa.array([0.1, 0], pa.float32()),
        pa.array([Decimal("0.100"), 0]),
    ],
    "wide numbers": [[f"{WIDE}", "1"], [f"{WIDE}.0", "1.0", f"{WIDE + 1}"]],
    "dates": [
        ["2024-03-01", "2024-03-02"],
        ["2024-03-01 00:00:00", "2024-03-02 00:00:00"],
        pa.array(DAYS),
        pa.array(MIDNIGHTS, pa.timestamp("ns")),
    ],
    "dates as text": [pa.array(DAYS), pa.array(["2024-03-01", "2024-03-02", "2024-03-02 09:30"])],
}


@pytest.mark.parametrize("forms", EQUAL_KEYS.values(), ids=EQUAL_KEYS)
def test_keys_that_differ_only_in_type_match(forms):
    for own in forms:
        for other in (form for form in forms if form is not own):
            join = mr.Join(keyed("b", other), "key")
            found = rows_of(keyed("a", own), join=join, columns=["a", "b"])
            assert found == [("0", "0"), ("1", "1")], (own, other)


@pytest.mark.parametrize(
    ("own", "other"),
    [
        (["007", "08"], ["07", "008"]),
        (["1.10", "v2"], ["1.1", "v3"]),
        (["9007199254740993"], pa.array([2.0**53])),
        (["2024-03-01 09:30"], pa.array(DAYS)),
    ],
)
def test_keys_that_only_look_alike_do_not_match(own, other):
    assert rows_of(keyed("a", own), join=mr.Join(keyed("b", other), "key")) == []


@pytest.mark.parametrize(
    ("own", "other", "message"),
    [
        (["20240301"], pa.array(DAYS), '"key" holds numbers, and "key" of table 2 holds dates'),
        (["01/03/2024"], pa.array(DAYS), 'a.csv:2: "key" is joined to dates'),
        (["true"], pa.array([True]), "holds booleans"),
        (["2024-03-01"], pa.array([datetime(2024, 3, 1, tzinfo=UTC)]), "times with a zone"),
        (["1"], pa.array([[1]]), "other values"),
    ],
)
def test_keys_that_cannot_be_compared_are_refused(own, other, message):
    with pytest.raises(mr.FastMRError, match=message):
        mr.select(keyed("a", own), join=mr.Join(keyed("b", other), "key"))


@BOTH_WAYS
def test_a_key_with_very_many_matches_gives_them_all_in_order(memory):
    left, right = keyed("a", ["x", "y", "x"] * 4), keyed("b", ["x"] * 9000)
    result = mr.select(left, join=mr.Join(right, "key"), columns=["a", "b"], memory=memory)
    table = result.to_arrow().cast(pa.schema({"a": pa.int64(), "b": pa.int64()})).to_pydict()
    assert table["a"] == [a for a in range(12) if a % 3 != 1 for _ in range(9000)]
    assert table["b"] == [*range(9000)] * 8


@BOTH_WAYS
def test_a_number_too_wide_for_a_cell_is_carried_whole(memory):
    right = written("b.csv", "key,n", "x,1.5", f"y,{WIDE}")
    join, sums = mr.Join(right, "key", "left"), [mr.Sum("n")]
    result = mr.aggregate(keyed("a", [*"xyzy"]), join=join, by="key", metrics=sums, memory=memory)
    assert list(result) == [("x", 1.5), ("y", 2 * WIDE), ("z", None)]


def test_a_join_leaves_codes_distinct_though_they_are_summed_too():
    join = mr.Join(written("b.csv", "key,code", "x,007", "y,7"), "key")
    metrics = [mr.Sum("code"), mr.CountDistinct("code")]
    assert list(mr.aggregate(keyed("a", [*"xy"]), join=join, metrics=metrics)) == [(None, (14, 2))]


def test_a_name_on_both_sides_gets_a_suffix():
    left, right = {"id": [1], "n": [2]}, {"id": [1], "n": [3], "n_right": [4]}
    table = mr.select(left, join=mr.Join(right, "id")).to_arrow()
    assert table.to_pylist() == [{"id": 1, "n": 2, "n_right_right": 3, "n_right": 4}]


def test_each_flag_belongs_to_the_join_before_it_and_a_type_to_the_files_that_have_it(capfd):
    written("sales.csv", "code,shop", "07,1", "7,2")
    written("items.csv", "id;name", "07;tea", "7;upma")
    written("shops.csv", "shop,city", "1,Goa")
    joins = "--join items.csv --on code=id --join shops.csv --on shop --left --type id:text"
    assert main(f"select sales.csv {joins} --columns name,city --csv - -q".split()) == 0
    out, err = capfd.readouterr()
    assert out == "name,city\ntea,Goa\nupma,\n"
    assert err == "1 row with no match in shops.csv kept, without its columns\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--join b.csv", "--join b.csv names no key"),
        ("--join b.csv --on a", 'b.csv has no column "a" to join on'),
        ("--join b.csv --on key --type c:int", '--type names the column "c"'),
        ("--join b.csv --on key --csv b.csv --overwrite", "input"),
    ],
)
def test_mistakes_are_explained(flags, message, capfd):
    assert (
        main(["select", keyed("a", ["x"]), *flags.replace("b.csv", keyed("b", ["x"])).split()]) == 1
    )
    assert message in capfd.readouterr().err
