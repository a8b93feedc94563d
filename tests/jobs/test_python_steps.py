"""Functions and classes as steps: what they are given, what they may keep, and where they run."""

import os
import threading
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import fastmr as mr

MAX_SPLIT = "mapreduce.input.fileinputformat.split.maxsize"


def listed(key, values):
    yield key, list(values)


def printed(job, source, tmp_path):
    (part,) = job.run(source, tmp_path / "out").parts
    with open(part, "rb") as file:
        return file.read()


def test_a_step_may_yield_or_return_a_list_or_nothing(write):
    job = mr.Job(
        lambda _, line: [(word, 1) for word in line.split()] or None,
        lambda word, ones: ((word, total) for total in [sum(ones)]),
    )
    assert list(job.run(write("b a\n\nb\n"))) == [("a", 1), ("b", 2)]


def test_setup_and_cleanup_run_and_write_even_in_tasks_with_no_records(write):
    class Bracketing:
        def setup(self):
            yield "setup", mr.current_task().number

        def cleanup(self):
            yield "cleanup", mr.current_task().number

    class Mapper(Bracketing, mr.Mapper): ...

    class Reducer(Bracketing, mr.Reducer): ...

    assert list(mr.Job(Mapper, num_reducers=0).run(write(""))) == [("setup", 0), ("cleanup", 0)]
    reduced = mr.Job(None, Reducer, num_reducers=2).run(write(""))
    assert list(reduced) == [("setup", 0), ("cleanup", 0), ("setup", 1), ("cleanup", 1)]


def test_the_task_gives_its_conf_path_and_counters(write):
    def mapper(_, line):
        task = mr.current_task()
        task.increment("letters", "all", len(line))
        yield os.path.basename(task.input_path), (task.number, task.conf["unit"])

    def reducer(name, values):
        task = mr.current_task()
        task.increment("letters", "all")
        yield name, (*next(values), task.input_path, task.conf["mapred.reduce.tasks"])

    paths = [write("ab\n", "short"), write("abcde\n", "long")]
    result = mr.Job(mapper, reducer, conf={"unit": "kg"}).run(paths)
    assert list(result) == [("long", (0, "kg", None, "1")), ("short", (1, "kg", None, "1"))]
    assert result.counters["letters/all"] == 9


def test_there_is_no_current_task_outside_a_step():
    with pytest.raises(mr.JobError, match="only inside a running step"):
        mr.current_task()


def test_values_are_read_once_and_unread_ones_are_skipped():
    def reducer(key, values):
        yield key, next(values) if key == "a" else (list(values), next(values, None))

    result = mr.Job(None, reducer).run([("a", 1), ("b", 2), ("a", 3), ("b", 4)])
    assert list(result) == [("a", 1), ("b", ([2, 4], None))]
    assert result.counters["REDUCE_INPUT_RECORDS"] == 4


def test_a_key_s_values_become_objects_only_as_they_are_read(write):
    def reducer(key, values):
        yield key, sum(map(len, values))

    source = mr.KeyValueLines(write((b"k\t" + b"v" * 200 + b"\n") * 50_000))
    job = mr.Job(None, reducer)
    job.run([("warm", "up")])
    tracemalloc.start()
    try:
        assert list(job.run(source, workers=1)) == [("k", 10_000_000)]
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_yielded_object_may_be_changed_afterwards():
    def mapper(key, count):
        growing = []
        for n in range(count):
            growing.append(n)
            yield key, growing

    assert list(mr.Job(mapper, listed).run([("k", 2)])) == [("k", [[0], [0, 1]])]


@pytest.mark.parametrize("workers", [1, 2])
def test_state_lasts_for_exactly_one_task(write, workers):
    serials = iter(range(1, 100)).__next__
    seen = []

    def mapper(_, line):
        seen.append(line)
        yield line, (len(seen), serials())

    class Numbering(mr.Reducer):
        def __init__(self, start):
            self.next = start

        def reduce(self, key, values):
            self.next += 1
            yield key, (*next(values), self.next)

    paths = [write("a\nb\nc\n", "first"), write("d\ne\n", "second")]
    job = mr.Job(mapper, Numbering(10), partitioner=mr.ByRanges(["c"]), num_reducers=2)
    assert list(job.run(paths, workers=workers)) == [
        ("a", (1, 1, 11)),
        ("b", (2, 2, 12)),
        ("c", (3, 3, 11)),
        ("d", (1, 1, 12)),
        ("e", (2, 2, 13)),
    ]
    assert seen == []


@pytest.mark.parametrize("as_instance", [False, True])
def test_each_run_of_a_combiner_has_a_new_instance(write, as_instance):
    class Numbering(mr.Reducer):
        calls = 0

        def reduce(self, key, values):
            self.calls += 1
            yield key, self.calls

    combiner = Numbering() if as_instance else Numbering
    job = mr.Job(mr.Words(), combiner=combiner, partitioner=mr.ByRanges(["c"]), num_reducers=2)
    assert list(job.run(write("a b c d"))) == [("a", 1), ("b", 2), ("c", 1), ("d", 2)]


def test_a_lone_spill_is_never_merged_and_so_never_combined_again(write):
    job = mr.Job(mr.Words(), combiner=mr.Sum(), conf={"mapreduce.map.combine.minspills": 1})
    assert job.run(write("a a a")).counters["COMBINE_INPUT_RECORDS"] == 3


def where(key, _):
    yield f"{os.getpid()} {threading.get_ident()}", None


