"""Pipelines, named inputs and outputs, broadcast, and going on from a saved output."""

import io
import random
import shutil
from collections import Counter
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.cli import main
from fastmr.thresholds import THRESHOLDS

SAMPLES = Path(__file__).parents[1] / "formats" / "parquet_samples"
SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_words(count, distinct, name="in"):
    rng = random.Random(count)
    words = [f"w{rng.randrange(distinct)}" for _ in range(count)]
    Path(name).write_text("".join(f"{word}\n" for word in words))
    return words


def files_in(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def inverted(word, count):
    yield count, word


def listed(key, values):
    yield key, list(values)


@pytest.mark.parametrize("options", [{}, {"workers": 3, "memory": "600MB"}])
@pytest.mark.parametrize(("first", "second"), [(1, 1), (3, 2), (0, 1), (4, 0)])
def test_a_pipeline_writes_what_its_jobs_do_with_sequence_files_between(first, second, options):
    write_words(60_000, 25_000)
    conf = {SPLIT_SIZE: 110_000, "mapreduce.task.io.sort.mb": 1}
    count = mr.Job(mr.Words(), mr.Count(), num_reducers=first, conf=conf)
    invert = mr.Job(inverted, num_reducers=second, conf=conf)
    count.replace(output_format="sequence").run("in", "between")
    apart = invert.run(mr.load("between"), "apart")
    whole = mr.Pipeline(count, invert).run("in", "whole", **options)
    assert files_in("whole") == files_in("apart")
    assert whole.counters == apart.counters
    assert len(whole.tasks) == len(apart.tasks) > 3
    assert whole.steps[0].counters["MAP_INPUT_RECORDS"] == 60_000


def test_types_survive_between_jobs():
    values = [Decimal("1.50"), date(2024, 2, 29), {"a": [1, (2,)]}, None, 2**70]
    copy = mr.Job(lambda key, value: [(key, value)])
    pairs = [(("k", n), value) for n, value in enumerate(values)]
    assert repr(list(mr.Pipeline(copy, mr.Pipeline(mr.Job(), copy)).run(pairs))) == repr(pairs)


def test_a_pipeline_may_be_longer_than_python_can_recurse():
    jobs = [mr.Job(None, mr.Sum())] * 600
    assert list(mr.Pipeline(mr.Job(mr.Words(), mr.Count()), *jobs).run([(0, "a a")])) == [("a", 2)]


def test_records_that_spill_between_jobs_leave_the_disk_once_they_are_read(monkeypatch):
    monkeypatch.setattr("fastmr.shuffle.workspace.Workspace.may_keep", lambda self, size: False)
    words, files = write_words(5000, 300), []
    Path("temp").mkdir()
    jobs = [mr.Job(mr.Words(), mr.Count()), *[mr.Job(None, mr.Sum())] * 8]
    result = mr.Pipeline(*jobs).run(
        "in", temp_dir="temp", progress=lambda *_: files.append(len(files_in("temp")))
    )
    assert dict(result) == Counter(words)
    assert 2 < max(files) < 8


def test_progress_and_own_counters_cover_every_step():
    def counting(key, value):
        mr.current_task().increment("rows", "seen")
        yield key, value

    phases = []
    result = mr.Pipeline(mr.Job(counting), mr.Job(counting, num_reducers=0)).run(
        [(1, "a"), (2, "b")], progress=lambda phase, done: phases.append(phase)
    )
    assert [step.counters["rows/seen"] for step in result.steps] == [2, 2]
    assert result.counters["rows/seen"] == 4
    assert [*dict.fromkeys(phases)] == [
        "step 1 of 2: map",
        "step 1 of 2: reduce",
        "step 2 of 2: map",
    ]


def test_a_failing_later_job_leaves_nothing():
    def rejecting(key, value):
        mr.current_task().write("rejects", key, value)
        yield key, value

    with pytest.raises(mr.JobError, match="ZeroDivisionError"):
        mr.Pipeline(mr.Job(rejecting), mr.Job(lambda k, v: [(k, 1 / 0)])).run([(1, 2)], "out")
    assert not list(Path().iterdir())


def test_a_job_has_a_mapper_for_each_named_input():
    Path("orders").write_text("ann chai\nbob dosa\nann poha\n")
    Path("users.csv").write_text("name,city\nann,Goa\nbob,Pune\n")
    mappers = {
        "orders": lambda offset, line: [line.split()],
        "users": lambda offset, row: [(row["name"], row["city"])],
    }
    job, given = mr.Job(mappers, listed, value_order="input"), {"orders": "orders"}
    given["users"] = mr.Csv("users.csv")
    assert dict(job.run(given)) == {"ann": ["chai", "poha", "Goa"], "bob": ["dosa", "Pune"]}
    assert mr.profile(job, given).hottest()[0][::2] == ("ann", 3)
    assert mr.check(job.replace(value_order="hadoop"), given).changed_by == ["order"]
    with pytest.raises(mr.JobError, match="one input for each name"):
        job.run({"orders": "orders"})


@mr.stateless
def sorting_out(offset, line):
    if line.endswith("7"):
        mr.current_task().write("rejects", offset, line)
    else:
        yield line[:2], line


@mr.stateless
def by_folder(key, lines):
    mr.current_task().write(f"by/{key}/part", key, len(list(lines)))


@pytest.mark.parametrize("workers", [1, 3])
def test_named_outputs_are_numbered_by_task_and_keep_the_order_of_writing(workers, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 10_000)
    monkeypatch.setattr(THRESHOLDS, "named_output_bytes", 5_000)
    words = write_words(30_000, 1000)
    job = mr.Job(sorting_out, by_folder, conf={SPLIT_SIZE: 80_000})
    result = job.run("in", "out", workers=workers)
    written, kept = files_in("out"), Counter(w[:2] for w in words if not w.endswith("7"))
    rejects = written.pop("rejects-m-00000") + written.pop("rejects-m-00001")
    assert rejects.decode().split()[1::2] == [word for word in words if word.endswith("7")]
    expected = {f"by/{k}/part-r-00000": f"{k}\t{n}\n".encode() for k, n in kept.items()}
    assert written == {"_SUCCESS": b"", "part-r-00000": b"", **expected}
    assert result.parts == ["out/part-r-00000"]
    assert result.counters["MAP_OUTPUT_RECORDS"] == kept.total()
    assert len(result.named["rejects"]) == len(words) - kept.total()


@pytest.mark.parametrize("output", [None, io.BytesIO()])
def test_without_a_folder_named_outputs_are_on_the_result(output):
    result = mr.Job(sorting_out).run([(0, "a7"), (1, "b1")], output)
    assert list(result.named["rejects"]) == [(0, "a7")]


def test_overwriting_replaces_subfolders_only_if_they_are_like_the_jobs_own():
    job = mr.Job(None, by_folder)
    job.run([("Goa", 1)], "out")
    job.run([("Pune", 1)], "out", overwrite=True)
    assert [*Path("out/by").iterdir()] == [Path("out/by/Pune")]
    shutil.copytree("out/by/Pune", "out/day=1")
    for other in (job, mr.Job(lambda key, value: [(key, value)])):
        with pytest.raises(mr.OutputError, match="which this job does not write"):
            other.run([("Goa", 1)], "out", overwrite=True)
    assert Path("out/day=1/part-r-00000").exists()


@pytest.mark.parametrize("name", ["../up", "/etc/x", "a/../../b", "a//b", "part", "", "a\0", 7, []])
def test_a_name_cannot_lead_out_of_the_output_or_take_a_parts_place(name):
    with pytest.raises(mr.JobError, match=r"cannot be named|must be text"):
        mr.Job(lambda key, value: mr.current_task().write(name, key, value)).run([(1, 2)], "a/out")
    assert not list(Path().iterdir())


def test_two_steps_cannot_write_one_named_file():
    with pytest.raises(mr.JobError, match='write to the output "rejects"'):
        mr.Pipeline(mr.Job(sorting_out), mr.Job(lambda k, v: sorting_out(k, "7"))).run(
            [(0, "a7"), (1, "b1")], "out"
        )


class Loads:
    """Counts how often it is unpickled in a process."""

    count = 0

    def __reduce__(self):
        return _loaded, ()


def _loaded():
    Loads.count += 1
    return Loads()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_broadcast_value_is_loaded_at_most_once_in_a_process(workers):
    Path("many").mkdir()
    for n in range(40):
        Path("many", str(n)).write_text("chai\n")
    prices, before = mr.broadcast({"chai": 15, "probe": Loads()}), Loads.count

    def mapper(offset, item):
        yield prices.value[item], type(prices.value["probe"]).count - before

    [(price, loads)] = mr.Job(mapper, mr.Max()).run("many", workers=workers)
    assert (price, loads <= workers - 1) == (15, True)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("item", [int, lambda n: [n]])
def test_each_task_still_has_a_large_table_of_its_own(item, workers):
    Path("many").mkdir()
    for n in range(4):
        Path("many", str(n)).write_text("a\n")
    table = {n: item(n) for n in range(5000)}

    def mapper(offset, line):
        table[0] += table[1]
        yield len(table), str(table[0])

    values = dict(mr.Job(mapper, listed).run("many", workers=workers))[5000]
    assert values == [str(item(0) + item(1))] * 4
    assert table[0] == item(0)


SAVED = [(("chai", 1), (0.5, ("a", ["x", "y"]))), (("dosa", 2), (1.5, ("b", [])))]


@pytest.mark.parametrize("output_format", ["parquet", "sequence"])
@pytest.mark.parametrize("pairs", [SAVED, [("a", None)], [(1, ("a",))], [("a", date(2024, 1, 2))]])
def test_load_gives_a_mapper_the_pairs_that_were_saved(pairs, output_format):
    copy = mr.Job(lambda key, value: [(key, value)])
    copy.replace(output_format=output_format, num_reducers=2).run(pairs, "out")
    assert list(copy.run(mr.load("out"))) == pairs


def test_load_knows_which_of_an_aggregates_columns_are_its_key():
    table = pa.table({"a": ["x", "x"], "b": [1, 1], "v": [Decimal("1.5"), Decimal("2.0")]})
    metrics = [mr.Count(), mr.Sum("v")]
    mr.aggregate(table, "out", by=["a", "b"], metrics=metrics, output_format="parquet")
    assert list(mr.Job(lambda k, v: [(k, v)]).run(mr.load("out"))) == [(("x", 1), (2, 3.5))]


def test_parquet_parts_of_the_first_version_and_from_before_it_still_open():
    copy = mr.Job(lambda key, value: [(key, value)])
    assert list(copy.run(mr.load(SAMPLES / "sides-version-1.parquet"))) == SAVED
    bare = pq.read_table(SAMPLES / "sides-version-1.parquet").replace_schema_metadata(None)
    pq.write_table(bare, "bare.parquet")
    assert list(copy.run(mr.load("bare.parquet"))) == SAVED


@pytest.mark.parametrize("output_format", ["parquet", "sequence"])
def test_a_typed_result_that_was_too_large_to_keep_is_still_an_input(output_format, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "largest_kept_result", 0)
    words = write_words(500, 30)
    result = mr.Job(mr.Words(), mr.Count(), output_format=output_format).run("in", "out")
    assert dict(mr.Job(None, mr.Sum()).run(result)) == Counter(words)


SCRIPT = """
import fastmr as mr
def first(count, words):
    mr.current_task().write("counts", count, None)
    yield count, next(words)
job = [mr.Job(mr.Words(), mr.Count()), mr.Job(lambda w, n: [(n, w)], first, num_reducers=1)]
"""


def test_the_commands_take_a_list_of_jobs(capsys):
    write_words(200, 40)
    Path("job.py").write_text(SCRIPT)
    assert main(["run", "job.py", "in", "-r", "3", "-o", "out"]) == 0
    assert sorted(files_in("out")) == ["_SUCCESS", "counts-r-00000", "part-r-00000"]
    assert "  step 1: 200 in, 39 out" in capsys.readouterr().err
    assert main(["run", "job.py", "in", "-q"]) == 0
    assert '"counts" not written: name a folder with -o' in capsys.readouterr().err
    assert main(["check", "job.py", "in"]) == 1
    assert "step 2  order     differs" in capsys.readouterr().out
    assert main(["skew", "in", "--job", "job.py", "-r", "2"]) == 0
    assert "\nStep 2 of 2\n" in capsys.readouterr().out
    assert main(["skew", "in", "--job", "job.py", "--json"]) == 1
    assert "--step" in capsys.readouterr().err
