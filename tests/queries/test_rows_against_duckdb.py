"""Random joins and selections, checked against DuckDB, in memory and under a small limit."""

import csv
import random
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.thresholds import THRESHOLDS

TYPES = {
    "id": pa.int64(),
    "word": pa.string(),
    "day": pa.date32(),
    "price": pa.decimal128(9, 2),
    "ratio": pa.float64(),
}
WORDS = ["a", "b", "ab", "é", "x,y", 'say "hi"', "two\nlines", "w" * 20, "long " * 70 + "end"]
# So little is left for the job that a join of a few rows is shuffled, and a sort spills.
TIGHT = (56 << 20) + 2048


def random_table(rng, prefix, rows):
    spread = rng.choice([3, 10, 200])
    draws = {
        "id": lambda: rng.randrange(-spread, spread) * rng.choice([1, 1, 1, 10**15]),
        "word": lambda: rng.choice(WORDS),
        "day": lambda: date(2024, 2, 25) + timedelta(rng.randrange(spread)),
        "price": lambda: Decimal(rng.randrange(-spread, spread) * 25) / 100,
        "ratio": lambda: rng.randrange(-spread, spread) / 4,
    }
    columns = {
        prefix + name: pa.array(
            [None if row and rng.random() < 0.1 else draw() for row in range(rows)], TYPES[name]
        )
        for name, draw in draws.items()
    }
    return pa.table({f"{prefix}row": pa.array(range(rows), pa.int64()), **columns})


def stored(rng, table, path, only_csv):
    """The table as it is, or in some CSV or Parquet files."""
    form = "csv" if only_csv else rng.choice(["csv", "parquet", "arrow"])
    if form == "arrow":
        return table
    path.mkdir()
    cut = rng.choice([len(table), max(1, len(table) // 3)])
    for number, part in enumerate([table[:cut], table[cut:]]):
        if form == "parquet":
            pq.write_table(part, path / f"{number}.parquet", row_group_size=50)
            continue
        with open(path / f"{number}.csv", "w", newline="", encoding="utf-8") as file:
            rows = [row.values() for row in part.to_pylist()]
            csv.writer(file).writerows([part.column_names, *rows])
    return path


def random_joins(rng, tmp_path, is_tight):
    """The input, its joins, a connection that has their tables, and SQL for the joined rows."""
    connection, joins, sql = duckdb.connect(config={"threads": 1}), [], "t_"
    connection.register("t_", table := random_table(rng, "t_", rng.choice([1, 40, 300])))
    prefixes = ["t_"]
    for prefix in ["u_", "v_"][: rng.choice([0, 1, 1, 2])]:
        connection.register(prefix, other := random_table(rng, prefix, rng.choice([1, 25, 60])))
        numbers = ["id", "price", "ratio"]
        names = rng.sample(sorted(TYPES), rng.choice([1, 1, 2]))
        on = {
            rng.choice(prefixes) + name: prefix + (rng.choice(numbers) if name in numbers else name)
            for name in names
        }
        how = rng.choice(["inner", "left"])
        joins.append(mr.Join(stored(rng, other, tmp_path / prefix, is_tight), on, how))
        condition = " AND ".join(f"{own} = {its}" for own, its in on.items())
        sql += f" {how} JOIN {prefix} ON {condition}"
        prefixes.append(prefix)
    return stored(rng, table, tmp_path / "t_", is_tight), joins, connection, sql, prefixes


def typed(name, cell):
    """A cell from a CSV is text, as it was written."""
    if not isinstance(cell, str) or not cell:
        return None if cell == "" else cell
    reader = {"word": str, "day": date.fromisoformat}.get(name[2:], Decimal)
    return reader(cell)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 4096)


@pytest.mark.parametrize("seed", range(90))
def test_a_selection_has_duckdbs_rows_in_the_promised_order(seed, tmp_path):
    rng, is_tight = random.Random(seed), seed % 2
    given, joins, connection, table, prefixes = random_joins(rng, tmp_path, is_tight)
    names = [prefix + name for prefix in prefixes for name in TYPES]
    columns = rng.choice([None, [*rng.sample(names, 2), "t_row"]])
    order = [name + rng.choice(["", " desc"]) for name in rng.sample(names, rng.randrange(3))]
    limit = rng.choice([None, None, 0, 1, 1, 3, 50])
    per = [] if limit is None else rng.sample(names, rng.randrange(3))
    least = rng.choice([None, 0])
    result = mr.select(
        given,
        join=joins,
        columns=columns,
        where=None if least is None else [("t_price", ">=", least)],
        order_by=order,
        per=per,
        limit=limit,
        workers=rng.choice([1, 3]),
        memory=TIGHT if is_tight else None,
    )

    ranking = ", ".join([*(f"{key} NULLS LAST" for key in order), *(f"{p}row" for p in prefixes)])
    query = f"SELECT {', '.join(columns or '*')} FROM {table}"
    query += "" if least is None else f" WHERE t_price >= {least}"
    if limit is not None:
        groups = f"PARTITION BY {', '.join(per)}" if per else ""
        query += f" QUALIFY row_number() OVER ({groups} ORDER BY {ranking}) <= {limit}"
    expected = connection.sql(f"{query} ORDER BY {ranking}")
    found = result.to_arrow()
    assert found.column_names == expected.columns
    rows = [tuple(map(typed, row, row.values())) for row in found.to_pylist()]
    expected = expected.fetchall()
    if per and order:  # Each group's rows then come together, in an order that depends on types.
        assert sorted(rows, key=hash) == sorted(expected, key=hash)
    else:
        assert rows == expected


@pytest.mark.parametrize("seed", range(40))
def test_an_aggregate_of_joined_rows_has_duckdbs_figures(seed, tmp_path):
    rng, is_tight = random.Random(f"aggregate {seed}"), seed % 2
    given, joins, connection, table, prefixes = random_joins(rng, tmp_path, is_tight)
    key, price = rng.choice(prefixes) + "word", rng.choice(prefixes) + "price"
    word = rng.choice(prefixes) + "word"
    metrics = [mr.Count(), mr.Count(word), mr.Sum(price), mr.Last(price)]
    memory = TIGHT if is_tight else None
    result = mr.aggregate(given, join=joins, by=key, metrics=metrics, memory=memory)

    order = ", ".join(f"{prefix}row" for prefix in prefixes)
    last = f"last({price} ORDER BY {order}) FILTER ({price} NOT NULL)"
    query = f"SELECT {key}, count(*), count({word}), sum({price}), {last} FROM {table} GROUP BY 1"
    expected = {group: tuple(figures) for group, *figures in connection.sql(query).fetchall()}
    found = {group or None: (*figures, typed(price, last)) for group, (*figures, last) in result}
    assert (found, len(result)) == (expected, len(expected))
