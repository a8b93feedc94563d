"""Every kind of job gives the same bytes and counters on a cluster as on one machine."""

import io
import linecache
import shutil

import pyarrow as pa
import pytest
import random_jobs
from outcomes import assert_same, by_fastmr

import fastmr as mr
from cluster.samples import SMALL_SPLITS, SPLIT_SIZE, files_in, listing, orders
from fastmr.cli import main
from fastmr.runtime.dask import cluster, cluster_round, parcel
from fastmr.runtime.runner import Runner, RunOptions


@pytest.fixture
def compare(client, tmp_path):
    def compare(job, given, **options):
        here = job.run(given, tmp_path / "here", workers=1)
        there = job.run(given, tmp_path / "there", cluster=client, **options)
        assert files_in(tmp_path / "there") == files_in(tmp_path / "here")
        assert there.counters == here.counters
        assert len(there) > 0
        assert not list(tmp_path.glob(".fastmr-*"))
        return there

    return compare


def amounts(reducer, **options):
    options = {"num_reducers": 3, "conf": SMALL_SPLITS} | options
    return mr.Job(mr.Columns("item", "amount"), reducer, **options)


def doubled_amounts():
    @mr.batch
    def doubled(batch):
        return batch["item"], [2 * int(amount) for amount in batch["amount"].to_pylist()]

    return mr.Job(doubled, mr.Sum(), num_reducers=2, conf=SMALL_SPLITS)


JOBS = {
    "fold": lambda: amounts([mr.Count(), mr.Sum(), mr.Mean()]),
    "combiner": lambda: amounts(mr.Sum(), combiner=mr.Sum()),
    "hadoop order": lambda: amounts(None),
    "input order": lambda: amounts(None, value_order="input"),
    "total order": lambda: amounts(None, partitioner=mr.TotalOrder()),
    "more reducers than keys": lambda: amounts(mr.Count(), num_reducers=50),
    "map only": lambda: amounts(None, num_reducers=0),
    "parquet": lambda: amounts([mr.Count(), mr.Sum()], output_format="parquet"),
    "salted": lambda: mr.salted(amounts([mr.Count(), mr.Sum()]), ["item1"], 3),
    "python": listing,
    "objects": lambda: listing(
        lambda offset, line: [(len(line), {"at": offset})],
        lambda size, found: [(size, str([each["at"] for each in found]))],
    ),
    "batch": doubled_amounts,
    "command": lambda: listing(mr.Command("awk -F, '{print $2 \"\\t\" $1}'"), mr.Command("cat")),
}


@pytest.mark.parametrize("name", JOBS)
def test_a_job_writes_the_same_bytes_as_on_one_machine(name, compare, source):
    compare(JOBS[name](), source)


COMPILED_JOB = """
import fastmr as mr

def amounts(offset, line):
    _, item, amount = line.split(",")
    if amount != "amount":
        yield item, int(amount)

class Numbered(mr.Reducer):
    def setup(self):
        self.seen = 0

    def reduce(self, item, amounts):
        self.seen += 1
        yield item, (self.seen, next(amounts))

reducers = {"folds": lambda item, amounts: [(item, sum(amounts))], "keeps state": Numbered}
"""


@pytest.mark.parametrize("reducer", ["folds", "keeps state"])
def test_steps_are_compiled_on_workers_that_lack_their_source(
    reducer, compare, source, monkeypatch
):
    names, lines = {"__name__": "notebook"}, COMPILED_JOB.splitlines(keepends=True)
    monkeypatch.setitem(linecache.cache, "<cell>", (len(COMPILED_JOB), None, lines, "<cell>"))
    exec(compile(COMPILED_JOB, "<cell>", "exec"), names)
    job = mr.Job(names["amounts"], names["reducers"][reducer], num_reducers=3, conf=SMALL_SPLITS)
    assert compare(job, source, compile=True).plan == ("fold" if reducer == "folds" else "sort")


def test_a_numeric_reducer_is_compiled_on_the_worker(client, source):
    @mr.numeric
    def first_less_last(values):
        return values[0] - values[-1]

    plain = amounts(lambda key, values: [(key, (v := list(values))[0] - v[-1])], num_reducers=1)
    result = amounts(first_less_last, num_reducers=1).run(source, cluster=client)
    assert list(result) == list(plain.run(source))


@pytest.mark.parametrize(("seed", "spilling"), [*((n, False) for n in range(12)), (1, True)])
def test_a_random_job_keeps_hadoops_order_through_run_files(seed, spilling, client, tmp_path):
    case = random_jobs.draw(seed, spilling=spilling)
    paths = case.write(tmp_path / "in")
    there = by_fastmr(case, paths, tmp_path / "there", cluster=client)
    assert_same(there, by_fastmr(case, paths, tmp_path / "here", workers=1), case)


def test_a_fold_is_shared_among_workers_and_survives_a_wrong_guess_at_a_row(compare, tmp_path):
    quoted = "".join(f"{n},inside,1\n" for n in range(5000))
    (tmp_path / "in.csv").write_bytes(orders() + f'7,"{quoted}",5\n8,tea,1\n'.encode())
    result = compare(amounts([mr.Count(), mr.Sum()]), tmp_path / "in.csv")
    assert sum(task.phase == "map" for task in result.tasks) > 1


