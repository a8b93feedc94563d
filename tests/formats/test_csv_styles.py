"""One random table, written in many styles, gives the clean file's rows or a refusal."""

import csv
import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

import fastmr as mr

COLUMNS = ["k", "day", "qty", "price", "size"]
METRICS = [
    mr.Count(),
    *(make(column) for make in (mr.Min, mr.Max, mr.Count, mr.CountDistinct) for column in COLUMNS),
    *(make(c) for make in (mr.Sum, mr.Mean, mr.Std, mr.Median) for c in ("qty", "price")),
    mr.Quantile("price", 0.9),
    mr.Largest("qty", 1),
]
FILTERS = [
    ("qty", ">", 999),
    ("qty", "<=", "1500"),
    ("price", "<", Decimal("0.5")),
    ("price", "==", None),
    ("size", "in", [2, 10]),
    ("day", ">=", "2024-10-01"),
    ("day", "<", date(2024, 10, 1)),
    ("day", "!=", None),
    ("k", ">", "b"),
]
MARKS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'")]
UNITS = ["{}", "{}", "${}", "{} €", "Rs. {}", "{}%"]
WORDS = ["", "NA", "n/a", "#N/A", "NULL", "NaN", "None", "\\N"]


def random_table(rng):
    def maybe(value):
        return None if rng.random() < gaps else value

    gaps = rng.choice([0, 0.2, 0.8])
    rows = [
        {
            "k": rng.choice(["a", "b", "c", "NA"]),
            "day": maybe(date(2024, 9, 1) + timedelta(rng.randrange(200))),
            "qty": maybe(rng.choice([rng.randrange(20), rng.randrange(1000, 3000)])),
            "price": maybe(Decimal(rng.randrange(-5000, 10 ** rng.randint(1, 8))).scaleb(-2)),
            "size": rng.choice([2, 9, 10]),
        }
        for _ in range(rng.choice([3, 12, 60]))
    ]
    # With no fraction anywhere, nothing could tell 1.250 pieces from 1.250 kilograms.
    rows[0] |= {"day": date(2024, 9, 9), "qty": 7, "price": Decimal("3.75")}
    return rows


def write(path, rows, columns=COLUMNS, delimiter=",", written=lambda name, value: value):
    with open(path, "w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(columns)
        writer.writerows([written(name, row[name]) for name in columns] for row in rows)
    return path


def in_some_style(rng, folder, table):
    """The files share their marks, unit and form of dates, as one system's exports do."""
    (point, group), unit = rng.choice(MARKS), rng.choice(UNITS)
    negative = rng.choice(["-{}", "({})", "\u2212{}"])
    date_format = rng.choice([None, "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])

    def written(name, value):
        if value is None or name == "k":
            return value or rng.choice(WORDS)
        if name == "day":
            return value.strftime(date_format or "%Y-%m-%d")
        text = f"{abs(value):,}".translate({ord(","): group, ord("."): point})
        text = unit.format(text) if name == "price" else text
        return negative.format(text) if value < 0 else text

    count, rows = rng.choice([1, 2, 5]), rng.sample(table, len(table))
    delimiters = rng.sample(",;\t|", rng.choice([1, 1, 2]))
    orders = [COLUMNS, rng.choice([COLUMNS, rng.sample(COLUMNS, len(COLUMNS))])]
    paths = [
        write(
            folder / f"{n}.csv", rows[n::count], rng.choice(orders), rng.choice(delimiters), written
        )
        for n in range(count)
    ]
    return mr.Csv(paths, date_format=date_format if rng.random() < 0.9 else None)


def rows_of(given, metrics, **options):
    """None for a refusal, which must name an option."""
    try:
        return list(mr.aggregate(given, by="k", metrics=metrics, workers=1, **options))
    except mr.FastMRError as error:
        assert "--" in error.hint
        return None


def rounded(rows):
    """The order of the rows, which differs, may change a double's last digits."""

    def cell(value):
        return pytest.approx(value) if isinstance(value, float) else value

    return [(key, tuple(map(cell, row if isinstance(row, tuple) else [row]))) for key, row in rows]


@pytest.mark.parametrize("batch", range(4))
def test_any_style_gives_the_clean_files_rows_or_a_refusal(tmp_path, batch):
    answers = []
    for seed in range(12 * batch, 12 * batch + 12):
        rng = random.Random(seed)
        table = random_table(rng)
        clean, styled = write(tmp_path / "clean.csv", table), in_some_style(rng, tmp_path, table)
        expected = rows_of(clean, METRICS)
        answers.append(together := rows_of(styled, METRICS))
        assert together in (None, rounded(expected)), seed
        for where in rng.sample(FILTERS, 4):
            answers.append(kept := rows_of(styled, mr.Count(), where=where))
            assert kept in (None, list(mr.aggregate(clean, by="k", where=where))), (seed, where)
        # Neither the other metrics, nor a filter that drops nothing, changes a column.
        for position in rng.sample(range(len(METRICS)), 4):
            column = rounded((key, row[position]) for key, row in expected)
            tested = rng.choice(["qty", "price"])
            for where in (None, [[(tested, ">", -1000)], [(tested, "==", None)]]):
                answers.append(alone := rows_of(styled, METRICS[position], where=where))
                assert alone is None or [(k, (v,)) for k, v in alone] == column, (seed, position)
    assert answers.count(None) < len(answers) / 5
