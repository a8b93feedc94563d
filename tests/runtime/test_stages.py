"""Stages that feed one another, results that spill, and one answer from any number of workers."""

import io
import pickle
import random
from decimal import Decimal

import pytest

import fastmr as mr
from fastmr.plan.stage import Stage, StageInput
from fastmr.runtime.execute import execute
from fastmr.runtime.runner import RunOptions
from fastmr.shuffle.workspace import Workspace
from fastmr.thresholds import THRESHOLDS

SMALL_SPILLS = {
    "mapreduce.task.io.sort.mb": 1,
    "mapreduce.map.sort.spill.percent": 0.02,
    "mapreduce.input.fileinputformat.split.maxsize": 60_000,
}


@pytest.fixture(scope="module")
def rows():
    rng = random.Random(1)
    return [(f"k{rng.randrange(3000)}", Decimal(rng.randrange(999)) / 10) for _ in range(30_000)]


@pytest.fixture(scope="module")
def sales(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("stages") / "sales.csv"
    path.write_text("k,v\n" + "".join(f"{k},{v:.1f}\n" for k, v in rows))
    return path


@pytest.fixture
def nothing_kept(monkeypatch):
    monkeypatch.setattr(Workspace, "may_keep", lambda self, size: False)


def totals(rows):
    sums = {}
    for key, value in rows:
        sums[key] = sums.get(key, 0) + value
    return sorted(sums.items())


def ordered(source, output, **options):
    return mr.aggregate(source, output, by="k", order_by="count desc", **options)


COLUMNS = mr.Columns("k", "v")
JOBS = {
    "fold": mr.Job(COLUMNS, [mr.Count(), mr.Mean()], num_reducers=200).run,
    "sort": mr.Job(COLUMNS, mr.Median(), num_reducers=3).run,
    "input order": mr.Job(COLUMNS, value_order="input", num_reducers=200).run,
    "Hadoop's order": mr.Job(COLUMNS, num_reducers=7, conf=SMALL_SPILLS).run,
    "no reducers": mr.Job(COLUMNS, num_reducers=0).run,
    "salted": mr.salted(mr.Job(COLUMNS, mr.Sum(), num_reducers=5), ["k1"]).run,
    "order by": ordered,
}


@pytest.mark.parametrize("name", JOBS)
def test_the_bytes_and_counters_are_the_same_with_1_to_128_workers(sales, monkeypatch, name):
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 2000)
    outcomes = []
    for workers in 1, 2, 7, 33, 128:
        output = io.BytesIO()
        result = JOBS[name](sales, output, workers=workers, memory="64GB")
        outcomes.append((output.getvalue(), result.counters))
    assert outcomes[0][0].count(b"\n") > 2900
    assert all(outcome == outcomes[0] for outcome in outcomes)


@pytest.mark.parametrize("limit", [None, 0, 5, 2500])
@pytest.mark.parametrize("workers", [1, 4])
def test_rows_are_ordered_through_temporary_files(sales, rows, nothing_kept, limit, workers):
    result = mr.aggregate(
        sales, by="k", metrics=mr.Sum("v"), order_by="sum_v desc", limit=limit, workers=workers
    )
    assert list(result) == sorted(totals(rows), key=lambda row: -row[1])[:limit]
    assert result.counters["REDUCE_INPUT_RECORDS"] == len(rows)
    assert list(result.seconds) == ["map", "reduce", "order"]


def doubled(key, value):
    yield key, 2 * value


@pytest.mark.parametrize("reducers", [1, 3])
def test_a_spilled_result_needs_no_folder(sales, rows, nothing_kept, tmp_path, reducers):
    (temp_dir := tmp_path / "temp").mkdir()
    result = mr.Job(COLUMNS, mr.Sum(), num_reducers=reducers).run(sales, temp_dir=temp_dir)
    temp_dir.rmdir()

    assert sorted(result) == sorted(pickle.loads(pickle.dumps(result))) == totals(rows)
    assert result.to_arrow().num_rows == len(result)
    result.to_csv(tmp_path / "all.csv")
    assert (tmp_path / "all.csv").read_text().count("\n") == len(result) + 1
    again = mr.Job(mr.stateless(doubled)).run(result, workers=2)
    assert list(again) == [(key, 2 * value) for key, value in totals(rows)]


def test_a_stage_merges_a_file_with_an_earlier_stages_output(sales, rows, nothing_kept):
    summed = mr.Job(COLUMNS, mr.Sum()).stage(sales)
    adding = mr.Job(doubled, mr.Sum(), num_reducers=2).stage(summed)
    [(_, mapper)] = mr.Job(lambda _, row: [(row["k"], -Decimal(row["v"]))]).stage().inputs
    stage = adding._replace(inputs=(*adding.inputs, StageInput(mr.Csv(sales), mapper)))
    assert isinstance(stage.inputs[0].source, Stage)

    outcome = execute(stage, None, RunOptions())
    assert sorted(pair for batch in outcome.batches for pair in batch.pairs()) == totals(rows)
    read = [report.counters["MAP_INPUT_RECORDS"] for report in outcome.stages]
    assert read == [1 + len(rows), 1 + len(rows) + len(totals(rows))]  # With the header.


def test_mappers_that_disagree_on_types_are_refused(sales):
    stage = mr.Job(COLUMNS).stage(sales)
    other = mr.Job(mr.Words()).stage([(0, "k1")])
    with pytest.raises(mr.JobError, match="same types"):
        execute(stage._replace(inputs=stage.inputs + other.inputs), None, RunOptions())
