"""Words such as NA, in columns that show no other value."""

import json

import pytest

import fastmr as mr
from fastmr.formats.csv.options import USUAL_MISSING

WORDS = [*USUAL_MISSING, "na", "Null"]


@pytest.fixture(params=["csv", "jsonl"])
def table(request, tmp_path):
    def write(cells, name="left"):
        path = tmp_path / f"{name}.{request.param}"
        if request.param == "csv":
            lines = ["id,c", *(f"{i},{cell or ''}" for i, cell in enumerate(cells))]
        else:
            lines = [json.dumps({"id": i, "c": cell}) for i, cell in enumerate(cells)]
        path.write_text("\n".join(lines) + "\n")
        return str(path)

    return write


def ids(path, **options):
    return [int(row["id"]) for row in rows(path, **options)]


def rows(path, **options):
    return mr.select(path, **options).to_arrow().to_pylist()


@pytest.mark.parametrize("others", [[None], ["US"], ["5", "7"], ["2024-03-31"]])
def test_each_word_equals_itself_whatever_else_the_column_holds(table, others):
    path = table([*WORDS, *others])
    for at, word in enumerate(WORDS):
        assert ids(path, filter=f"c == {word!r}") == ids(path, where=[("c", "==", word)]) == [at]
    assert ids(path, filter=f"c in {WORDS[:2]!r}") == [0, 1]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ('c != "US"', [0, 1]),
        ('c.startswith("N")', [0]),
        ('c.upper() == "NULL"', [1]),
        ('"A" in c', [0]),
        ("len(c) == 2", [0]),
        ("c is None", [0, 1, 2]),
        ("c > 5", []),
        ("int(c) > 5", []),
        ("(c or 0) == 0", [0, 1, 2]),
        ('c >= "2024-01-01"', []),
    ],
)
def test_words_are_text_where_text_is_wanted_and_otherwise_missing(table, condition, expected):
    assert ids(table(["NA", "null", None]), filter=condition) == expected


def test_computed_columns_keep_the_words(table):
    path = table(["NA", None])
    let = {"copy": "c", "either": 'c or "-"', "label": 'f"<{c}>"', "twice": "c * 2"}
    found = rows(path, let=let, columns=list(let))
    assert [list(row.values()) for row in found] == [
        ["NA", "NA", "<NA>", None],
        [None, "-", None, None],
    ]
    totals = mr.aggregate(path, let={"copy": "c"}, metrics=[mr.Count("copy"), mr.Sum("copy")])
    assert list(totals) == list(mr.aggregate(path, metrics=[mr.Count("c"), mr.Sum("c")]))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (["NA", None], ["US", "NA"], [0]),
        (["US", "NA"], ["NA", None], [1]),
        (["NA", "null"], ["null"], [1]),
        (["NA"], ["5", "NA"], []),
    ],
)
def test_words_are_join_keys_unless_the_other_side_has_numbers(table, left, right, expected):
    assert ids(table(left), join=mr.Join(table(right, "right"), on="c")) == expected


@pytest.mark.parametrize(("value", "count"), [("US", 5000), ("5", 1)])
def test_a_value_outside_the_sample_settles_what_the_words_mean(tmp_path, value, count):
    lines = [json.dumps({"c": "NA", "pad": "x" * 2000})] * 5000
    lines[45] = json.dumps({"c": value})  # Between the first two places that are sampled.
    (tmp_path / "f.jsonl").write_text("\n".join(lines))
    totals = mr.aggregate(str(tmp_path / "f.jsonl"), metrics=[mr.Count("c")])
    assert totals.to_arrow().to_pylist() == [{"count_c": count}]
