"""Keys and values of the less usual types, and mixtures of them."""

import datetime
import io
from collections import namedtuple
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastmr as mr

Sale = namedtuple("Sale", "count amount")


def test_a_float_among_decimal_keys_is_refused_rather_than_sorted_apart():
    with pytest.raises(mr.JobError, match="mixed types"):
        mr.Job().run([(Decimal("1.5"), 1), (100.0, 2)])


@pytest.mark.parametrize("last", [1, ("a",)])
def test_keys_of_mixed_types_are_refused_however_a_split_is_cut(tmp_path, last):
    path = tmp_path / "long.txt"
    path.write_text("first\n" + ("x" * 999 + "\n") * 12_000 + "last\n")

    @mr.stateless
    def ends(offset, line):
        if line[0] != "x":
            yield "a" if line == "first" else last, 1

    with pytest.raises(mr.JobError, match="mixed types"):
        mr.Job(ends, mr.Count()).run(path, workers=2)


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
@pytest.mark.parametrize("text", ["1970-01-02", "1969-12-31 23:59:59", "2024-03-01 10:00+05:30"])
def test_a_pandas_timestamp_key_keeps_its_moment(text, unit):
    result = mr.Job().run([(pd.Timestamp(text).as_unit(unit), 1)])
    assert list(result) == [(datetime.datetime.fromisoformat(text), 1)]


def test_keys_that_differ_by_nanoseconds_are_not_merged():
    with pytest.raises(mr.JobError, match="yield it as a str"):
        mr.Job().run([(pd.Timestamp(1), 1), (pd.Timestamp(2), 1)])


@pytest.mark.parametrize("time", [np.datetime64("2024-01-01", "ns"), np.timedelta64(5, "ns")])
def test_numpy_nanoseconds_do_not_turn_into_integers(time):
    [(_, value)] = mr.Job().run([("a", time)])
    assert (type(value), value) == (type(time), time)


@pytest.mark.parametrize("metric", [mr.Min(), mr.Mean()])
@pytest.mark.parametrize("text", ["NaN", "Infinity"])
def test_a_decimal_that_is_not_finite_is_no_number(metric, text):
    with pytest.raises(mr.JobError, match="not a number"):
        mr.Job(None, metric).run([("a", Decimal(text)), ("a", 2)])


def test_metrics_take_the_items_of_named_tuples():
    pairs = [("a", Sale(1, 20)), ("a", (2, 5)), ("a", Sale(3, 7))]
    assert list(mr.Job(None, [mr.Sum(0), mr.Max(1)]).run(pairs)) == [("a", (6, 20))]


@pytest.mark.parametrize("key", ["a", 7])
def test_a_python_combiner_passes_a_missing_key_on(key):
    def total(key, values):
        yield key, sum(values)

    table = pa.table({"k": [None, key, None], "v": [1, 2, 3]})
    job = mr.Job(mr.Columns("k", "v"), total, combiner=total)
    assert list(job.run(table)) == [(key, 2), (None, 4)]


@pytest.mark.parametrize(("low", "high"), [("", "a"), (1, 2)])
def test_a_missing_key_comes_last_when_descending_whatever_its_type(low, high):
    job = mr.Job(mr.Columns("k"), mr.Count(), descending=True)
    assert list(job.run(pa.table({"k": [low, None, high]}))) == [(high, 1), (low, 1), (None, 1)]


def test_columns_read_pairs_as_a_key_and_a_value():
    pairs = [("b", 1), ("a", 2), ("b", 3)]
    assert list(mr.aggregate(pairs, by="key", metrics=mr.Sum("value"))) == [("a", 2), ("b", 4)]
    assert list(mr.Job(mr.Columns(1), mr.Count()).run(iter(pairs))) == [(1, 1), (2, 1), (3, 1)]


@pytest.mark.parametrize("values", [[(1, 2), (3, 4)], [{"x": 1}, {"y": 2}], [2**60 + 1, 0.5], []])
def test_columns_leave_the_values_of_pairs_as_they_are(values):
    pairs = [("a", value) for value in values]
    assert list(mr.Job(mr.Columns("key", "value")).run(pairs)) == pairs


def test_an_output_that_is_open_for_text_is_refused():
    with pytest.raises(mr.OutputError, match="open for text"):
        mr.Job().run([("a", 1)], io.StringIO())


def test_a_combiner_that_unsorts_its_keys_gives_one_answer_on_any_workers():
    def scramble(key, values):
        yield key * 7919 % 1009, sum(values)

    conf = {"mapreduce.task.io.sort.mb": 1}
    job = mr.Job(None, mr.Sum(), combiner=scramble, map_types=(int, int), conf=conf)
    pairs = [(i % 900, i) for i in range(40_000)]  # Two spills, so they are not combined again.
    alone = list(job.run(pairs, workers=1))
    assert list(job.run(pairs, workers=3)) == alone
    assert sum(total for _, total in alone) == sum(range(40_000))


@pytest.mark.parametrize("option", [{"descending": None}, {"group_fields": 1.5}])
def test_key_fields_that_are_no_positions_are_refused(option):
    with pytest.raises(mr.JobError, match="counted from 0"):
        mr.Job(**option)


def test_a_sum_too_large_for_a_float_that_it_meets_is_infinite():
    job = mr.Job(lambda key, value: [(key, value)], mr.Sum())
    assert list(job.run([("a", 10**400), ("a", 2.0)])) == [("a", float("inf"))]


def test_a_replaced_conf_can_change_the_reducer_count():
    job = mr.Job(conf={"mapreduce.job.reduces": 3})
    assert job.replace(conf={"mapred.reduce.tasks": 5}).num_reducers == 5
    assert job.replace(conf={"mapred.reduce.tasks": 5}, num_reducers=2).num_reducers == 2
    assert job.replace(num_reducers=4).replace(conf=job.conf.updated({"a": 1})).num_reducers == 4
