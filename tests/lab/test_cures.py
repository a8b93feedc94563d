from decimal import Decimal
from pathlib import Path

import pytest

import fastmr as mr
from fastmr.lab import generate

METRICS = [mr.Count(), mr.Sum(), mr.Min(), mr.Max(), mr.Mean()]
SMALL_SPLITS = {"mapreduce.input.fileinputformat.split.maxsize": 20_000}


def loads_of(result):
    return [task.records for task in result.tasks if task.phase == "reduce"]


def parts_of(result):
    return {Path(path).name: Path(path).read_bytes() for path in result.parts}


def parse(_, line):
    _, item, amount = line.split(",")
    if item != "item":
        yield item, Decimal(amount) / 4


def add(key, values):
    yield key, sum(values)


def count_and_add(key, values):
    values = list(values)
    yield key, (len(values), sum(values))


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    path = tmp_path_factory.mktemp("cures") / "orders.csv"
    generate.zipf(path, 4000, keys=200, skew=1.3)
    return path


@pytest.mark.parametrize(("keys", "skew"), [(100, 0.5), (1000, 1.0), (30_000, 0.8), (5000, 1.6)])
def test_cures_even_out_zipf_keys(tmp_path, keys, skew):
    path = tmp_path / "zipf.csv"
    generate.zipf(path, 100_000, keys=keys, skew=skew)
    job = mr.Job(mr.Columns("item", "amount"), [mr.Count(), mr.Sum()])
    found, rows = mr.profile(job, path), sorted(job.run(path))
    for count in 18, 62:  # Hadoop's hash is at its worst with multiples of 31.
        counted, mean = job.replace(num_reducers=count), 100_000 / count
        balanced = counted.replace(partitioner=mr.Balanced(found)).run(path)
        assert loads_of(balanced) == found.balanced_loads(count).records
        assert max(loads_of(balanced)) <= 1.05 * max(found.floor, mean)
        salted = mr.salted(counted, found).run(path)
        assert max(loads_of(salted)) <= 1.2 * mean
    assert sorted(balanced) == sorted(salted) == rows


def test_balanced_parts_keys_of_one_hash_and_hashes_unseen_ones():
    pairs = [("Aa", 1), ("BB", 1), *[("upma", 1)] * 5]
    job = mr.Job(partitioner=mr.Balanced({"Aa": 2, "BB": 1.5}), num_reducers=3)
    assert loads_of(job.run(pairs)) == [1, 6, 0]


def test_balanced_matches_keys_of_any_type():
    for keys in [3, 6], [("a", 3), ("a", 6)], [0.5, 2.0]:
        job = mr.Job(partitioner=mr.Balanced(dict.fromkeys(keys, 1)), num_reducers=9)
        assert loads_of(job.run([(key, 1) for key in keys]))[:2] == [1, 1]


def test_balanced_keeps_a_secondary_sorts_groups_whole():
    pairs = [((name, n), n) for name in "abcdefg" for n in range(9)]
    job = mr.Job(None, add, partitioner=mr.ByFields(0), group_fields=1, num_reducers=4)
    balanced = job.replace(partitioner=mr.Balanced(mr.profile(job, pairs[:30])))
    assert sorted(balanced.run(pairs)) == sorted(job.run(pairs))


@pytest.mark.parametrize("weights", [["a"], {"a": -1}, {"a": "x"}, {"a": float("nan")}])
def test_balanced_refuses_what_are_not_weights(weights):
    with pytest.raises(mr.JobError, match="weight"):
        mr.Balanced(weights)


def test_nine_lakh_chai_in_four_gives_equal_groups(tmp_path):
    (tmp_path / "chai.csv").write_text("item\n" + "chai\n" * 900_000)
    job = mr.Job(mr.Columns("item"), mr.Count(), num_reducers=6)
    for hot in ["chai"], mr.profile(job, tmp_path / "chai.csv"):
        result = mr.salted(job, hot, 4).run(tmp_path / "chai.csv")
        assert sorted(loads_of(result)) == [0, 0, *[225_000] * 4]
        assert list(result) == [("chai", 900_000)]