@pytest.mark.parametrize("workers", [None, 1])
def test_a_small_job_stays_in_the_calling_thread_where_a_debugger_works(write, workers):
    def reducer(key, _):
        yield key, next(where(key, None))[0]

    job = mr.Job(where, reducer, num_reducers=2, conf={MAX_SPLIT: 4})
    here = next(where(None, None))[0]
    assert list(job.run(write("a\nb\nc\nd\n"), workers=workers)) == [(here, here)]


def test_tasks_run_in_other_processes_when_there_are_workers(write):
    job = mr.Job(lambda *_: [(os.getpid(), 1)], mr.Count(), conf={MAX_SPLIT: 4})
    counts = dict(job.run(write("a\nb\nc\nd\n"), workers=2))
    assert os.getpid() not in counts
    assert sum(counts.values()) == 4


def test_only_a_stateless_mapper_has_its_split_cut_up_and_the_bytes_stay(write):
    def new_mapper():
        class Firsts(mr.Mapper):
            def setup(self):
                mr.current_task().increment("mapper", "copies")

            def map(self, offset, line):
                yield line[:1], offset

        return Firsts

    path = write(b"".join(b"%-4000d\n" % n for n in range(3000)))
    whole = mr.Job(new_mapper(), listed).run(path, workers=2)
    cut = mr.Job(mr.stateless(new_mapper()), listed).run(path, workers=2)
    assert whole.counters.pop("mapper/copies") == 1
    assert cut.counters.pop("mapper/copies") > 1
    assert (list(cut), cut.counters) == (list(whole), whole.counters)


def test_a_stateless_reducer_shares_out_one_part_but_never_one_key(write):
    def reducer(key, values):
        mr.current_task().increment("process", os.getpid())
        yield key, sum(map(len, values))

    keys = [*range(2000), *[700] * 3000]
    source = mr.KeyValueLines(write(b"".join(b"%04d\t%2000d\n" % (key, 0) for key in keys)))
    result = mr.Job(None, mr.stateless(reducer)).run(source, workers=2)
    assert list(result) == [
        (f"{key:04}", 2000 * (3001 if key == 700 else 1)) for key in range(2000)
    ]
    calls = {name: count for name, count in result.counters.items() if "/" in name}
    assert sum(calls.values()) == result.counters["REDUCE_INPUT_GROUPS"] == 2000
    assert calls.get(f"process/{os.getpid()}", 0) < 1000


def test_a_bound_method_can_be_stateless():
    class Scaler:
        def scale(self, key, value):
            yield key, 2 * value

    assert list(mr.Job(mr.stateless(Scaler().scale)).run([("k", 2)])) == [("k", 4)]


def test_with_no_reducers_the_reducer_s_output_types_do_not_apply():
    job = mr.Job(lambda key, n: [(key, n)], listed, output_types=(mr.Text, mr.Text))
    assert list(job.replace(num_reducers=0).run([("k", 2)])) == [("k", 2)]


def test_values_that_hadoop_has_no_type_for_arrive_whole_and_in_input_order(write):
    def mapper(offset, line):
        yield "k", {"third": Fraction(int(line), 3)}

    ((_, values),) = mr.Job(mapper, listed).run(write("".join(f"{n}\n" for n in range(50))))
    assert values == [{"third": Fraction(n, 3)} for n in range(50)]


def test_input_order_can_be_asked_for_across_splits(write):
    job = mr.Job(lambda at, _: [("k", at)], listed, value_order="input", conf={MAX_SPLIT: 60})
    assert list(job.run(write("x\n" * 62))) == [("k", list(range(0, 124, 2)))]


@pytest.mark.parametrize(
    ("pair", "line"),
    [
        (("k", ""), b"k\t\n"),
        (("k", None), b"k\n"),
        ((None, 7), b"7\n"),
        ((None, None), b""),
        ((("a", 1), (2.5, b"\xff")), b"a\t1\t2.5\t\xff\n"),
        ((1e7, 0.001), b"1.0E7\t0.001\n"),
        ((-0.0, float("nan")), b"-0.0\tNaN\n"),
        ((True, ["a", 1]), b"true\t[a, 1]\n"),
        ((2**70, Decimal("1.50")), b"1180591620717411303424\t1.50\n"),
        ((np.int32(3), np.float64(1e-4)), b"3\t1.0E-4\n"),
    ],
)
def test_python_values_print_as_their_java_twins(tmp_path, pair, line):
    assert printed(mr.Job(None, lambda *_: [pair]), [(0, 0)], tmp_path) == line


def test_bytes_that_are_not_utf8_pass_through_python_steps(write, tmp_path):
    job = mr.Job(lambda _, line: [(line, line.upper())], lambda key, values: [(key, *values)])
    assert printed(job, write(b"a\xff\xed\xa0\n"), tmp_path) == b"a\xff\xed\xa0\tA\xff\xed\xa0\n"


def test_a_result_feeds_the_next_job_with_its_types(write, tmp_path):
    counts = mr.Job(mr.Words(), mr.Count(), num_reducers=2).run(write("a " * 10 + "b b c d d"))
    by_count = mr.Job(lambda word, count: [(count, word)], descending=True)
    assert [count for count, _ in by_count.run(counts)] == [10, 2, 2, 1]


def test_a_compressed_output_folder_feeds_the_next_job(write, tmp_path):
    conf = {"mapred.output.compress": True, "mapred.output.compression.codec": "GzipCodec"}
    first = mr.Job(mr.Words(), mr.Count(), num_reducers=3, conf=conf)
    assert first.run(write("b a b"), tmp_path / "counts").parts[0].endswith("part-r-00000.gz")
    assert list(mr.Job().run(mr.KeyValueLines(tmp_path / "counts"))) == [("a", "1"), ("b", "2")]
