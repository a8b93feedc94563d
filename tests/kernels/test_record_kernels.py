"""Key encoding, the fold table, spills and the run format."""

import pickle
import random
from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import date
from decimal import Decimal, localcontext
from functools import reduce
from itertools import pairwise

import hadoop_order
import pytest
import reference
from samples import awkward_keys, seeds

from fastmr import _core
from fastmr._core import Batch, Column, KeyCodec, KeyOrder, Kind, Spill
from fastmr._fold import FoldTable, Operation

VALUES = {
    Kind.RAW: [b"", b"\0", b"\0\0", b"\1", b"\2", b"a", b"a\0", b"ab", b"x" * 70 + b"\1", b"\xff"],
    Kind.TEXT: ["", "\0", "a", "a\1", "é"],
    Kind.INT64: [-(2**63), -257, -256, -1, 0, 1, 255, 256, 2**56, 2**63 - 1],
    Kind.FLOAT64: [float("-inf"), -1.5, -5e-324, 0.0, 5e-324, 2.0, float("inf")],
    Kind.DATE: [date(1, 1, 1), date(1969, 12, 31), date(2024, 2, 29)],
    Kind.NUMBER: [-(10**34), -10, Decimal("-0.05"), 0, Decimal("1e-40"), Decimal("9.5"), 10],
}


def column(kind, values):
    filled = Column.of(kind, [VALUES[kind][0] if value is None else value for value in values])
    return filled.with_validity(bytes(value is not None for value in values))


@pytest.mark.parametrize("seed", range(40))
def test_encoded_keys_order_field_by_field_and_decode_again(seed):
    rng = random.Random(seed)
    kinds = rng.choices(list(VALUES), k=rng.randint(1, 3))
    fields = [(kind, rng.random() < 0.4, rng.random() < 0.4, 0) for kind in kinds]
    choices = [VALUES[kind] + [None] * nullable for kind, _, nullable, _ in fields]
    rows = [tuple(map(rng.choice, choices)) for _ in range(200)]
    codec = KeyCodec(fields)
    keys = codec.encode(list(map(column, kinds, zip(*rows, strict=True))))
    assert list(zip(*(c.to_list() for c in codec.decode(keys)), strict=True)) == rows

    def rank(row):
        return [
            options.index(value) * (-1 if descending else 1)
            for value, options, (_, descending, _, _) in zip(row, choices, fields, strict=True)
        ]

    present = [i for i, row in enumerate(rows) if None not in row]
    encoded = keys.viewed_as(Kind.RAW)
    assert sorted(present, key=encoded.__getitem__) == sorted(present, key=lambda i: rank(rows[i]))


@seeds
def test_fold_table_counts_sums_and_finds_extremes_exactly(seed):
    rng = random.Random(seed)
    keys = awkward_keys(seed) + [b"%d" % i for i in range(6000 * (seed % 3 == 0))] * 2
    digits = rng.choice([3, 18, 34, 50])
    texts = [
        ""
        if rng.random() < 0.1
        else f"{rng.randrange(-(10**digits), 10**digits)}e-{rng.choice([0, 0, 2, 9])}"
        for _ in keys
    ]
    operations = [Operation.COUNT_ROWS, Operation.COUNT_VALUES, Operation.SUM, Operation.MIN]
    table = FoldTable([(operation, 0) for operation in [*operations, Operation.MAX]])
    for start in range(0, len(keys), 500):
        numbers, _ = _core.parse_numbers(
            Column.of(Kind.TEXT, texts[start : start + 500]), Kind.NUMBER
        )
        table.add(Column.of(Kind.RAW, keys[start : start + 500]), [numbers])
    batch = table.take(KeyOrder(table.finish()).rows)

    groups = defaultdict(list)
    for key, text in zip(keys, texts, strict=True):
        groups[key].append(text)
    expected = []
    with localcontext(prec=200):
        for key, cells in sorted(groups.items()):
            numbers = [Decimal(cell) for cell in cells if cell]
            figures = [sum(numbers), min(numbers), max(numbers)] if numbers else [None] * 3
            expected.append((key, len(cells), len(numbers), *figures))
    assert list(zip(*(c.to_list() for c in (batch.keys, *batch.values)), strict=True)) == expected


