import datetime
import gzip
import json
import random
from collections import Counter, namedtuple
from decimal import Decimal

import pytest

import fastmr as mr
from fastmr._core import Column, JsonFields, Kind
from fastmr.cli import main

NAMES = ["a", "b", "é\n", "a rather long name for a field", "p.a", "p.q.b", "p"]


def saved(folder, lines, name="in.jsonl"):
    text = "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in lines)
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def any_value(draw, depth):
    kind = draw.randrange(8 if depth < 3 else 6)
    if kind < 2:
        return "".join(draw.choices('ab "\\/\t\0é€😀{}[],:', k=draw.choice([0, 1, 5, 70])))
    if kind < 4:
        return draw.choice([0, -7, 10**30, 12345678, 1.5, -2e-9, 1e300])
    if kind < 6:
        return draw.choice([None, True, False])
    return (
        [any_value(draw, depth + 1)] * draw.randrange(3) if kind == 6 else any_object(draw, depth)
    )


def any_object(draw, depth=0):
    keys = [key for key in (*NAMES[:4], "p", "q") if draw.random() < 0.5]
    return {key: any_value(draw, depth + 1) for key in keys}


def field_of(value, name):
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return None if isinstance(value, dict) else value


def parsed(line):
    try:
        value = json.loads(line.decode(), strict=False)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


@pytest.mark.parametrize("seed", range(4))
def test_fields_are_cut_and_lines_are_refused_as_the_json_module_does(seed):
    draw, lines = random.Random(seed), []
    for _ in range(150):
        spacing = draw.choice([(",", ":"), (", ", ": "), (" ,\t", " : ")])
        line = json.dumps(any_object(draw), ensure_ascii=seed % 2, separators=spacing).encode()
        lines += [line, line]
        for _ in range(6):  # These begin as a line that the reader has learnt.
            at = draw.randrange(len(line) + 1)
            patch = draw.choice([b"", b"", *(bytes([byte]) for byte in b'"\\{}[],:0.e- \xff')])
            lines.append(line[:at] + patch + (line[at + 1 :] if draw.random() < 0.9 else b""))
    cells, faulty = JsonFields(NAMES).cut(Column.of(Kind.RAW, lines))
    for row, line in enumerate(lines):
        value = parsed(line)
        if value is not None and any(
            0xD800 <= ord(c) < 0xE000 for c in json.dumps(value, ensure_ascii=False)
        ):
            continue
        assert (row in faulty) == (value is None), line
        for name, column in zip(NAMES, cells, strict=True) if value is not None else ():
            wanted, cell = field_of(value, name), column[row]
            assert (cell if cell is None or isinstance(wanted, str) else json.loads(cell)) == wanted


EVENTS = [
    {"user": "ana", "page": {"ms": 10, "url": "/a"}, "ok": True, "at": "2024-03-01T10:00:00"},
    {"page": {"url": "/b", "ms": 2.5}, "user": "bé", "ok": False, "at": "2024-04-01T10:00:00"},
    {"user": "ana", "page": None, "ok": True, "tags": ["x", 1], "at": "2024-03-09T10:00:00"},
    {"user": "", "page": {"ms": 1}, "ok": True},
    {"user": None, "page": {"ms": "4"}},
]


@pytest.mark.parametrize("name", ["in.jsonl", "in.NDJSON", "in.jsonl.gz"])
def test_nested_fields_are_columns_and_null_is_not_the_empty_string(tmp_path, name):
    path = saved(tmp_path, EVENTS, name)
    if name.endswith(".gz"):
        path.write_bytes(gzip.compress(path.read_bytes()))
    found = mr.aggregate(path, by="user", metrics=[mr.Sum("page.ms")])
    assert dict(found) == {"": 1, "ana": 10, "bé": Decimal("2.5"), None: 4}


def test_booleans_and_dates_are_compared_as_such(tmp_path, capfd):
    path = str(saved(tmp_path, EVENTS))
    flags = ["--by", "user", "--count", "--where", "ok=true", "--where", "at<2024-03-05", "-q"]
    assert main(["aggregate", path, *flags]) == 0
    assert capfd.readouterr().out == "ana\t1\n"


