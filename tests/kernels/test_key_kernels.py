"""Hashing, partitioning, sorting and merging, through `fastmr.kernels`."""

import random

import hadoop_order
import numpy as np
import pytest
import reference
from hypothesis import example, given, settings
from hypothesis import strategies as st
from samples import awkward_keys, seeds

from fastmr import kernels


def test_text_hash_adds_bytes_as_signed():
    hashes = kernels.text_hash(*kernels.pack(["café", "é", "chai", ""]))
    assert hashes.tolist() == [123043501, -1017, 3975886, 1]


@settings(derandomize=True, deadline=None, database=None)
@given(keys=st.lists(st.binary()), num_reducers=st.integers(1, 2**31 - 1))
@example(keys=["é".encode(), b""], num_reducers=7)
def test_each_key_goes_to_the_reducer_hadoop_picks(keys, num_reducers):
    partitions = kernels.partition(*kernels.pack(keys), num_reducers)
    assert partitions.tolist() == [reference.hash_partition(key, num_reducers) for key in keys]


@seeds
@pytest.mark.parametrize("num_reducers", [1, 7])
def test_sort_is_stable_by_partition_then_unsigned_bytes(seed, num_reducers):
    keys = awkward_keys(seed)
    places = [(reference.hash_partition(key, num_reducers), key) for key in keys]
    order = kernels.sort(*kernels.pack(keys), num_reducers)
    assert order.tolist() == sorted(range(len(keys)), key=places.__getitem__)


def test_sort_takes_keys_that_are_each_a_prefix_of_the_next():
    keys = [b"\0" * size for size in range(2000, -1, -1)]
    assert kernels.sort(*kernels.pack(keys)).tolist() == list(range(2000, -1, -1))


@seeds
def test_merge_breaks_ties_as_hadoops_heap_does(seed):
    rng = random.Random(seed)
    keys = awkward_keys(seed, 400)
    runs = [sorted(rng.sample(keys, rng.choice([0, 1, 50]))) for _ in range(rng.randint(1, 12))]
    tagged = [[(key, n, i) for i, key in enumerate(run)] for n, run in enumerate(runs)]
    for stable, expected in (
        (False, hadoop_order.merge(tagged, key=lambda record: record[0])),
        (True, sorted(record for run in tagged for record in run)),
    ):
        numbers, positions = kernels.merge(map(kernels.pack, runs), stable=stable)
        assert list(zip(numbers, positions, strict=True)) == [(n, i) for _, n, i in expected]


def test_arrows_32_bit_offsets_and_sliced_buffers_work():
    offsets = np.array([2, 6, 6], dtype=np.int32)
    assert kernels.text_hash(b"..chai..", offsets).tolist() == [3975886, 1]


@pytest.mark.parametrize("offsets", [[0, 9], [-1, 2], [0, 3, 2], []])
def test_offsets_outside_the_buffer_are_refused(offsets):
    with pytest.raises(ValueError, match="offsets"):
        kernels.text_hash(b"chai", np.array(offsets, dtype=np.int64))


def test_zero_reducers_are_refused():
    with pytest.raises(ValueError, match="num_reducers"):
        kernels.partition(*kernels.pack([b"a"]), 0)