@pytest.mark.parametrize("seed", range(30))
def test_many_rows_of_few_keys_add_as_they_would_one_by_one(seed):
    rng = random.Random(seed)
    names = [b"", b"tea", b"12345678", b"123456789", b"x" * 15, b"y" * 16][: rng.randint(1, 6)]
    edge = 2 ** rng.choice([10, 38, 39, 40, 63])
    kind, scale = rng.choice([(Kind.INT64, 0), (Kind.NUMBER, 0), (Kind.NUMBER, 2)])
    keys = [*rng.choices(names, k=5000), b"last"]
    values = [rng.choice([-edge, edge - 1, rng.randrange(-edge, edge)]) for _ in keys]
    values = [Decimal(f"{value}e-2") for value in values] if scale else values
    if kind == Kind.NUMBER and seed % 3:
        values[rng.randrange(5000)] = Decimal("0.001") if seed % 3 == 1 else 0.1
    operations = [Operation.COUNT_ROWS, Operation.SUM, Operation.COUNT_VALUES, Operation.MAX]
    table = FoldTable([(operation, 0) for operation in operations])
    table.add(Column.of(Kind.RAW, keys), [Column.of(kind, values)])
    batch = table.take(KeyOrder(table.finish()).rows)

    def add(a, b):
        return float(a) + float(b) if float in (type(a), type(b)) else a + b

    groups = defaultdict(list)
    for key, value in zip(keys, values, strict=True):
        groups[key].append(value)
    expected = [(k, len(v), reduce(add, v), len(v), max(v)) for k, v in sorted(groups.items())]
    assert list(zip(*(c.to_list() for c in (batch.keys, *batch.values)), strict=True)) == expected


@seeds
def test_numbers_of_any_length_order_by_value_as_keys(seed):
    rng = random.Random(seed)
    digits = [rng.choice("19") + "".join(rng.choices("009", k=n)) for n in range(35)] * 6
    texts = [f"{rng.choice('+-')}{d}e-{rng.choice([0, 1, len(d) - 1, 60])}" for d in digits]
    numbers = [0, *map(Decimal, texts)]
    codec = KeyCodec([(Kind.NUMBER, seed % 2, False, 0), (Kind.INT64, False, False, 0)])
    keys = codec.encode([Column.of(Kind.NUMBER, numbers), Column.counting(len(numbers))])
    assert [c.to_list() for c in codec.decode(keys)] == [numbers, list(range(len(numbers)))]
    expected = sorted(range(len(numbers)), key=numbers.__getitem__, reverse=seed % 2)
    assert KeyOrder(keys).rows.to_list() == expected


@seeds
@pytest.mark.parametrize(("strictly", "search"), [(False, bisect_right), (True, bisect_left)])
def test_keys_are_placed_among_boundaries(seed, strictly, search):
    keys = awkward_keys(seed, 300)
    boundaries = sorted(keys[: seed**2])
    counts = _core.count_not_above(*(Column.of(Kind.RAW, k) for k in (boundaries, keys)), strictly)
    assert counts.to_list() == [search(boundaries, key) for key in keys]


@pytest.mark.parametrize("seed", [0, 3, 5])
def test_a_sort_shared_among_threads_gives_the_same_order(seed):
    keys = awkward_keys(seed, 70_000)
    order = KeyOrder(Column.of(Kind.RAW, keys), threads=5)
    assert order.rows.to_list() == sorted(range(len(keys)), key=keys.__getitem__)
    assert len(order.firsts) - 1 == len(set(keys))


