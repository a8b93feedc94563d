"""Lanes, slices and key tables, against a dict."""

import math
import random
from collections import defaultdict

import pytest
from samples import seeds

from fastmr._core import Column, KeyCodec, Kind
from fastmr._fold import FoldTable, Lane, Operation, Order, Slices

OPERATIONS = [(Operation.COUNT_ROWS, 0), (Operation.SUM, 0), (Operation.MAX, 1)]
PARTITIONS = 5


class Lanes:
    """One lane, and all that it has handed in."""

    def __init__(self, order, limit, page_size=20_000):
        codec, dealing = KeyCodec([(Kind.RAW, False, False, 0)]), (PARTITIONS, 0, page_size, [])
        self.lane = Lane(OPERATIONS, codec, [(0, Kind.RAW)], [1, 2], order, limit, dealing)
        self.lane.listener, self.parcels, self.expected = self, [], defaultdict(list)

    def hand_in(self, lane):
        self.parcels += filter(None, [lane.take_parcels()])

    def send(self, keys, numbers, notes):
        columns = [Column.of(Kind.RAW, keys), column_of(Kind.INT64, numbers, 0)]
        self.lane.send([*columns, column_of(Kind.RAW, notes, b"")], len(keys), None)
        for key, *values in zip(keys, numbers, notes, strict=True):
            self.expected[key].append(values)

    def dealt_bytes(self):
        self.hand_in(self.lane)
        return sum(parcels.nbytes for parcels in self.parcels)

    def check(self, through_a_file):
        self.lane.start_dealing()
        self.hand_in(self.lane)
        found = []
        for partition in range(PARTITIONS):
            table, slices = FoldTable(OPERATIONS), Slices.of(self.parcels, partition)
            table.add_slices(Slices.unpack(slices.pack()) if through_a_file else slices)
            states = table.take()
            found += zip(*(c.to_list() for c in (states.keys, *states.values)), strict=True)
        assert sorted(found) == [
            (key, *folded(rows)) for key, rows in sorted(self.expected.items())
        ]


def column_of(kind, values, filler):
    column = Column.of(kind, [filler if value is None else value for value in values])
    return column.with_validity(bytes(v is not None for v in values)) if None in values else column


def folded(rows):
    numbers, notes = ([v for v in side if v is not None] for side in zip(*rows, strict=True))
    return len(rows), sum(numbers) if numbers else None, max(notes, default=None)


@seeds
@pytest.mark.parametrize("order", [Order.FREE, Order.ALONE])
def test_rows_of_any_form_reach_their_partition(seed, order):
    """The sizes of keys, numbers and text change from chunk to chunk, as do the cells for them."""
    rng = random.Random(seed)
    lanes = Lanes(order, limit=rng.choice([1, 60_000]))
    for _ in range(12):
        size, bits = rng.choice([0, 7, 8, 15, 16, 32, 33, 90]), rng.choice([4, 31, 32, 63])
        longest, gaps = rng.choice([0, 3, 40, 70_000]), rng.choice([0, 0.2])
        rows = range(9 if longest > 99 else rng.randrange(1, 900))
        lanes.send(
            [(b"%d\0" % rng.randrange(900) * 50)[: rng.choice([size, size // 2])] for _ in rows],
            [None if rng.random() < gaps else rng.randrange(-(2**bits), 2**bits) for _ in rows],
            [None if rng.random() < gaps else rng.randbytes(rng.randint(0, longest)) for _ in rows],
        )
    lanes.check(through_a_file=seed % 2)


def test_a_full_table_keeps_its_common_keys_until_others_take_their_place():
    rng, lanes = random.Random(1), Lanes(Order.FREE, limit=60_000)

    def send(common, chunks):
        for _ in range(chunks):
            keys = [rng.choice(common) if n % 10 else rng.randbytes(9) for n in range(2000)]
            lanes.send(keys, [1] * len(keys), keys)

    send([b"early %d" % n for n in range(99)], 8)
    full = lanes.lane.table
    size, dealt = len(full), lanes.dealt_bytes()
    send([b"early %d" % n for n in range(99)], 10)
    assert lanes.lane.table is full and len(full) == size
    assert 0 < lanes.dealt_bytes() - dealt < 10 * 2000 * 10  # A dealt row takes over 30 bytes.
    send([b"late %d" % n for n in range(99)], 2)
    assert lanes.lane.table is not full
    lanes.check(through_a_file=False)


@pytest.mark.parametrize("expected", [0, 1, 200_000])
def test_a_table_finds_its_keys_again_however_often_it_has_grown(expected):
    keys = [b"%d" % n * (1 + n % 7) for n in range(100_000)]
    keys = list(dict.fromkeys(keys))
    table = FoldTable(OPERATIONS[:1], expected)
    for given in (keys, keys[::-1]):
        table.add(Column.of(Kind.RAW, given), [])
    states = table.take()
    assert states.keys.to_list() == keys
    assert set(states.values[0].to_list()) == {2}


@seeds
@pytest.mark.parametrize("kind", [Kind.INT64, Kind.FLOAT64, Kind.RAW])
def test_a_rare_extreme_is_found_among_many_values_of_few_keys(seed, kind):
    rng = random.Random(seed)
    usual, rare = {
        Kind.INT64: ([-1, 0, 5], [-2, 6, 7, 2**63 - 2, 2**63 - 1, -(2**63), 1 - 2**63]),
        Kind.FLOAT64: ([0.0, 0.5], [-0.0, -5e-324, 0.75, math.inf, -math.inf, math.nan, -math.nan]),
        Kind.RAW: ([b"m" * 8, b"m" * 9], [b"", b"m" * 7, b"m" * 8 + b"n", b"\xff", b"m" * 10]),
    }[kind]
    rare = rng.sample(rare, 3)
    keys = [b"%d" % rng.randrange(7) for _ in range(9000)]
    values = [rng.choice(rare if rng.random() < 0.002 else usual) for _ in keys]
    table = FoldTable([(Operation.MIN, 0), (Operation.MAX, 0)])
    table.add(Column.of(Kind.RAW, keys), [Column.of(kind, values)])

    def rank(value):  # NaN lies above all else, and -0.0 below 0.0.
        is_real = kind == Kind.FLOAT64 and value == value
        return value != value, value if value == value else 0, is_real and math.copysign(1, value)

    states = table.take()
    for key, *found in zip(*(c.to_list() for c in (states.keys, *states.values)), strict=True):
        own = [value for each, value in zip(keys, values, strict=True) if each == key]
        assert repr(found) == repr([min(own, key=rank), max(own, key=rank)])
