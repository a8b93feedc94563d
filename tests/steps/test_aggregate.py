"""Built-in steps over CSV and lines, through the public API."""

import csv
import pickle
import random
from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import pytest
import reference

import fastmr as mr
from fastmr.runtime.map_task import MapPhase
from fastmr.thresholds import THRESHOLDS

ORDERS = Path(__file__).parents[2] / "data" / "canteen_orders.csv"
METRICS = [mr.Count(), mr.Sum("n"), mr.Min("n"), mr.Max("n"), mr.Mean("n")]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def rows_of(tmp_path, text, *metrics, by="k", **csv_options):
    (tmp_path / "in.csv").write_bytes(text.encode())
    result = mr.aggregate(
        mr.Csv(tmp_path / "in.csv", **csv_options), tmp_path / "out", by=by, metrics=metrics
    )
    return Path(result.parts[0]).read_bytes().decode()


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 3000)


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    rng = random.Random(3)
    keys = [rng.choice(["", "चाय", "a, b", "shared-start-" * 4]) + str(i) for i in range(900)]
    notes = ["", 'a "b"', "two\nlines", "1,2,3\r\n4,5,6\r\n"]
    rows = [
        (rng.choice(keys), rng.choice(notes), Decimal(rng.randint(-9999, 9999)) / 4)
        for _ in range(6000)
    ]
    path = tmp_path_factory.mktemp("sales") / "sales.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("k", "note", "n"), *rows])
    groups = defaultdict(list)
    for key, _, number in rows:
        groups[key].append(number)
    expected = {f"part-r-{number:05}": b"" for number in range(3)} | {"_SUCCESS": b""}
    for key in sorted(groups, key=str.encode):
        found = groups[key]
        mean = reference.java_real(float(Fraction(sum(found)) / len(found)))
        line = f"{key}\t{len(found)}\t{sum(found)}\t{min(found)}\t{max(found)}\t{mean}\n"
        expected[f"part-r-{reference.hash_partition(key, 3):05}"] += line.encode()
    return path, expected


@pytest.mark.parametrize("plan", ["fold", "sort"])
@pytest.mark.parametrize("workers", [1, 2, 7])
@pytest.mark.parametrize("shipped", [False, True])
def test_the_bytes_depend_on_neither_workers_plan_nor_where_runs_lie(
    sales, tmp_path, monkeypatch, small_pieces, plan, workers, shipped
):
    written = []
    if shipped:  # A task that has been pickled can keep no run in memory.

        def run_a_copy(*given, run=MapPhase.run, farm=None):
            outputs = run(*pickle.loads(pickle.dumps(given)))
            written.extend(isinstance(runs.blocks, str) for o in outputs for runs in o.runs)
            return pickle.loads(pickle.dumps(outputs))

        monkeypatch.setattr(MapPhase, "run", run_a_copy)
    path, expected = sales
    result = mr.aggregate(
        path, tmp_path / "out", by="k", metrics=METRICS, num_reducers=3,
        workers=workers, plan=plan,
    )  # fmt: skip
    assert files_in(tmp_path / "out") == expected
    assert result.counters["MAP_INPUT_RECORDS"] == 6001
    assert result.counters["REDUCE_INPUT_RECORDS"] == 6000
    assert (result.plan, any(written)) == (plan, shipped)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_piece_that_starts_inside_a_quoted_csv_is_read_again(tmp_path, small_pieces, workers):
    inner = "".join(f"inner,{i},x\n" for i in range(4000))
    text = f'k,n,note\nouter,1,x\nouter,2,"{inner}inner,0,x"\nouter,3,x\n'
    (tmp_path / "in.csv").write_text(text)
    result = mr.aggregate(tmp_path / "in.csv", by="k", metrics=mr.Sum("n"), workers=workers)
    assert list(result) == [("outer", 6)]


def test_the_first_bad_line_is_the_one_reported(tmp_path, small_pieces):
    lines = ["k,n", *(f"a,{'x' if i >= 5000 else i}" for i in range(9000))]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    with pytest.raises(mr.InputError, match=r"in.csv:5002: column 2 \(n\) is not a number"):
        mr.aggregate(tmp_path / "in.csv", by="k", metrics=mr.Sum("n"), workers=7)


def test_the_canteen_job_has_hadoops_counters(tmp_path):
    job = mr.Job(
        mr.Columns(key="item", value="amount"),
        [mr.Count(), mr.Sum()],
        num_reducers=3,
        map_types=(mr.Text, mr.IntWritable),
    )
    result = job.run(ORDERS, tmp_path / "out")
    assert [Path(part).stat().st_size for part in result.parts] == [0, 79, 38]
    assert result.counters == {
        "MAP_INPUT_RECORDS": 300001,
        "MAP_OUTPUT_RECORDS": 300000,
        "MAP_OUTPUT_BYTES": 2999986,
        "COMBINE_INPUT_RECORDS": 0,
        "COMBINE_OUTPUT_RECORDS": 0,
        "REDUCE_INPUT_GROUPS": 6,
        "REDUCE_INPUT_RECORDS": 300000,
        "REDUCE_OUTPUT_RECORDS": 6,
    }
    assert [task.records for task in result.tasks if task.phase == "reduce"] == [0, 200125, 99875]


