import json
import random
from pathlib import Path

import pytest

import fastmr as mr
from fastmr.lab import generate
from fastmr.lab.profile import census
from fastmr.thresholds import THRESHOLDS

ROOT = Path(__file__).parents[2]
CANTEEN = ROOT / "data" / "canteen_orders.csv"


def reducer_tasks(result):
    return [task for task in result.tasks if task.phase == "reduce"]


def write_orders(path, seed, rows=400):
    chooser = random.Random(seed)
    items = [
        "",
        "é",
        "चाय",
        "Aa",
        "BB",
        "x" * 200,
        *(f"k{n}" for n in range(chooser.randrange(60))),
    ]
    weights = [chooser.paretovariate(1) for _ in items]
    lines = [
        f"{item},{chooser.randrange(-5, 9)},{chooser.randrange(100)},{'n' * chooser.randrange(140)}"
        for item in chooser.choices(items, weights, k=rows)
    ]
    path.write_text("item,shop,amount,note\n" + "\n".join(lines) + "\n", encoding="utf-8")
    return path


def parse(_, line):
    item, shop, amount, note = line.split(",")
    if item != "item":
        yield (item, int(shop)), (int(amount), note)


def number_keys(_, line):
    yield len(line) * 2**31 - 7, line


def count(key, values):
    yield key, sum(1 for _ in values)


def by_amount(key, value, reducers):
    return value[0] % reducers


