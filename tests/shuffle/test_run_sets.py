"""Run sets give each reducer what separate runs would, however they are stored and read."""

import pickle
import random
from array import array

import hadoop_order
import pytest
import reference

import fastmr as mr
from fastmr._core import Batch, Column, Kind
from fastmr._runs import RunPile
from fastmr.shuffle.run_store import RunStore
from fastmr.shuffle.workspace import Workspace
from fastmr.thresholds import THRESHOLDS


def batch_of(records):
    keys, values = zip(*records, strict=True)
    bounds = Column.counting(len(keys) + 1)
    return Batch(Column.of(Kind.RAW, keys), bounds, [Column.of(Kind.INT64, values)]).coalesced()


def records_in(batch):
    keys = batch.keys.take(batch.key_of_each_record()).to_list()
    return list(zip(keys, batch.values[0].to_list(), strict=True))


@pytest.mark.parametrize("stable", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_a_pile_merges_each_partition_as_hadoops_heap_or_a_stable_sort(seed, stable):
    rng, pile, serial = random.Random(seed), RunPile(), iter(range(10**6))
    keys = [b"", b"a", b"a\0", b"a long prefix 1", b"a long prefix 2", b"\xff"]
    runs = {partition: [] for partition in range(5, 9)}
    for _ in range(rng.randrange(1, 12)):
        partitions, starts, sizes = sorted(rng.sample(range(5, 9), rng.randint(1, 3))), [0], []
        for partition in partitions:
            run = [(key, next(serial)) for key in sorted(rng.choices(keys, k=rng.randint(1, 6)))]
            sizes.append(0 if stable else rng.randrange(3))
            starts.append(starts[-1] + len(run))
            runs[partition].append((sizes[-1], run))
            pile.extend(batch_of(run), 0, len(run))
        pile.end_runs(*(array("q", each) for each in (partitions, starts, sizes)))

    key_starts = array("q", [0] * 5)
    merged = pile.merge(5, stable, key_starts)
    for at, own in enumerate(runs.values()):
        entering = [run for _, run in sorted(own, key=lambda sized: sized[0])]
        expected = hadoop_order.merge(entering, key=lambda record: record[0])
        part = merged.slice(key_starts[at], key_starts[at + 1])
        assert records_in(part) == (sorted(expected) if stable else expected)
        assert len(part) == len({key for key, _ in expected})


@pytest.mark.parametrize("in_memory", [False, True])
def test_each_run_is_read_back_whether_it_shares_a_block_or_has_several(tmp_path, in_memory):
    sizes = {0: 1, 1: 3, 4: 9000, 5: 2, 70_000: 700, 99_999: 1}
    records, ranges = [], []
    for partition, size in sizes.items():
        ranges.append((partition, len(records), len(records) + size))
        records += [(b"%07d" % (len(records) + n), n) for n in range(size)]
    with RunStore(Workspace(str(tmp_path)), 20_000) as store:
        runs = store.cut(ranges, lambda a, b: batch_of(records[a:b]), 30 * len(records), in_memory)

    assert runs.run(2) is None
    for partition, start, stop in ranges:
        sent = pickle.dumps(runs.portable(range(partition, partition + 1)))
        assert len(sent) < 40 * (stop - start) + 25_000
        blocks = pickle.loads(sent).run(partition).blocks
        assert [record for block in blocks for record in records_in(block)] == records[start:stop]


def total(key, values):
    yield key, sum(values)


def numbered(key, value):
    yield key, int(value)


@pytest.mark.parametrize("piled", [False, True])
@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("combiner", [None, total, mr.Sum()])
def test_many_files_and_reducers_write_hadoops_bytes(
    tmp_path, monkeypatch, piled, on_disk, combiner
):
    """One file is large enough to spill several times."""
    monkeypatch.setattr(THRESHOLDS, "small_run_bytes", 1 << 30 if piled else 0)
    monkeypatch.setattr(THRESHOLDS, "shared_block_bytes", 1000)
    if on_disk:
        monkeypatch.setattr(Workspace, "may_keep", lambda self, size: False)
    rng, paths = random.Random(1), [tmp_path / f"{n:02}.txt" for n in range(20)]
    for path, lines in zip(paths, [2000, *range(0, 190, 10)], strict=True):
        path.write_text("".join(f"k{rng.randrange(60)}\t{n}\n" for n in range(lines)))
    conf = {"mapreduce.task.io.sort.mb": 1, "mapreduce.map.sort.spill.percent": 0.004}
    expected = reference.Job(numbered, None, combiner and total, num_reducers=25, conf=conf)
    expected = expected.run(paths, pairs=True)

    job = mr.Job(numbered, combiner=combiner, num_reducers=25, conf=conf)
    result = job.run(mr.KeyValueLines(paths), tmp_path / "out")
    assert len(expected.spill_records) > len(paths) + 10
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == expected.files
    assert {name: result.counters[name] for name in expected.counters} == expected.counters


@pytest.mark.parametrize("plan", ["fold", "sort"])
def test_reducers_that_run_together_are_each_reported(tmp_path, plan):
    words = [f"w{n % 700}" for n in range(2000)]
    job = mr.Job(mr.Words(), mr.Count(), num_reducers=1000)
    for output in None, tmp_path / "out":
        result = job.run([(0, " ".join(words))], output, plan=plan)
        reducers = [task for task in result.tasks if task.phase == "reduce"]
        homes = [reference.hash_partition(word, 1000) for word in words]
        assert [task.number for task in reducers] == list(range(1000))
        assert [task.records for task in reducers] == [homes.count(n) for n in range(1000)]
        assert [task.groups for task in reducers] == [homes[:700].count(n) for n in range(1000)]
        assert [word for word, _ in result] == [
            w for _, w in sorted(zip(homes, words[:700], strict=False))
        ]
    sizes = [path.stat().st_size for path in sorted((tmp_path / "out").glob("part-*"))]
    assert [task.bytes for task in reducers] == sizes