def test_decimals_add_exactly_and_print_at_their_keys_largest_scale(tmp_path):
    text = "k,n\na,0.10\na,0.2\nb,1\nb,2\nc,1e3\nd,-0.5\nd,0.5\n"
    assert rows_of(tmp_path, text, mr.Sum("n")) == "a\t0.30\nb\t3\nc\t1000\nd\t0.0\n"


def test_sums_never_wrap(tmp_path):
    big = 10**35 - 1
    text = "k,n\n" + f"a,{2**63 - 1}\n" * 3 + f"b,{big}\n" * 20 + f"c,{10**60}\nc,0.5\n"
    expected = f"a\t{3 * (2**63 - 1)}\nb\t{20 * big}\nc\t{10**60}.5\n"
    assert rows_of(tmp_path, text, mr.Sum("n")) == expected


def test_floats_add_in_value_order(tmp_path):
    text = "k,n\na,0.1\na,0.2\na,0.3\n"  # Hadoop gives one key's values backwards.
    assert rows_of(tmp_path, text, mr.Sum("n"), types={"n": float}) == f"a\t{0.3 + 0.2 + 0.1}\n"


@pytest.mark.parametrize("keys", [5, 70_000])
def test_floats_in_input_order_add_alike_however_many_keys(tmp_path, small_pieces, keys):
    rng = random.Random(keys)
    rows = [(f"{i % keys:05}", rng.random()) for i in range(2 * keys + 3000)]
    (tmp_path / "in.csv").write_text("k,n\n" + "".join(f"{k},{n}\n" for k, n in rows))
    sums = defaultdict(float)
    for key, number in rows:
        sums[key] += number
    job = mr.Job(mr.Columns("k", "n"), mr.Sum(), value_order="input")
    result = job.run(mr.Csv(tmp_path / "in.csv", types={"n": float}), workers=3)
    assert (list(result), result.plan) == (list(sums.items()), "fold")


def test_missing_values_are_skipped_and_print_as_empty_fields(tmp_path):
    text = "k,n\na,\na,4\nb,\n,1\n"
    expected = "\t1\t1\t1\t1\t1.0\t1\na\t2\t4\t4\t4\t4.0\t1\nb\t1\t\t\t\t\t0\n"
    assert rows_of(tmp_path, text, *METRICS, mr.Count("n")) == expected


def test_a_key_with_a_tab_or_line_break_is_quoted_so_that_columns_never_shift(tmp_path):
    text = 'k,j\n"a\tb",1\n"c\n""d""",2\ne,3\n'
    assert (
        rows_of(tmp_path, text, mr.Count(), by=["k", 1])
        == '"a\tb"\t1\t1\n"c\n""d"""\t2\t1\ne\t3\t1\n'
    )


def test_several_key_columns_sort_field_by_field_and_hash_as_their_text(tmp_path):
    (tmp_path / "in.csv").write_text("k,j\nab,a\na,z\na\1,a\na,z\n")
    result = mr.aggregate(tmp_path / "in.csv", by=["k", "j"], num_reducers=5)
    keys = sorted([("ab", "a"), ("a", "z"), ("a\1", "a")])
    keys.sort(key=lambda key: reference.hash_partition("\t".join(key), 5))
    assert list(result) == [(key, 1 + (key == ("a", "z"))) for key in keys]


def test_with_no_reducers_each_split_writes_its_columns_as_they_stand(tmp_path):
    (tmp_path / "in.csv").write_text("k,n\n" + "b,007\na,1.50\n" * 10)
    conf = {"mapreduce.input.fileinputformat.split.maxsize": 70}
    mr.Job(mr.Columns("k", "n"), mr.Sum(), num_reducers=0, conf=conf).run(
        tmp_path / "in.csv", tmp_path / "out"
    )
    parts = files_in(tmp_path / "out")
    assert sorted(parts) == ["_SUCCESS", "part-m-00000", "part-m-00001"]
    assert parts["part-m-00000"] + parts["part-m-00001"] == b"b\t007\na\t1.50\n" * 10


@pytest.mark.parametrize("text", ["", "k,n\n"])
def test_an_input_with_no_rows_gives_empty_parts(tmp_path, text):
    (tmp_path / "in.csv").write_text(text)
    mr.aggregate(tmp_path / "in.csv", tmp_path / "out", by="k", metrics=METRICS, num_reducers=2)
    assert files_in(tmp_path / "out") == {"_SUCCESS": b"", "part-r-00000": b"", "part-r-00001": b""}


@pytest.mark.parametrize("workers", [1, 7])
def test_words_are_counted_across_pieces(tmp_path, small_pieces, workers):
    rng = random.Random(5)
    text = "".join(rng.choices(["the", "é", "x" * 20, "q", " ", " ", "\t", "\r\n", "\n"], k=20_000))
    (tmp_path / "in.txt").write_bytes(text.encode())
    result = mr.Job(mr.Words(), mr.Count()).run(tmp_path / "in.txt", workers=workers)
    assert list(result) == sorted(Counter(text.split()).items(), key=lambda pair: pair[0].encode())
