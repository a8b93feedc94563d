"""Random combinations of joins, expressions, keys, having and top N, against DuckDB.

Each part of a query is made as a pair: what fastmr is given, and the SQL for the same thing.
"""

import datetime as dt
import json
import os
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from arrow_samples import assert_same_rows, rows_of

import fastmr as mr
from fastmr.thresholds import THRESHOLDS

SEEDS = range(int(os.environ.get("FASTMR_REPORT_SEEDS", 48)))
CITIES = [
    "Pune",
    "Goa",
    "Patna",
    "Agra",
    "Ooty",
    "Navi Mumbai, " * 4 + "N",
    "Navi Mumbai, " * 4 + "S",
]
ZONES = ["UTC", "Asia/Kolkata", "America/New_York", "Australia/Lord_Howe"]
PERIODS = {
    mr.Hour: "date_trunc('hour', {})",
    mr.Day: "{}::DATE",
    mr.Week: "strftime({}, '%G-W%V')",
    mr.Month: "strftime({}, '%Y-%m')",
    mr.Year: "year({})",
}
METRICS = {mr.Sum: "sum({})", mr.Min: "min({})", mr.Max: "max({})", mr.Mean: "avg({})"}
METRICS |= {mr.Count: "count({})", mr.CountDistinct: "count(DISTINCT {})"}


def make_tables(rows, products):
    rng = random.Random(rows)

    def column(count, make, kind=None):
        return pa.array([None if rng.random() < 0.1 else make() for _ in range(count)], kind)

    def money(count):
        return column(count, lambda: Decimal(rng.randrange(-500, 5000)) / 100, pa.decimal128(9, 2))

    def second():
        return 1_703_000_000 + rng.randrange(1 << rng.choice([18, 26]))

    sales = {
        "n": range(rows),
        "city": column(rows, lambda: rng.choice(CITIES)),
        "item": column(rows, lambda: f"i{rng.randrange(products)}"),
        "quantity": column(rows, lambda: rng.randrange(-2, 9)),
        "price": money(rows),
        "time": column(rows, second).cast(pa.timestamp("s")),
        "epoch": column(rows, lambda: 1000 * second()),
    }
    listed = {
        "item": column(products, lambda: f"i{rng.randrange(products)}"),
        "kind": column(products, lambda: rng.choice(["hot", "cold", "dry"])),
        "cost": money(products),
        "m": range(products),
    }
    return pa.table(sales), pa.table(listed)