def sorted_spill(keys, as_hadoop, threads=1):
    spill = Spill()
    column, values = Column.of(Kind.RAW, keys), [Column.counting(len(keys))]
    for start in range(0, len(keys), 50_000):
        spill.add(column, values, start, min(start + 50_000, len(keys)))
    distinct = spill.finish()
    spill.sort(distinct, KeyOrder(distinct), as_hadoop, threads)
    return spill.take(0, len(keys))


@seeds
def test_a_spill_leaves_values_where_hadoops_quicksort_does(seed):
    keys = awkward_keys(seed)
    assert sorted_spill(keys, True).values[0].to_list() == list(hadoop_order.sort_spill(keys))
    stable = sorted(range(len(keys)), key=keys.__getitem__)
    assert sorted_spill(keys, False).values[0].to_list() == stable


@pytest.mark.parametrize("distinct", [3, 40_000])
def test_threads_and_narrower_instructions_replay_the_quicksort_alike(distinct):
    draw = random.Random(distinct).randrange
    keys = [b"%d" % draw(distinct) for _ in range(70_000)]
    expected = list(hadoop_order.sort_spill(keys))
    for form, threads in enumerate([1, 2, 64]):  # The widest comes last, and stays.
        _core.use_form(form)
        assert sorted_spill(keys, True, threads).values[0].to_list() == expected


def test_a_spill_that_stops_numbering_its_keys_still_groups_them():
    keys = [b"%d" % (i % 160_000) for i in range(170_000)]
    batch = sorted_spill(keys, False)
    assert batch.keys.to_list() == sorted(set(keys))
    assert batch.values[0].to_list() == sorted(range(len(keys)), key=keys.__getitem__)


@seeds
def test_spills_are_cut_where_hadoops_ring_fills(seed):
    rng = random.Random(seed)
    sizes = [(rng.randint(1, 90), rng.randint(0, 40)) for _ in range(3000)]
    cutter = _core.SpillCutter(1 << 14, 0.8)
    sides, cuts = [Column.of(Kind.INDEX, side) for side in zip(*sizes, strict=True)], []
    step = rng.choice([1, 7, 60, 3000])  # A chunk in which nothing happens is taken as a whole.
    for start in range(0, len(sizes), step):
        chunk = (side.slice(start, min(start + step, len(sizes))) for side in sides)
        cuts += [start + row for row in cutter.cuts(*chunk)]
    expected = hadoop_order.spill_cuts(sizes, 1 << 14, int((1 << 14) * 0.8))
    assert [0, *cuts] == [start for start, _ in expected]


@seeds
@pytest.mark.parametrize("sizes", [[3], [16], [17], [0, 5, 31, 33, 200]])
def test_a_spill_gathers_text_of_even_and_uneven_sizes(seed, sizes):
    rng = random.Random(seed)
    count = rng.choice([1, 31, 32, 33, 65, 70_000])  # Only a long column is found to be even.
    keys = [number.to_bytes(4) for number in rng.sample(range(count), count)]
    values = [rng.randbytes(rng.choice(sizes)) for _ in keys]
    spill = Spill()
    spill.add(Column.of(Kind.RAW, keys), [Column.of(Kind.RAW, values)], 0, count)
    distinct = spill.finish()
    spill.sort(distinct, KeyOrder(distinct), False)
    expected = [value for _, value in sorted(zip(keys, values, strict=True))]
    assert spill.take(0, count).values[0].to_list() == expected


