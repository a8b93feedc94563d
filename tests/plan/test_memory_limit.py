"""A memory limit holds, changes no byte, and is refused with a figure if it cannot be kept."""

import io
import random
import subprocess
import sys

import pytest

import fastmr as mr
from fastmr.plan import budget
from fastmr.shuffle import blocks

MB = 1 << 20
KEYS = 1_000_000

# Not ru_maxrss, which a new process inherits from the one that started it.
MEASURED = """
import fastmr as mr
def count(key, values):
    yield key, sum(1 for _ in values)
small_buffer = {{"mapreduce.task.io.sort.mb": 4}}
job = {job}
job.run({input!r}, {output!r}, memory="64MB", workers=4)
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
"""


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    path = tmp_path_factory.mktemp("memory") / "orders.csv"
    bits = random.Random(1).getrandbits
    rows = (f"{bits(96):x},chai,{n}\n" for n in range(KEYS))
    path.write_text("id,item,amount\n" + "".join(rows))
    return str(path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "job",
    [
        'mr.Job(mr.Columns("id", "amount"), [mr.Count(), mr.Sum(), mr.Max()], num_reducers=3)',
        'mr.Job(mr.Columns("id", "amount"), num_reducers=3, conf=small_buffer)',
        'mr.Job(mr.Columns("item", "id"), count, conf=small_buffer)',
    ],
    ids=["fold", "sort", "one key through Python"],
)
def test_the_peak_is_within_the_limit_and_the_bytes_are_the_same(tmp_path, orders, job):
    code = MEASURED.format(job=job, input=orders, output=str(tmp_path / "limited"))
    peak = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert int(peak) << 10 <= 64 * MB

    code = code.replace('"64MB"', '"8GB"').replace("limited'", "free'")
    subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    limited, free = (
        [part.read_bytes() for part in sorted((tmp_path / name).iterdir())]
        for name in ("limited", "free")
    )
    assert limited == free
    assert any(free)


def test_a_limit_too_small_for_a_sort_buffer_is_refused_with_one_that_will_do(tmp_path):
    (tmp_path / "in.txt").write_text("b\na\n")
    with pytest.raises(mr.JobError, match="needs 256 MB"):
        mr.Job().run(tmp_path / "in.txt", tmp_path / "out", memory="100MB")
    assert not (tmp_path / "out").exists()
    assert len(mr.Job().run(tmp_path / "in.txt", memory="256MB")) == 2


def test_a_small_machine_is_no_reason_to_refuse_when_no_limit_was_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "usable_memory", lambda: 128 * MB)
    (tmp_path / "in.txt").write_text("b\na\n")
    assert len(mr.Job().run(tmp_path / "in.txt")) == 2


@pytest.mark.parametrize("plan", ["auto", "sort"])
def test_a_key_too_large_for_a_median_is_named_with_what_it_needs(orders, plan):
    with pytest.raises(mr.JobError, match=r"'chai': its values need about \d+ MB at once"):
        mr.aggregate(orders, by="item", metrics=mr.Median("amount"), memory="60MB", plan=plan)


def test_too_many_reducers_are_refused_at_once():
    with pytest.raises(mr.JobError, match="100,000"):
        mr.Job(num_reducers=10**9)


@pytest.mark.parametrize("shrinks", [True, False])
def test_runs_are_compressed_only_where_that_pays(tmp_path, monkeypatch, shrinks):
    rng = random.Random(1)
    lines = [
        b"%08d\t%b\n" % (key, b"x" * 200 if shrinks else rng.randbytes(100).hex().encode())
        for key in rng.sample(range(10**8), 60_000)
    ]
    (tmp_path / "in.txt").write_bytes(b"".join(lines))
    sizes, pack = [], blocks.Packer.__call__
    monkeypatch.setattr(
        blocks.Packer, "__call__", lambda *given: sizes.append(len(b := pack(*given))) or b
    )
    output = io.BytesIO()
    mr.Job(value_order="input").run(mr.KeyValueLines(tmp_path / "in.txt"), output, memory="60MB")
    assert output.getvalue() == b"".join(sorted(lines))
    assert sizes
    assert (sum(sizes) < 0.6 * len(output.getvalue())) == shrinks