JOBS = {
    "numbers": mr.Job(mr.Columns("item", "amount"), [mr.Count(), mr.Sum()]),
    "text values": mr.Job(mr.Columns("item", ["note", "amount"])),
    "two columns": mr.Job(mr.Columns(["item", "shop"]), mr.Count(), descending=True),
    "declared": mr.Job(mr.Columns("shop", "amount"), map_types=(mr.IntWritable, mr.IntWritable)),
    "words": mr.Job(mr.Words(), mr.Sum()),
    "python": mr.Job(parse, count),
    "long keys": mr.Job(number_keys, count),
    "fields": mr.Job(parse, count, partitioner=mr.ByFields(1)),
    "groups": mr.Job(parse, count, partitioner=mr.ByFields(0), group_fields=1, descending=1),
    "ranges": mr.Job(parse, count, partitioner=mr.ByRanges([0, 3], key=1)),
    "sampled": mr.Job(mr.Columns("item"), partitioner=mr.TotalOrder(), descending=True),
    "balanced": mr.Job(mr.Columns("item"), mr.Count(), partitioner=mr.Balanced({"é": 2, "Aa": 1})),
    "key function": mr.Job(parse, count, partitioner=lambda key, _, n: len(key[0]) % n),
    "value function": mr.Job(parse, count, partitioner=by_amount),
    "value ranges": mr.Job(parse, count, partitioner=mr.ByRanges([30, 60], value=0)),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", JOBS)
def test_predicted_loads_are_those_of_real_runs(tmp_path, name, seed):
    job, orders = JOBS[name], write_orders(tmp_path / "orders.csv", seed)
    found = mr.profile(job, orders)
    assert found.one_pass == (not name.startswith("value"))
    for loads in found.sweep([1, *random.Random(seed).sample(range(2, 20), 2)]):
        result = job.replace(num_reducers=loads.reducers).run(orders)
        assert loads.records == [task.records for task in reducer_tasks(result)]
        assert loads.keys == [task.groups for task in reducer_tasks(result)]
        assert sum(loads.bytes) == result.counters["MAP_OUTPUT_BYTES"]


def test_each_reducers_bytes_are_those_of_its_own_records(tmp_path):
    pairs = [(f"k{n % 11}" * (n % 3), "v" * (n % 7)) for n in range(100)]
    expected = [0] * 4
    for key, value in pairs:
        expected[mr.partition_of(key, 4)] += 1 + len(key) + 1 + len(value)
    assert mr.profile(mr.Job(), pairs).loads(4).bytes == expected


@pytest.fixture(scope="module")
def canteen():
    types = (mr.Text, mr.IntWritable)
    return mr.profile(mr.Job(mr.Columns("item", "amount"), mr.Sum(), map_types=types), CANTEEN)


@pytest.mark.parametrize("reducers", [3, 4, 10])
def test_the_canteen_file_has_the_layout_that_hadoop_wrote(canteen, reducers):
    case = ROOT / "tests" / "cases" / f"canteen_revenue_r{reducers}"
    names = [case / "expected" / f"part-r-{part:05}" for part in range(reducers)]
    parts = [[line.split("\t") for line in name.read_text().splitlines()] for name in names]
    loads = canteen.loads(reducers)
    assert loads.records == [sum(int(row[1]) for row in rows) for rows in parts]
    assert loads.empty == parts.count([])
    assert all(
        canteen.locate(row[0], reducers) == n for n, rows in enumerate(parts) for row in rows
    )
    counters = json.loads((case / "case.json").read_text())["counters"]
    assert sum(loads.bytes) == counters["MAP_OUTPUT_BYTES"]


def test_the_hottest_key_sets_the_floor(canteen):
    assert canteen.hottest(1) == [("chai", "chai", 50170, 50170 * 9)]
    assert canteen.floor == min(loads.heaviest for loads in canteen.sweep(range(1, 65))) == 50170


def surprising(_, line):
    key, value = line.split(",")
    yield key, 2**70 if value == "huge" else "text" if value == "word" else int(value)


@pytest.mark.parametrize("last", ["huge", "word"])
@pytest.mark.parametrize("partitioner", [None, lambda key, value, n: len(str(value)) % n])
def test_a_compiled_mapper_may_meet_a_value_of_another_type_late(tmp_path, last, partitioner):
    (tmp_path / "in").write_text("a,1\nb,2\n" * 2000 + f"c,{last}\n")
    job = mr.Job(surprising, count, combiner=partitioner and count, partitioner=partitioner)
    compiled, plain = (mr.profile(job, tmp_path / "in", compile=how) for how in (True, False))
    assert compiled.loads(3) == plain.loads(3)


def test_a_sweep_runs_the_mapper_once(tmp_path):
    log = str(tmp_path / "calls")

    def mapper(key, value):
        with open(log, "a") as calls:
            calls.write(".")
        yield key, value

    for partitioner in None, lambda key, value, n: len(key) % n:
        mr.profile(mr.Job(mapper, partitioner=partitioner), [("a", 1)]).sweep(range(1, 30))
    assert Path(log).read_text() == ".."


def test_a_partitioner_with_state_is_not_taken_for_one_of_keys():
    turns = iter(range(1000))
    job = mr.Job(partitioner=lambda key, value, n: next(turns) % n)
    found = mr.profile(job, [("chai", 1)] * 12)
    assert found.loads(3).records == [4, 4, 4] and found.floor == 0
    with pytest.raises(mr.JobError, match="several reducers"):
        found.locate("chai", 3)


@pytest.mark.parametrize(
    "partitioner", [lambda key, _, n: len(key), lambda _, value, n: value], ids=["key", "value"]
)
def test_a_count_that_the_partitioner_rejects_is_marked(partitioner):
    found = mr.profile(mr.Job(partitioner=partitioner), [("a", 1), ("bb", 2)])
    sweep = found.sweep([1, 2, 3])
    assert [loads.records for loads in sweep] == [[2], [], [0, 1, 1]]
    assert "Illegal partition" in sweep[1].rejected
    assert "rejected" in repr(sweep) and "rejected" in sweep.to_html()
    assert sweep.to_dict()["sweep"][1]["records"] is None


def test_total_order_boundaries_fit_one_count():
    found = mr.profile(mr.Job(partitioner=mr.TotalOrder(["b"])), [("a", 1), ("c", 1)])
    assert found.loads(2).records == [1, 1] and "boundaries" in found.loads(3).rejected


def test_loads_come_before_the_combiner_unless_asked(tmp_path):
    orders = write_orders(tmp_path / "orders.csv", 1)
    small_splits = {"mapreduce.input.fileinputformat.split.maxsize": 9000}
    plain = mr.Job(mr.Columns("item", "amount"), mr.Sum(), num_reducers=3, conf=small_splits)
    job = plain.replace(combiner=mr.Sum())
    for ran, after in (plain, False), (job, True):
        sweep = mr.profile(job, orders, after_combiner=after).sweep([3])
        assert sweep[0].records == [task.records for task in reducer_tasks(ran.run(orders))]
        assert ("after it" in repr(sweep)) == after


def test_an_iterator_is_not_read_twice():
    found = mr.profile(mr.Job(partitioner=lambda _, value, n: value % n), iter([("a", 1)]))
    with pytest.raises(mr.InputError, match="only once"):
        found.loads(2)


def test_nothing_depends_on_workers_or_on_keys_going_to_disk(tmp_path, monkeypatch):
    generate.zipf(tmp_path / "zipf.csv", 60_000, keys=40_000, skew=0.5)
    job = mr.Job(mr.Columns("item"), mr.Count())

    def findings(**options):
        found = mr.profile(job, tmp_path / "zipf.csv", **options)
        return found.sweep(range(1, 40)).to_dict(), found.hottest(5000), found.to_arrow()

    expected = findings(workers=1)
    store = census.KeyStore
    monkeypatch.setattr(census, "KeyStore", lambda allowance, folder: store(50_000, folder))
    monkeypatch.setattr(THRESHOLDS, "census_window_bytes", 20_000)
    assert findings(workers=3, temp_dir=tmp_path) == expected
    assert [path.name for path in tmp_path.iterdir()] == ["zipf.csv"]
    table = expected[2].sort_by([("records", "descending"), ("key", "ascending")])
    assert [key.text for key in expected[1]] == table["key"].to_pylist()[:5000]


def test_no_records_is_no_error():
    sweep = mr.profile(mr.Job(lambda key, value: [], count), [("a", 1)]).sweep([1, 3])
    assert sweep[1].records == [0, 0, 0] and sweep.advice.reducers == 1
    assert "0 records" in repr(sweep) and "emits nothing" in sweep.to_html()
    assert sweep.to_arrow().num_rows == 4 and sweep.profile.to_arrow().num_rows == 0


@pytest.mark.parametrize("key", ["upma", "", "é", b"\xff", 7, -(2**40), 1.5, ("a", 2), None])
def test_partition_of_is_where_a_run_puts_the_key(key):
    result = mr.Job(num_reducers=13).run([(key, 1)])
    assert reducer_tasks(result)[mr.partition_of(key, 13)].records == 1


def test_a_key_is_located_by_its_own_type_even_if_typed_as_text():
    found = mr.profile(mr.Job(), [(12, "x")])
    assert found.locate("12", 5) == found.locate(12, 5) == 2
    with pytest.raises(mr.JobError, match="cannot be a key"):
        found.locate("twelve", 5)


@pytest.mark.parametrize("counts", [[-1], [], [2.5], [10**6], range(1, 10**12)])
def test_impossible_counts_are_refused(canteen, counts):
    with pytest.raises(mr.JobError, match=r"reducer count|at most"):
        canteen.sweep(counts)