@seeds
@pytest.mark.parametrize("sizes", [[], [2, 9], [40, 90]])
def test_a_spill_that_is_taken_whole_gives_batches_that_outlast_it(seed, sizes):
    rng, keys = random.Random(seed), awkward_keys(seed, 300)
    texts = [Column.of(Kind.RAW, [rng.randbytes(size) for _ in keys]) for size in sizes]
    spill, values = Spill(), [Column.counting(len(keys)), *texts]
    spill.add(Column.of(Kind.RAW, keys), values, 0, len(keys))
    distinct = spill.finish()
    spill.sort(distinct, KeyOrder(distinct), False)
    spans = list(pairwise([0, *sorted(rng.sample(range(1, len(keys)), 4)), len(keys)]))

    def listed(batch):
        return [each.to_list() for each in (batch.keys, batch.bounds, *batch.values)]

    expected = [listed(spill.take(*span)) for span in spans]
    batches = spill.take_all(spans, 1 + seed % 3)
    others = [Column.counting(len(keys), 7), *texts[::-1]]
    Spill(spill).add(Column.of(Kind.RAW, keys), others, 0, len(keys))
    assert list(map(listed, batches)) == expected
    with pytest.raises(IndexError):
        spill.take(0, 1)


@seeds
def test_a_batch_survives_its_run_file_and_pickling(seed):
    rng = random.Random(seed)
    keys = [*awkward_keys(seed, 50), b"long" * 99][: 50 + seed % 2]
    values = [column(kind, rng.choices([*VALUES[kind], None], k=2 * len(keys))) for kind in VALUES]
    batch = Batch(Column.of(Kind.RAW, keys), Column.counting(len(keys) + 1, 0, 2), values)
    batch = batch.slice(3, len(keys))
    for copy in Batch.unpack(batch.pack()), pickle.loads(pickle.dumps(batch)):
        assert copy.keys.to_list() == keys[3:]
        assert copy.bounds.to_list() == batch.bounds.to_list()
        assert [c.to_list() for c in copy.values] == [c.to_list()[6:] for c in values]


@pytest.mark.parametrize(
    ("numbers", "each"),
    [([255, 0, 7], 1), ([200, 455, 455], 1), ([256, 0], 8), ([0, 256], 8), ([3, -1], 8)],
)
def test_integers_are_stored_in_a_byte_where_they_or_their_steps_fit_one(numbers, each):
    numbers = numbers + numbers[-1:] * 1000
    key, bounds = Column.of(Kind.RAW, [b""]), Column.counting(2, 0, len(numbers))
    packed = Batch(key, bounds, [Column.of(Kind.INT64, numbers)]).pack()
    assert len(packed) // len(numbers) == each
    assert Batch.unpack(packed).values[0].to_list() == numbers


def test_python_values_come_back_as_they_went_in_and_have_hadoops_sizes():
    values = [None, True, -5, 2**70, 1.5, "é\udcff", b"\xff", ("a", (1, None)), ["x"], {"k": 1}]
    values += [Decimal("1.50"), Decimal("1e99"), (), "x" * 300]
    assert list(map(repr, Column.of(Kind.OBJECT, values).to_list())) == list(map(repr, values))
    sized = [None, 7, 1.5, "é", "x" * 128, "x" * 300, ("ab", 12)]
    sizes = _core.hadoop_sizes([Column.of(Kind.OBJECT, sized)], len(sized))
    assert sizes.to_list() == list(map(reference.serialized_size, sized))


@pytest.mark.parametrize(("count", "threads"), [(1, 3), (7, 1), (7, 3), (5000, 2)])
def test_many_keys_are_ordered_within_their_partitions(count, threads):
    rng = random.Random(count)
    stems = [b"shared start/%d" % rng.randrange(10 ** rng.randrange(12)) for _ in range(40_000)]
    keys = [rng.choice(stems) + b"\0" * rng.randrange(3) for _ in range(140_003)]
    partitions = [rng.randrange(count) for _ in keys]
    order = KeyOrder(Column.of(Kind.RAW, keys), Column.of(Kind.INDEX, partitions), count, threads)
    pairs = list(zip(partitions, keys, strict=True))
    assert order.rows.to_list() == sorted(range(len(keys)), key=pairs.__getitem__)
    assert len(order.firsts) - 1 == order.partitions[-1][2] == len(set(pairs))
    assert [partition for partition, _, _ in order.partitions] == sorted(set(partitions))