def test_a_mark_crlf_and_blank_lines_change_nothing(tmp_path):
    path = saved(tmp_path, [EVENTS[0], "", " ", EVENTS[2]])
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    found = mr.aggregate(path, by="user", metrics=[mr.Count()])
    assert (dict(found), found.counters["MAP_INPUT_RECORDS"]) == ({"ana": 2}, 2)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ('{"k": "a", "v": 1', "is not JSON: expecting ',' delimiter at character 18"),
        ("[1]", "is JSON, but not an object"),
        ('{"k": "a", "v": "many"}', 'the field "v" is not a number: "many"'),
        ('{"k": "\\ud83d", "v": 1}', "holds half of a surrogate pair"),
        ('{"k": "a", "x": ' + "[" * 5000 + "]" * 5000 + "}", "nested over 200 deep"),
    ],
    ids=range(5),
)
def test_a_bad_line_stops_the_job_or_is_counted_and_saved(tmp_path, line, problem):
    path = saved(tmp_path, [{"k": "a", "v": 1}, line, {"k": "a", "v": 2}])
    with pytest.raises(mr.InputError, match=r"in\.jsonl:2") as stopped:
        mr.aggregate(path, by="k", metrics=[mr.Sum("v")])
    assert problem in str(stopped.value)
    given = mr.JsonLines(path, on_bad_rows="skip", save_bad_rows=tmp_path / "bad.csv")
    found = mr.aggregate(given, by="k", metrics=[mr.Sum("v")])
    assert (dict(found), found.counters["BAD_ROWS_SKIPPED"]) == ({"a": 3}, 1)
    assert "in.jsonl" in (tmp_path / "bad.csv").read_text()


@pytest.mark.parametrize("indent", [None, 2])
def test_one_long_document_is_named_as_such(tmp_path, indent):
    with pytest.raises(mr.InputError, match="is one JSON document"):
        mr.aggregate(
            saved(tmp_path, [json.dumps(EVENTS, indent=indent)]), by="user", metrics=[mr.Count()]
        )


def test_a_field_that_the_sample_missed_can_be_named(tmp_path):
    lines = ['{"k": "' + "a" * 100 + '"}'] * 90_000
    lines[1000] = '{"k": "b", "rare": 5}'
    path = saved(tmp_path, lines)
    with pytest.raises(mr.InputError, match="--type 'rare:text'"):
        mr.aggregate(path, by="rare", metrics=[mr.Count()])
    found = mr.aggregate(mr.JsonLines(path, types={"rare": int}), by="rare", metrics=[mr.Count()])
    assert dict(found) == {5: 1, None: 89_999}


def test_a_mapper_gets_each_object(tmp_path):
    job = mr.Job(lambda offset, event: [(offset, event)], num_reducers=0)
    found = list(job.run(mr.JsonLines(saved(tmp_path, EVENTS))))
    assert [event for _, event in found] == EVENTS
    assert found[1][0] == len(json.dumps(EVENTS[0])) + 1


Total = namedtuple("Total", "low high")


def as_dict(key, values):
    values = list(values)
    yield key, {"low": min(values), "high": max(values)}


def as_named_tuple(key, values):
    values = list(values)
    yield key, Total(min(values), max(values))


@pytest.mark.parametrize("reducer", [as_dict, as_named_tuple])
@pytest.mark.parametrize("output_format", ["csv", "jsonl", "parquet"])
def test_named_columns_can_be_fed_back(tmp_path, reducer, output_format):
    keys = ["#x", " a,b", 'q"\n', "=1", "key", "Total"]
    job = mr.Job(reducer=reducer, num_reducers=9, output_format=output_format)
    for _ in range(2):
        result = job.run([(k, n) for k in keys for n in (1, 5)], tmp_path / "out", overwrite=True)
    assert result.to_arrow().column_names == ["key", "low", "high"]
    assert dict(
        mr.aggregate(tmp_path / "out", by="key", metrics=[mr.Sum("high")])
    ) == dict.fromkeys(keys, 5)


def test_dicts_come_back_from_parquet_as_dicts(tmp_path):
    mr.Job(reducer=as_dict, output_format="parquet").run([("a", 1), ("a", 3)], tmp_path / "out")
    again = mr.Job(lambda key, value: [(key, value)], num_reducers=0).run(mr.load(tmp_path / "out"))
    assert list(again) == [("a", {"low": 1, "high": 3})]


