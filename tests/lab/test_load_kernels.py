from array import array
from itertools import accumulate, cycle

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fastmr import _loads
from fastmr.lab.loads import new_cells, shared_moduli, wrapped

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
sizes = st.integers(0, 2**40)


def text_buffers(keys):
    return b"".join(keys), array("q", accumulate(map(len, keys), initial=0))


@quick
@given(
    keys=st.lists(st.tuples(st.integers(0, 2**32 - 1), sizes, sizes), max_size=30),
    count=st.integers(1, 300),
    laps=st.integers(1, 200),
)
@example(keys=[(2**31 - 1, 1, 1), (2**32 - 1, 2, 2), (2**31, 3, 3)] * 3, count=7, laps=1)
def test_cells_wrap_to_the_loads_of_any_divisor(keys, count, laps):
    cells = new_cells(count * laps)
    _loads.tally(*(array(code, [key[i] for key in keys]) for i, code in enumerate("Iqq")), cells)
    expected = [[0] * count for _ in range(3)]
    for hashed, *figures in keys:
        for column, figure in zip(expected, [1, *figures], strict=True):
            column[hashed % 2**31 % count] += figure
    assert list(wrapped(cells, count)[1:4]) == expected


@quick
@given(counts=st.sets(st.integers(1, 3000), max_size=40), num_keys=st.integers(0, 10**7))
def test_each_count_gets_one_modulus_that_it_divides(counts, num_keys):
    groups = shared_moduli(counts, num_keys)
    assert sorted(count for group in groups.values() for count in group) == sorted(counts)
    assert all(modulus % count == 0 for modulus, group in groups.items() for count in group)


def test_a_long_sweep_takes_few_passes_over_the_keys():
    assert len(shared_moduli(range(1, 257), 2_000_000)) < 50


@quick
@given(records=st.lists(st.integers(0, 9)), limit=st.integers(0, 9), above=st.integers(-1, 5))
def test_largest_is_a_stable_sort_cut_short(records, limit, above):
    rows = sorted((r for r, n in enumerate(records) if n > above), key=lambda r: -records[r])
    assert list(_loads.largest(array("q", records), limit, above)) == rows[:limit]


@quick
@given(records=st.lists(st.integers(0, 2**63 - 1) | st.integers(0, 100)))
def test_size_bands_rise_and_are_exact_for_small_keys(records):
    records.sort()
    bands = list(_loads.size_bands(array("q", records)))
    assert bands == sorted(bands) and all(band < 1024 for band in bands)
    assert all(band == n for band, n in zip(bands, records, strict=True) if n <= 32)


@quick
@given(weights=st.lists(st.integers(0, 9)), loads=st.lists(st.integers(0, 9), min_size=1))
def test_each_weight_goes_to_the_first_lightest_reducer(weights, loads):
    parts = _loads.place(array("d", weights), array("d", loads))
    for weight, part in zip(weights, parts, strict=True):
        assert part == loads.index(min(loads))
        loads[part] += weight


@quick
@given(keys=st.lists(st.tuples(st.integers(0, 99), st.integers(0, 2))))
@example(keys=[(3, 0), (3, 1), (2, 0), (2, 1), (2, 0)])
def test_exchanges_never_add_to_the_heaviest_load(keys):
    weights, parts = array("d", [key[0] for key in keys]), array("I", [key[1] for key in keys])

    def heaviest():
        return max(sum(w for w, p in zip(weights, parts, strict=True) if p == n) for n in range(3))

    before = heaviest()
    _loads.exchange(weights, parts, 3)
    assert heaviest() <= before


@quick
@given(
    routes=st.dictionaries(st.binary(max_size=2), st.lists(st.integers(0, 9), min_size=1)),
    data=st.data(),
)
def test_listed_keys_take_their_parts_in_turn(routes, data):
    keys = data.draw(st.lists(st.sampled_from([b"unlisted", *routes])))
    index = _loads.KeyIndex(*text_buffers(routes))
    parts = array("I", [part for listed in routes.values() for part in listed])
    bounds = array("q", accumulate(map(len, routes.values()), initial=0))
    turns, otherwise = array("q", [0] * len(routes)), array("I", [99] * len(keys))
    dealers = {key: cycle(listed) for key, listed in routes.items()} | {b"unlisted": cycle([99])}
    for _ in range(2):
        found = index.route(*text_buffers(keys), otherwise, parts, bounds, turns)
        assert list(found) == [next(dealers[key]) for key in keys]


def test_buffers_that_do_not_fit_together_are_refused():
    one, none = array("q", [1]), array("q")
    with pytest.raises(ValueError, match="expected 1 numbers"):
        _loads.tally(array("I", [1]), one, none, new_cells(1))
    with pytest.raises(ValueError, match="cells"):
        _loads.tally(array("I", [1]), one, one, none)
    with pytest.raises(ValueError, match="offsets"):
        _loads.KeyIndex(b"ab", array("q", [0, 3]))