class Tables:
    def __init__(self, folder, rows, products):
        self.sql = duckdb.connect(config={"threads": 1})
        self.forms = []
        for name, table in zip(("sales", "products"), make_tables(rows, products), strict=True):
            self.sql.register(name, table)
            paths = [folder / f"{name}.{suffix}" for suffix in ("csv", "parquet", "jsonl")]
            pyarrow.csv.write_csv(table, paths[0])
            pq.write_table(table, paths[1], row_group_size=rows // 3)
            if rows < 10_000:
                lines = (json.dumps(row, default=str) + "\n" for row in table.to_pylist())
                paths[2].write_text("".join(lines))
            self.forms.append([table, paths[0], *filter(os.path.exists, paths)])


def is_csv(given):
    return getattr(given, "suffix", "") == ".csv"


class Query:
    def __init__(self, tables, seed, joins=0.5):
        self.rng = rng = random.Random(seed)
        self.tables, self.input = tables, rng.choice(tables.forms[0])
        self.numbers, self.texts = ["quantity", "price"], ["city", "item"]
        self.options, self.position = {"let": {}}, "n"
        self.rows = "sales"
        # A blank cell of a CSV is a key like any other text, and so its group comes first.
        self.blanks_first = list(self.texts) * is_csv(self.input)
        if rng.random() < joins:
            how = rng.choice(["inner", "left"])
            self.options["join"] = mr.Join(rng.choice(tables.forms[1]), "item", how)
            self.rows, self.position = f"sales {how} JOIN products USING (item)", "n, m"
            self.numbers.append("cost")
            self.texts.append("kind")
            self.blanks_first += ["kind"] * is_csv(self.options["join"].other)
        for i in range(rng.randrange(3)):
            make, names = rng.choice([(self.number, self.numbers)] * 2 + [(self.text, self.texts)])
            self.options["let"][f"x{i}"], theirs = make(2)
            self.rows = f"(SELECT *, {theirs} AS x{i} FROM {self.rows})"
            names.append(f"x{i}")
        if rng.random() < 0.6:
            self.options["filter"], theirs = self.condition(2)
            self.rows = f"(FROM {self.rows} WHERE {theirs})"
        if rng.random() < 0.3:
            self.options["where"] = [(name := rng.choice(self.numbers), ">", 1)]
            self.rows = f"(FROM {self.rows} WHERE {name} > 1)"

    def one_of(self, depth, *forms):
        """A form is Python, SQL, and what makes each of their parts."""
        ours, theirs, *makers = self.rng.choice(forms)
        parts = [make(depth - 1) for make in makers]
        return ours.format(*(p for p, _ in parts)), theirs.format(*(s for _, s in parts))

    def number(self, depth):
        if depth <= 0 or self.rng.random() < 0.2:
            return (self.rng.choice([*self.numbers[:2], *self.numbers, "3", "0.25"]),) * 2
        number = self.number
        return self.one_of(
            depth,
            *((f"({{}} {sign} {{}})",) * 2 + (number, number) for sign in "+-+-"),
            ("({} * quantity)", "({} * quantity)", number),
            ("({} * price)", "({}::DECIMAL(24, 10) * price)::DECIMAL(24, 10)", number),
            ("({} or 5)", "coalesce(nullif({}, 0), 5)", number),
            ("abs({})", "abs({})", number),
            ("floor({})", "floor({})::BIGINT", number),
            ("len({})", "length({})", self.text),
            ("month(time)", "month(time)"),
            ("({} if {} else {})", "CASE {1} WHEN true THEN {0} WHEN false THEN {2} END",
             number, self.condition, number),
        )  # fmt: skip

    def text(self, depth):
        if depth <= 0 or self.rng.random() < 0.2:
            return (self.rng.choice(self.texts),) * 2
        return self.one_of(
            depth,
            ("{}.upper()", "upper({})", self.text),
            ("{}[:2]", "left({}, 2)", self.text),
            ("{}.replace('a', 'oo')", "replace({}, 'a', 'oo')", self.text),
            ("({} + '/' + {})", "({} || '/' || {})", self.text, self.text),
        )

    def condition(self, depth):
        sign = self.rng.choice(["<", "<=", "==", "!=", ">", ">="])
        forms = [
            *[(f"({{}} {sign} {{}})",) * 2 + (self.number, self.number)] * 3,
            ("({} is not None)", "({} IS NOT NULL)", self.number),
            ("{}.startswith(('P', 'i'))", "(left({}, 1) IN ('P', 'i'))", self.text),
            ("({} not in ('Goa', 'hot'))",) * 2 + (self.text,),
            ("(time >= '2023-12-21 06:00')",) * 2,
        ]
        if depth > 0:
            forms += [
                (f"({{}} {word} {{}})",) * 2 + (self.condition,) * 2 for word in ("and", "or")
            ]
            forms += [("(not {})", "(NOT {})", self.condition)]
        return self.one_of(depth, *forms)

    def key(self, name):
        rng = self.rng
        if rng.random() < 0.6:
            self.options["let"][name] = column = rng.choice([*self.texts, "quantity"])
            return name, column
        period, zone = rng.choice(list(PERIODS)), rng.choice(ZONES)
        column, format, instant = rng.choice(
            [
                ("time", None, "timezone('UTC', time)"),
                ("epoch", "epoch-ms", "to_timestamp(epoch // 1000)"),
            ]
        )
        theirs = PERIODS[period].format(f"timezone('{zone}', {instant})")
        return period(column, format, name=name, time_zone=zone), theirs

    def ranked(self, rows, order, groups, ties):
        """Add `order_by`, `per` and `limit`, and give the end of the SQL."""
        rng = self.rng
        order = [name + rng.choice(["", " desc"]) for name in rng.sample(order, rng.randrange(3))]
        limit = rng.choice([None, 1, 2, 25])
        per = rng.sample(groups, rng.randint(0, min(2, len(groups)))) if limit else []
        self.options |= {"order_by": order or None, "per": per or None, "limit": limit}
        within = ", ".join([*order, ties])
        window = f"PARTITION BY {', '.join(per) or 'true'} ORDER BY {within}"
        rows = f"FROM {rows} QUALIFY row_number() OVER ({window}) <= {limit or 10**9}"
        per = [name + " NULLS FIRST" * (name in self.blanks_first) for name in per]
        is_in_input_order = not order and ties == self.position
        return f"{rows} ORDER BY {within if is_in_input_order else ', '.join([*per, within])}"

    def check_aggregate(self, **run_options):
        rng = self.rng
        keys = [self.key(f"k{i}") for i in range(rng.randrange(3))]
        chosen = [(rng.choice(list(METRICS)), rng.choice(self.numbers)) for _ in range(2)]
        chosen[0] = (mr.Sum, chosen[0][1])  # Rows are ordered only by what is exact.
        metrics = [kind(column, name=f"v{i}") for i, (kind, column) in enumerate(chosen)]
        listed = [f"{theirs} AS k{i}" for i, (_, theirs) in enumerate(keys)]
        listed += [f"{METRICS[kind].format(c)} AS v{i}" for i, (kind, c) in enumerate(chosen)]
        rows = f"(SELECT {', '.join(listed)}, count(*) AS count FROM {self.rows} GROUP BY ALL)"
        if rng.random() < 0.4:
            self.options["having"] = "count > 2 or abs(v0) > 20"
            rows = f"(FROM {rows} WHERE {self.options['having']})"
        names = [f"k{i}" for i in range(len(keys))]
        query = self.ranked(rows, ["v0", "count", *names], names, ", ".join(names) or "count")
        by, metrics = [ours for ours, _ in keys], [*metrics, mr.Count()]
        ours = mr.aggregate(self.input, by=by, metrics=metrics, **self.options, **run_options)
        self.compare(ours, query)

    def check_select(self, **run_options):
        self.options["let"]["row"] = "n + 0"
        computed = list(self.options["let"])
        query = self.ranked(self.rows, [*self.numbers, "city"], self.texts, self.position)
        ours = mr.select(self.input, columns=computed, **self.options, **run_options)
        self.compare(ours, f"SELECT {', '.join([*computed[:-1], 'n'])} {query}")

    def compare(self, ours, query):
        print(self.input if isinstance(self.input, os.PathLike) else "table", self.options, query)
        assert_same_rows(rows_of(ours.to_arrow()), self.tables.sql.sql(query).fetchall())


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return Tables(tmp_path_factory.mktemp("small"), 1500, 40)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    tables = Tables(tmp_path_factory.mktemp("large"), 60_000, 50_000)
    tables.forms = [forms[1:2] for forms in tables.forms]  # Only a CSV needs so little memory.
    return tables


@pytest.mark.parametrize("command", ["check_aggregate", "check_select"])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_query_agrees_with_duckdb(small, seed, command, monkeypatch):
    for name, size in (
        ("piece_bytes", 20_000),
        ("text_block_bytes", 8192),
        ("table_chunk_rows", 200),
    ):
        monkeypatch.setattr(THRESHOLDS, name, size)
    compile = True if seed % 12 == 0 else "auto"
    getattr(Query(small, seed), command)(workers=1 + seed % 3, compile=compile)


@pytest.mark.parametrize("command", ["check_aggregate", "check_select"])
@pytest.mark.parametrize("seed", SEEDS[::24])
def test_it_agrees_under_the_smallest_memory_limit(large, seed, command):
    getattr(Query(large, seed, joins=1), command)(memory="57MB")


def test_weeks_and_years_are_the_calendars():
    days = [dt.date(1, 1, 1) + dt.timedelta(n) for n in range(0, 3_652_059, 1009)]
    days += [
        dt.date(year, 12, 28) + dt.timedelta(n) for year in range(1995, 2030) for n in range(9)
    ]
    result = mr.aggregate({"d": days}, by=["d", mr.Week("d"), mr.Year("d")])
    weeks = ("{:04}-W{:02}".format(*day.isocalendar()) for day in days)
    assert {key for key, _ in result} == set(zip(days, weeks, (d.year for d in days), strict=True))


@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize("copies", [1, 2])
def test_joins_on_small_and_large_whole_numbers(how, copies, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "table_chunk_rows", 200)
    rng, listed = random.Random(0), [*range(0, 300, 2), 65_535, 65_536, -1] * copies
    ids = [rng.choice([None, 65_535, *[rng.randrange(300)] * 9]) for _ in range(3000)]
    ids[1000], ids[2000] = 65_536, -1
    kinds = [rng.choice([None, "a", "b", "c"]) for _ in listed]
    sales, products = pa.table({"id": ids}), pa.table({"id": listed, "k": kinds, "j": kinds[::-1]})
    for by in "k", "k, j":
        ours = mr.aggregate(sales, join=mr.Join(products, "id", how), by=by.split(", "))
        query = f"SELECT {by}, count(*) FROM sales {how} JOIN products USING (id) GROUP BY ALL"
        assert rows_of(ours.to_arrow()) == duckdb.sql(f"{query} ORDER BY ALL").fetchall()


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("per", [None, "g"])
def test_of_rows_that_tie_the_earliest_are_kept_whatever_the_files_sizes(tmp_path, workers, per):
    rows = [(str(n), f"g{n % 3}", str(n // 7 % 2)) for n in range(9000)]
    for name, start, stop in ("a", 0, 40), ("b", 40, 8000), ("c", 8000, 9000):
        lines = ("n,g,x", *map(",".join, rows[start:stop]))
        (tmp_path / f"{name}.csv").write_text("\n".join(lines) + "\n")
    found = mr.select(tmp_path, order_by="x desc", per=per, limit=10, workers=workers)
    groups = [[row for row in rows if row[1] == f"g{g}"] for g in range(3)] if per else [rows]
    best = [[row for row in group if row[2] == "1"][:10] for group in groups]
    assert [row for _, row in found] == [row for group in best for row in group]