def test_python_values_are_written_as_json(tmp_path):
    row = {
        "text": 'é"\\\n\0',
        "exact": Decimal("1.10"),
        "real": 5e7,
        "flag": True,
        "none": None,
        "day": datetime.date(2024, 1, 2),
        "inner": {"list": [1, Total(2, Decimal("0.1"))], "counts": Counter("aa")},
    }
    mr.Job(num_reducers=0, output_format="jsonl").run([("7", row)], tmp_path / "out")
    assert (tmp_path / "out/part-m-00000.jsonl").read_text(encoding="utf-8") == (
        r'{"key":"7","text":"é\"\\\n\u0000","exact":1.10,"real":50000000.0,"flag":true,'
        '"none":null,"day":"2024-01-02","inner":{"list":[1,{"low":2,"high":0.1}],'
        '"counts":{"a":2}}}\n'
    )


def test_a_csv_part_refuses_a_column_that_its_header_lacks(tmp_path):
    job = mr.Job(lambda n, _: [(n, {"a" if n < 99_999 else "b": n})], num_reducers=0)
    with pytest.raises(mr.OutputError, match='the column "b" first appears after'):
        job.replace(output_format="csv").run([(n, 0) for n in range(100_000)], tmp_path / "out")


def test_text_parts_are_read_whole_with_no_header(tmp_path):
    pairs = [("a", 1), ("b", 2), ("#c", 4), ("total", 7)]
    mr.Job(num_reducers=3).run(pairs, tmp_path / "out")
    assert dict(mr.aggregate(tmp_path / "out", by=0, metrics=[mr.Sum(1)])) == dict(pairs)


def test_a_part_that_has_a_header_is_still_read_by_its_names(tmp_path):
    (tmp_path / "part-00000").write_text("k,v\na,1\na,2\n")
    assert dict(mr.aggregate(tmp_path, by="k", metrics=[mr.Sum("v")])) == {"a": 3}


def test_run_writes_a_python_jobs_rows_as_one_csv(tmp_path):
    (tmp_path / "job.py").write_text(
        "import fastmr as mr\n"
        "job = mr.Job(lambda _, line: [(None, {'line': line, 'size': len(line)})], num_reducers=0)"
    )
    words = ["run", tmp_path / "job.py", saved(tmp_path, ["ab"]), "--csv", tmp_path / "rows.csv"]
    assert main(list(map(str, words))) == 0
    assert (tmp_path / "rows.csv").read_text() == "line,size\nab,2\n"


def test_a_field_of_booleans_may_be_null_or_absent(tmp_path):
    lines = [{"id": 1, "ok": True}, {"id": 2, "ok": None}, {"id": 3, "ok": False}, {"id": 4}]
    path = saved(tmp_path, lines)

    def ids(**choice):
        return mr.select(path, columns="id", **choice).to_arrow()["id"].to_pylist()

    assert ids(filter="ok") == ids(where=[("ok", "==", True)]) == ["1"]
    assert ids(filter="ok == False") == ids(where=[("ok", "!=", True)]) == ["3"]
    assert ids(filter="ok is None") == ["2", "4"]
    assert list(mr.aggregate(path, metrics=[mr.Min("ok"), mr.Max("ok")])) == [(None, (False, True))]


def test_a_name_with_a_dot_in_it_is_written_as_it_was_read(tmp_path):
    line = {"http.code": 200, "page": {"ms": 3, "a.b": {"c": 1}}, "x.y": {"z": True}}
    mr.select(saved(tmp_path, ["", {}, line]), tmp_path / "out", output_format="jsonl")
    [part] = (tmp_path / "out").glob("part-*")
    assert json.loads(part.read_text().splitlines()[1]) == line


def test_min_and_max_of_text(tmp_path):
    lines = [{"city": "Goa", "day": "2024/02/04"}, {}, {"city": "Agra", "day": "2023/12/31"}]
    metrics = [mr.Min("city"), mr.Max("city"), mr.Max("day"), mr.Last("city", by="day")]
    result = mr.aggregate(saved(tmp_path, lines), metrics=metrics)
    assert list(result) == [(None, ("Agra", "Goa", "2024/02/04", "Goa"))]
