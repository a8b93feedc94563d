import functools
import operator
import os
import random
import shlex
from itertools import groupby

import pytest

import fastmr as mr
from fastmr.cli import main


def pairs(offset, line):
    key, value = line.split("\t")
    yield key, int(value)


def total(key, values):
    yield key, functools.reduce(operator.add, values)  # From Python 3.12, `sum` compensates.


def mean(key, values):
    values = list(values)
    yield key, sum(values) / len(values)


def count(key, values):
    yield key, sum(1 for _ in values)


def smallest_if_sorted(key, values):
    yield key, next(values)


def distinct_if_sorted(key, values):
    yield key, len(list(groupby(values)))


def random_sample(key, values):
    yield key, os.urandom(8).hex()


class SkipsFirstLine(mr.Mapper):
    is_first = True

    def map(self, offset, line):
        if not self.is_first:
            yield from pairs(offset, line)
        self.is_first = False


class GrandTotal(mr.Reducer):
    total = 0

    def reduce(self, key, values):
        self.total += sum(values)

    def cleanup(self):
        yield "all", self.total


@pytest.mark.parametrize(
    ("job", "blamed"),
    [
        (mr.Job(pairs, total, combiner=total, num_reducers=2), []),
        (mr.Job(mr.Words(), mr.Sum()), []),
        (mr.Job(pairs, num_reducers=0), []),
        (mr.Job(pairs, mr.Max(), partitioner=mr.TotalOrder(["d"]), num_reducers=2), []),
        (mr.Job(pairs, smallest_if_sorted), ["order"]),
        (mr.Job(pairs, smallest_if_sorted, value_order="input"), []),
        (mr.Job(SkipsFirstLine, total), ["splits"]),
        (mr.Job(pairs, GrandTotal), ["reducers"]),
        (mr.Job(pairs, mean, combiner=mean), ["combiner"]),
        (mr.Job(pairs, total, combiner=count), ["combiner"]),
        (mr.Job(pairs, random_sample), ["repeat"]),
    ],
)
def test_only_the_change_that_matters_is_blamed(job, blamed, desk):
    assert mr.check(job, "pairs.tsv").changed_by == blamed


def test_values_that_reversing_leaves_together_are_shuffled_apart():
    given = (("chai", value) for value in (1, 1, 1, 2, 2, 2, 3, 3, 3))
    assert mr.check(mr.Job(reducer=distinct_if_sorted), given).changed_by == ["order"]


def test_rounding_in_a_float_sum_shows_unless_digits_forgive_it():
    rng = random.Random(1)
    given = [(n % 3, rng.random()) for n in range(300)]
    assert not mr.check(mr.Job(reducer=total), given)
    assert mr.check(mr.Job(reducer=total), given, digits=9)


def test_an_input_that_can_be_read_only_once_is_refused():
    read, write = os.pipe()
    os.write(write, b"tea\n")
    os.close(write)
    with pytest.raises(mr.InputError, match="save a pipe"):
        mr.check(mr.Job(mr.Words(), mr.Sum()), f"/dev/fd/{read}")
    os.close(read)


MEAN = "'awk -f mean.awk' -files mean.awk"
SUM = "'awk -f sum.awk' -files sum.awk"


@pytest.mark.parametrize(
    ("flags", "last_line"),
    [
        (f"-mapper cat -combiner {SUM} -reducer {SUM}", "did not change."),
        ("-mapper cat -reducer 'awk !seen[$1]++'", "depends on: order."),
        (f"-mapper 'sed 1d' -reducer {MEAN}", "depends on: splits."),
        (f"-mapper 'sed 1d' -reducer {MEAN} --skip splits", "did not change."),
        (f"-mapper cat -combiner {MEAN} -reducer {MEAN}", "depends on: combiner."),
        ("-mapper cat -reducer 'grep .'", "depends on: reducers."),
        ("-mapper cat -reducer 'awk -f sum.awk'", "depends on: cluster."),
        ("-mapper cat -reducer total.py", "depends on: cluster."),
        ("-mapper cat -reducer total.py -file total.py", "did not change."),
    ],
)
def test_a_streaming_job_is_checked_from_the_command_line(flags, last_line, desk, capsys):
    status = main(shlex.split(f"check streaming -input pairs.tsv -output unwritten {flags}"))
    assert capsys.readouterr().out.endswith(f"The answer {last_line}\n")
    assert status == ("depends" in last_line)
    assert not (desk / "unwritten").exists()


def test_the_first_rows_that_differ_are_shown_as_text(tmp_path, capsys):
    job, given = tmp_path / "job.py", tmp_path / "in.tsv"
    job.write_text(
        "import fastmr as mr\n"
        "input_format = mr.KeyValueLines\n"
        "job = mr.Job(reducer=lambda key, values: [(key, next(values))])"
    )
    given.write_text("chai\t12\nchai\t15\x1b\ndosa\t45\n")
    assert main(["check", str(job), str(given)]) == 1
    assert "(1 row)\n  - chai\t12\n  + chai\t15\\x1b\n" in capsys.readouterr().out


@pytest.mark.parametrize(("step", "changed_by"), [(total, []), (mean, ["combiner"])])
def test_a_job_that_is_salted_through_its_combiner_is_checked(tmp_path, step, changed_by):
    (tmp_path / "in").write_text("".join(f"k{n % 2}\t{n * n}\n" for n in range(41)))
    job = mr.salted(mr.Job(pairs, step, combiner=step, num_reducers=2), ["k0"])
    assert mr.check(job, tmp_path / "in").changed_by == changed_by


def test_a_compiled_mapper_is_reordered_too(tmp_path):
    def mapper(_, line):
        yield line[0], int(line[1:])

    def difference(key, values):
        result = 0
        for value in values:
            result = value - result
        yield key, result

    (tmp_path / "in").write_text("a1\na2\n")
    report = mr.check(mr.Job(mapper, difference), tmp_path / "in", compile=True)
    assert report.changed_by == ["order"]
