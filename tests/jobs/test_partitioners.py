import random
from decimal import Decimal

import pytest
import reference

import fastmr as mr


def parts(source, partitioner, count, mapper=None, **options):
    """The keys of each part."""

    def reducer(key, values):
        yield from ((mr.current_task().number, values.key) for _ in values)

    job = mr.Job(mapper, reducer, partitioner=partitioner, num_reducers=count, **options)
    found = [[] for _ in range(count)]
    for number, key in job.run(source):
        found[number].append(key)
    return found


def keyed(keys):
    return [(key, None) for key in keys]


def test_a_function_sees_the_key_the_value_and_the_reducer_count():
    source = [("a", 1), ("bb", 1), ("a", 2)]
    assert parts(source, lambda k, v, n: (len(k) + v) % n, 3) == [["a", "bb"], [], ["a"]]


def test_with_one_reducer_the_partitioner_is_never_called():
    assert parts(keyed("a"), lambda *_: 1 / 0, 1) == [["a"]]


@pytest.mark.parametrize("partition", [-1, 2, 1.0, None])
def test_a_partition_that_does_not_exist_fails_the_job(partition):
    with pytest.raises(mr.JobError, match=rf"Illegal partition for a \({partition}\)"):
        parts(keyed("a"), lambda *_: partition, 2)


def test_by_fields_hashes_the_chosen_fields_as_text():
    keys = [(name, n, n % 4) for name in ["café", "chai", ""] for n in range(20)]
    for number, found in enumerate(parts(keyed(keys), mr.ByFields(0, 2), 5)):
        assert found == sorted(
            key for key in keys if reference.hash_partition(f"{key[0]}\t{key[2]}", 5) == number
        )


@pytest.mark.parametrize("declared", [False, True])
def test_a_tuple_hashes_as_its_text_or_if_declared_as_a_java_list(declared):
    keys = [(name, n) for name in ["café", "chai"] for n in range(-9, 9)]
    types = ((mr.Text, mr.IntWritable), mr.NullWritable) if declared else None
    kind = ("text", "int") if declared else None
    for number, found in enumerate(parts(keyed(keys), None, 7, map_types=types)):
        assert found == [key for key in keys if reference.hash_partition(key, 7, kind) == number]


def test_a_field_that_the_key_lacks_is_an_error():
    with pytest.raises(mr.JobError, match="reads field 2"):
        parts(keyed([(1, 2)]), mr.ByFields(2), 2)


@pytest.mark.parametrize("partitioner", [mr.ByRanges, mr.TotalOrder])
def test_a_key_on_a_boundary_goes_up(partitioner):
    assert parts(keyed([9, 10, 11, -3, 20]), partitioner([10, 20]), 3) == [[-3, 9], [10, 11], [20]]


@pytest.mark.parametrize("value", [lambda age: ("x", age), "x\t{}\ty".format])
def test_ranges_read_a_field_of_the_value_and_wrap_past_the_last_reducer(value):
    source = [(age, value(age)) for age in [9, 19, 30, 100]]
    assert parts(source, mr.ByRanges([19, 31], value=1), 2) == [[9, 100], [19, 30]]


def test_ranges_over_wide_integers_are_exact():
    keys = [2**60, 2**60 + 1]
    assert parts(keyed(map(str, keys)), mr.ByRanges(keys[1:]), 2) == [[str(key)] for key in keys]


@pytest.mark.parametrize("boundary", [2, 1.5, Decimal("1.5")])
@pytest.mark.parametrize("keys", [[1, 2], [1.25, 2.0], ["1.25", "2e0"], [Decimal(1), Decimal(2)]])
def test_ranges_compare_any_kinds_of_number(keys, boundary):
    assert parts(keyed(keys), mr.ByRanges([boundary]), 2) == [keys[:1], keys[1:]]


@pytest.mark.parametrize(
    ("boundaries", "complaint"),
    [([1], "3 reducers need 2"), ([2, 2], "rise strictly"), (["a", "b"], "the keys' type")],
)
def test_total_order_refuses_boundaries_that_hadoop_would(boundaries, complaint):
    with pytest.raises(mr.JobError, match=complaint):
        parts(keyed([1]), mr.TotalOrder(boundaries), 3)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("arrange", [list, sorted])
def test_sampling_gives_even_sorted_parts_from_uneven_keys(write, arrange, descending):
    dice = random.Random(1)
    keys = arrange(int(dice.lognormvariate(8, 3)) for _ in range(10_000))
    path = write("".join(f"{key}\n" for key in keys))
    found = parts(path, mr.TotalOrder(), 4, lambda _, n: [(int(n), 0)], descending=descending)
    assert [key for part in found for key in part] == sorted(keys, reverse=descending)
    assert all(2300 < len(part) < 2700 for part in found)


def test_a_hot_key_gets_a_part_to_itself_and_the_rest_are_shared_evenly():
    found = parts(keyed([0] * 900 + list(range(1, 100))), mr.TotalOrder(), 4)
    assert list(map(len, found)) == [900, 33, 33, 33]


@pytest.mark.parametrize("keys", [[], ["a"], ["a", "a", "b"]])
def test_sampling_copes_with_fewer_keys_than_parts(keys):
    assert [key for part in parts(keyed(keys), mr.TotalOrder(), 5) for key in part] == keys


def test_sampled_boundaries_never_cut_a_group():
    found = parts(keyed((n // 25, n) for n in range(100)), mr.TotalOrder(), 3, group_fields=1)
    assert sorted(map(len, found)) == [25, 25, 50]


def test_sampling_counts_nothing_twice(write):
    def mapper(_, line):
        mr.current_task().increment("lines", "seen")
        yield line, None

    result = mr.Job(mapper, partitioner=mr.TotalOrder(), num_reducers=2).run(write("a\nb\nc\n"))
    assert result.counters["lines/seen"] == result.counters["MAP_INPUT_RECORDS"] == 3
