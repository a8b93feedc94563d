"""With many keys, a fold shares its tables or deals into buckets. The answer stays the same."""

import random
from collections import defaultdict
from decimal import Decimal, localcontext

import pytest

import fastmr as mr
from fastmr.formats import splits
from fastmr.plan import budget
from fastmr.shuffle import folding


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """Long, short, empty and hot keys; small, large, missing and very wide amounts."""
    rng, groups, lines = random.Random(1), defaultdict(list), ["id,item,amount"]
    for n in range(60_000):
        key = rng.choice(["", f"k{rng.randrange(20_000)}", f"é{rng.randrange(20_000):040}"])
        amount = rng.choice(["7", "-2.50", "", str(-(10**12)) if 30_000 < n < 31_000 else "0"])
        amount = "9" * 50 if n == 55_000 else amount
        lines.append(f"{n},{key},{amount}")
        groups[key].append(Decimal(amount) if amount else None)
    path = tmp_path_factory.mktemp("buckets") / "orders.csv"
    path.write_text("\n".join(lines), encoding="utf-8")
    expected = {}
    with localcontext(prec=100):
        for key, cells in groups.items():
            given = [cell for cell in cells if cell is not None]
            expected[key] = (len(cells), sum(given) if given else None, min(given, default=None))
    return path, expected


@pytest.mark.parametrize(
    ("workers", "reducers", "memory"), [(1, 1, "56MB"), (3, 1, "8GB"), (3, 4, "110MB")]
)
@pytest.mark.parametrize("own_keys", [100, 100_000])
def test_buckets_change_nothing(tmp_path, monkeypatch, orders, workers, reducers, memory, own_keys):
    monkeypatch.setattr(folding, "KEYS_BEFORE_SHARING", own_keys)
    monkeypatch.setattr(folding, "NEW_KEYS_TO_SHARE", 0.1)
    monkeypatch.setattr(budget, "_LARGEST_TABLE", 200_000)
    monkeypatch.setattr(folding, "INPUT_PER_BUCKET", 1000)
    monkeypatch.setattr(splits, "PIECE_BYTES", 100_000)
    folded, read = set(), folding.Overflow.read
    monkeypatch.setattr(folding.Overflow, "read", lambda o, n: folded.add(n) or read(o, n))

    path, expected = orders
    metrics = [mr.Count(), mr.Sum("amount"), mr.Min("amount")]
    options = {"workers": workers, "memory": memory, "temp_dir": tmp_path}
    result = mr.aggregate(path, by="item", metrics=metrics, num_reducers=reducers, **options)

    assert len(folded) > 2
    assert (len(result), dict(iter(result))) == (len(expected), expected)
    assert result.counters["REDUCE_INPUT_RECORDS"] == 60_000
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("largest_table", [100_000, 1 << 30])
def test_shared_tables_change_nothing(monkeypatch, orders, largest_table):
    monkeypatch.setattr(budget, "_LARGEST_TABLE", largest_table)
    monkeypatch.setattr(folding, "KEYS_BEFORE_SHARING", 100)
    monkeypatch.setattr(folding, "NEW_KEYS_TO_SHARE", 0.1)
    monkeypatch.setattr(splits, "PIECE_BYTES", 20_000)
    made, shared_fold = [], folding.SharedFold
    monkeypatch.setattr(folding, "SharedFold", lambda *given: made.append(1) or shared_fold(*given))

    path, expected = orders
    metrics = [mr.Count(), mr.Sum("amount"), mr.Min("amount")]
    result = mr.aggregate(path, by="item", metrics=metrics, num_reducers=3, workers=4)

    assert made == [1]
    assert (len(result), dict(iter(result))) == (len(expected), expected)
    assert result.counters["REDUCE_INPUT_RECORDS"] == 60_000