def test_a_table_and_a_large_result_go_through_the_shared_folder(client, tmp_path):
    table = pa.table({"item": [f"k{n % 9000}" for n in range(30_000)], "amount": range(30_000)})
    options = {"by": "item", "metrics": [mr.Count(), mr.Sum("amount")], "num_reducers": 2}
    there = mr.aggregate(table, cluster=client, temp_dir=tmp_path, **options)
    assert there.to_arrow() == mr.aggregate(table, **options).to_arrow()
    assert not list(tmp_path.iterdir())


def test_parts_can_go_to_an_open_file(client, source):
    here, there = io.BytesIO(), io.BytesIO()
    listing().run(source, here)
    listing().run(source, there, cluster=client)
    assert there.getvalue() == here.getvalue() != b""


def test_an_empty_input_gives_empty_parts(client, tmp_path):
    (tmp_path / "in").mkdir()
    mr.Job(num_reducers=2).run(tmp_path / "in", tmp_path / "out", cluster=client)
    assert files_in(tmp_path / "out") == {"_SUCCESS": b"", "part-r-00000": b"", "part-r-00001": b""}


def test_shipped_files_reach_workers_that_cannot_see_them(client, source, tmp_path, monkeypatch):
    home = tmp_path / "home"
    (home / "lookup").mkdir(parents=True)
    (home / "lookup" / "label").write_text("total")
    (home / "count.sh").write_text('#!/bin/sh\necho "$(cat lookup/label)\t$(wc -l)"\n')
    (home / "count.sh").chmod(0o700)
    monkeypatch.chdir(home)
    command = mr.Command("./count.sh", files={"count.sh": "count.sh", "lookup": "lookup"})
    monkeypatch.chdir(tmp_path)

    def packed_and_then_gone(contents, folder):
        sent = parcel.packed(contents, folder)
        shutil.rmtree(home, ignore_errors=True)
        return sent

    monkeypatch.setattr(cluster, "packed", packed_and_then_gone)
    result = mr.Job(command, num_reducers=0).run(source, cluster=client)
    assert list(result) == [("total", "4001")]


@pytest.mark.parametrize("after_combiner", [False, True])
def test_a_profile_finds_the_same_loads(after_combiner, client, source):
    job = amounts(mr.Sum(), combiner=mr.Sum()) if after_combiner else listing()
    here = mr.profile(job, source, after_combiner=after_combiner)
    there = mr.profile(job, source, after_combiner=after_combiner, cluster=client)
    assert there.loads(7).records == here.loads(7).records
    assert there.loads(7).bytes == here.loads(7).bytes


def test_progress_rises_to_the_end_of_each_phase(client, source):
    seen = []
    listing().run(source, cluster=client, progress=lambda *news: seen.append(news))
    assert seen == sorted(seen)
    for phase in "map", "reduce":
        shares = [done for name, done in seen if name == phase]
        assert shares[0] == 0 < shares[1] < shares[-1] == 1


def test_what_a_map_tells_the_client_does_not_grow_with_the_reducers(client, source, monkeypatch):
    sizes = []
    monkeypatch.setattr(
        cluster_round, "unpacked", lambda sent: sizes.append(len(sent)) or parcel.unpacked(sent)
    )
    for reducers in 500, 5000:
        job = mr.Job(mr.Words(), num_reducers=reducers, conf={SPLIT_SIZE: 1 << 20})
        with Runner(RunOptions(cluster=client)) as runner:
            [[runs]] = runner.map(runner.plan(job.stage(source))).runs
            assert len(runs.index.partitions) > reducers // 3
    assert sizes[0] <= sizes[1] < sizes[0] + 16 < 2000


def test_the_command_line_takes_an_address(client, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.sh").write_text("cut -d, -f2,3\n")
    streaming = [
        "streaming",
        "-input",
        "orders.csv",
        "-mapper",
        "sh map.sh",
        "-file",
        "map.sh",
        "-q",
    ]
    assert main([*streaming, "-output", "here"]) == 0
    assert main([*streaming, "-output", "there", "--cluster", client.scheduler.address]) == 0
    assert files_in("there") == files_in("here")
    assert client.status == "running"


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_pipeline_with_named_outputs_and_a_broadcast(on_s3, client, source, tmp_path, request):
    prices = mr.broadcast({f"item{n}": {"price": n} for n in range(5000)})

    def priced(offset, line):
        _, item, amount = line.split(",")
        if item in prices.value:
            yield item, prices.value[item]["price"] * int(amount)
        else:
            mr.current_task().write("rejects", offset, line)

    def banded(digits, totals):
        for total in totals:
            mr.current_task().write(f"by/{digits}/part", digits, total)
        yield digits, prices.value["item7"]["price"]

    pipeline = mr.Pipeline(
        listing(priced, mr.Sum()),
        mr.Job(lambda item, total: [(len(str(total)), total)], banded, num_reducers=2),
    )
    here = pipeline.run(source, tmp_path / "here", workers=1)
    bucket = request.getfixturevalue("bucket") if on_s3 else None
    there = pipeline.run(source, bucket.url("out") if on_s3 else tmp_path / "out", cluster=client)
    expected = files_in(tmp_path / "here")
    assert (bucket.files("out") if on_s3 else files_in(tmp_path / "out")) == expected
    assert {"rejects-m-00000", "by"} < {name.partition("/")[0] for name in expected}
    assert there.counters == here.counters
    assert list(there) == list(here)
