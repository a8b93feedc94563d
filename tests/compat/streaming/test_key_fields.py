from decimal import Decimal

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fastmr import java
from fastmr._command_lines import cut_lines
from fastmr._core import Column, Kind
from fastmr.conf import Conf
from fastmr.errors import JobError
from fastmr.steps.command.child import whole_lines
from fastmr.steps.partition.key_fields import comparator_from, partitioner_from

seeded = settings(derandomize=True, deadline=None, max_examples=100)
SORT_BY = "mapreduce.partition.keycomparator.options"
PARTITION_BY = "mapreduce.partition.keypartitioner.options"


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=12).map(b"".join)


def raw(column):
    return column.viewed_as(Kind.RAW).to_list()


def sort_keys(options, keys):
    return raw(comparator_from(Conf({SORT_BY: options})).sort_keys(Column.of(Kind.RAW, keys)))


def order(a, b):
    return (a > b) - (a < b)


def java_hash(units):
    h = 0
    for unit in units:
        h = 31 * h + unit
    return h & 0x7FFFFFFF


@seeded
@given(
    pieces=st.lists(texts(b"a", b":", b"::", b"\r", b"\n")),
    separator=st.sampled_from([b":", b"::", b":a"]),
    fields=st.integers(1, 3),
)
def test_output_is_cut_alike_however_it_arrives(pieces, separator, fields):
    expected = []
    for line in b"".join(pieces).splitlines():
        parts = line.split(separator, fields)
        expected.append((separator.join(parts[:fields]), b"".join(parts[fields:])))
    blocks = [cut_lines(block, separator, fields) for block in whole_lines(pieces, block_bytes=3)]
    assert [row for block in blocks for row in zip(*map(raw, block), strict=True)] == expected


damaged_keys = st.lists(
    texts(*(bytes([byte]) for byte in b"a\t\x80\x90\xa0\xbf\xc0\xc3\xe0\xed\xef\xf0\xf4\xf5"))
    | st.text().map(str.encode),
    max_size=20,
)


@seeded
@given(keys=damaged_keys, reducers=st.integers(1, 2**31 - 1))
def test_the_partitioner_hashes_the_signed_bytes_of_the_repaired_field(keys, reducers):
    partitioner = partitioner_from(Conf({PARTITION_BY: "-k2,2"}))
    fields = [b"".join(java.decode(key).encode().split(b"\t")[1:2]) for key in keys]
    expected = [java_hash(memoryview(field).cast("b")) % reducers for field in fields]
    assert list(partitioner.partitions(Column.of(Kind.RAW, keys), reducers).values) == expected


@seeded
@given(keys=damaged_keys)
def test_with_no_selection_the_partitioner_hashes_utf16_units(keys):
    partitioner = partitioner_from(Conf({PARTITION_BY: ""}))
    units = [memoryview(java.decode(key).encode("utf-16")).cast("H")[1:] for key in keys]
    expected = [java_hash(key) % 1009 for key in units]
    assert list(partitioner.partitions(Column.of(Kind.RAW, keys), 1009).values) == expected


words = texts(b"\0", b"\1", b"\2", b"a", b"\xff")
numbers = st.decimals(-(10**20), 10**20, places=3).map(Decimal.normalize) | st.integers(-9, 9)


@seeded
@given(a=st.tuples(words, numbers), b=st.tuples(words, numbers))
@example(a=(b"", 10**300), b=(b"", 10**256))  # more digits than one byte counts
@example(a=(b"a", Decimal("-0.5")), b=(b"a", Decimal("-0.55")))
def test_sort_keys_order_and_tie_as_the_selected_fields_do(a, b):
    keys = [b"%s\t%s\t%d" % (w, f"{Decimal(n):f}".encode(), i) for i, (w, n) in enumerate([a, b])]
    by_word, by_number = order(a[0], b[0]), order(a[1], b[1])
    assert order(*sort_keys("-k1,1r -k2,2n", keys)) == (-by_word or by_number)
    assert order(*sort_keys("-k2,2nr -k1,1", keys)) == (-by_number or by_word)


def test_different_keys_that_lack_the_field_come_first_and_never_tie():
    tea, coffee, priced = sort_keys("-k2,2n", [b"tea", b"coffee", b"chai\t-5"])
    assert coffee < tea < priced


@pytest.mark.parametrize("options", ["-k0", "-k1.0", "-kx", "-k1,2b", "-k1,"])
def test_a_malformed_selection_is_refused_by_name(options):
    with pytest.raises(JobError, match=options):
        comparator_from(Conf({SORT_BY: options}))