COLUMNS = mr.Columns("item", "amount")
SALTABLE = {
    "metrics": (mr.Job(COLUMNS, METRICS), None),
    "two keys": (mr.Job(mr.Columns(["item", "amount"]), mr.Count(), descending=True), None),
    "sorted parts": (mr.Job(COLUMNS, METRICS, partitioner=mr.TotalOrder()), None),
    "decimals": (mr.Job(parse, METRICS), None),
    "combiner": (mr.Job(parse, add, combiner=add), None),
    "metric combiner": (mr.Job(COLUMNS, add, combiner=mr.Sum()), None),
    "recombined": (mr.Job(parse, count_and_add), [mr.Sum(0), mr.Sum(1)]),
    "recombined by function": (mr.Job(COLUMNS, add), add),
}


@pytest.mark.parametrize("name", SALTABLE)
def test_a_salted_job_writes_the_unsalted_jobs_parts(tmp_path, orders, name):
    job, recombine = SALTABLE[name]
    job = job.replace(num_reducers=5, conf=SMALL_SPLITS)
    salted = mr.salted(job, mr.profile(job, orders), recombine=recombine)
    plain, result = job.run(orders, tmp_path / "plain"), salted.run(orders, tmp_path / "salted")
    assert parts_of(result) == parts_of(plain)
    assert list(result.seconds) == ["map", "reduce", "recombine"]
    if not job.combiner:
        assert result.counters == plain.counters
        assert max(loads_of(result)) < max(loads_of(plain))
    predicted = mr.profile(salted, orders, after_combiner=True).loads(5)
    assert predicted.records == loads_of(result)


def test_the_deal_does_not_depend_on_the_workers(orders):
    def listed(key, values):
        yield key, "|".join(map(str, values))

    job = mr.Job(COLUMNS, listed, num_reducers=3, conf=SMALL_SPLITS)
    salted = mr.salted(job, ["item1"], recombine=listed)
    assert list(salted.run(orders, workers=1)) == list(salted.run(orders, workers=3))


@pytest.mark.parametrize(
    "job",
    [
        mr.Job(COLUMNS, add),
        mr.Job(COLUMNS),
        mr.Job(COLUMNS, [mr.Count(), mr.Median()]),
        mr.Job(COLUMNS, mr.Count(), num_reducers=0),
        mr.Job(COLUMNS, mr.Count(), partitioner=lambda key, value, n: 0),
        mr.Job(mr.Columns(["item", "amount"]), mr.Count(), group_fields=1),
    ],
)
def test_salting_refuses_what_it_cannot_recombine(job):
    with pytest.raises(mr.JobError, match="salt"):
        mr.salted(job, ["item1"])


def test_salting_refuses_sums_of_floats_but_not_their_extremes(tmp_path):
    pairs = [("a", 0.1), ("a", 1e17), ("a", -1e17)]
    with pytest.raises(mr.JobError, match="floats"):
        mr.salted(mr.Job(None, mr.Sum(), num_reducers=2), ["a"]).run(pairs, tmp_path / "out")
    assert not list(tmp_path.iterdir())
    assert list(mr.salted(mr.Job(None, mr.Max(), num_reducers=2), ["a"]).run(pairs)) == [
        ("a", 1e17)
    ]


def test_salting_recombines_text_and_std_but_refuses_first(orders):
    job = mr.Job(mr.Columns("amount"), [mr.Min("item"), mr.Std("amount")], num_reducers=2)
    assert list(mr.salted(job, ["1"]).run(orders)) == list(job.run(orders))
    with pytest.raises(mr.JobError, match="cannot combine"):
        mr.salted(job.replace(reducer=mr.First("item")), ["1"]).run(orders)


def test_a_salted_job_with_no_records_writes_empty_parts(tmp_path):
    job = mr.Job(lambda key, value: [], mr.Count(), num_reducers=2)
    result = mr.salted(job, mr.profile(job, [("a", 1)])).run([("a", 1)], tmp_path / "out")
    assert parts_of(result) == {"part-r-00000": b"", "part-r-00001": b""}
