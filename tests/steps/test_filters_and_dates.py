"""`where`, `Day` and `Month`."""

import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastmr as mr
from fastmr import _tables
from fastmr._core import Column, Kind

VISITS = """\
id,city,amount,time
1,Pune,0.10,2024-02-29T23:30:00-08:00
2,Pune,20,2024-03-01 00:00
3,Goa,20.5,2024-03-01
4,,,
5,Agra,100000000000000000000000000000000000000,2023-12-31T10:00:00.123456789Z
"""


@pytest.fixture
def visits(tmp_path):
    (tmp_path / "visits.csv").write_text(VISITS)
    return tmp_path / "visits.csv"


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ([], "12345"),
        (("amount", "==", 0.1), "1"),
        ([("amount", ">", 20)], "35"),
        ([("amount", "<", float("inf"))], "1235"),
        ([("amount", "in", {20, Decimal("20.50")})], "23"),
        ([("amount", ">=", np.int64(20)), ("city", "!=", "Goa")], "25"),
        ([[("city", "=", "Goa")], [("id", "<", 2), ("city", "=", "Pune")]], "13"),
        ([("city", "not in", ["Pune"])], "35"),
        ([("city", "==", None)], "4"),
        ([("city", "==", "")], "4"),
        ([("city", "in", ["Goa", None])], "34"),
        ([("time", ">=", "2024-03")], "23"),
        ([("time", "<", date(2024, 3, 1))], "15"),
        ([("time", ">", datetime(2024, 3, 1, 7, tzinfo=UTC))], "1"),
        ([(mr.Day("time"), "==", "2024-02-29")], "1"),
        ([(mr.Month("time"), "in", ["2023-12", "2024-02"])], "15"),
    ],
)
def test_a_csv_is_filtered_exactly(visits, where, ids, wide):
    visits.write_text(VISITS if wide else VISITS.replace("0" * 36, ""))
    assert "".join(key for key, _ in mr.aggregate(visits, by="id", where=where)) == ids


@pytest.mark.parametrize(
    ("column", "operator", "constant", "kept"),
    [
        ([1, 2, 3], ">=", 1.5, [1, 2]),
        ([1, 2, 3], "==", 2.5, []),
        ([1, 2, 3], "<", 2**70, [0, 1, 2]),
        ([1, 2, 3], "==", "2", [1]),
        ([True, False], "==", "true", [0]),
        (pa.array([0.1, 0.2], pa.float32()), "==", 0.1, [0]),
        (pa.array([1.0, float("nan")]), ">", 5, [1]),
        ([date(2024, 1, 1), date(2024, 1, 2)], ">=", datetime(2024, 1, 1, 12), [1]),
        (np.array([0, 1], "M8[ns]"), ">=", pd.Timestamp(1), [1]),
        (np.array(["2024-01-01T05"], "M8[s]"), ">", np.datetime64("2024-01-01"), [0]),
        (pa.array([0, 3600], pa.timestamp("s", "Asia/Kolkata")), ">", "1970-01-01 06:00", [1]),
    ],
)
def test_a_constant_of_another_type_is_compared_by_value(column, operator, constant, kept):
    table = {"row": list(range(len(column))), "x": column}
    result = mr.aggregate(table, by="row", where=[("x", operator, constant)])
    assert [row for row, _ in result] == kept


@pytest.mark.parametrize(
    ("where", "complaint"),
    [
        ("amount > 20", "not a condition"),
        ([("n", "~", 1)], 'no operator "~"'),
        ([("n", "in", "12")], "needs a list of values"),
        ([("n", "==", [1])], "needs one value"),
        ([("n", "<", None)], 'nothing is "<" None'),
        ([("n", "==", "tea")], "cannot compare column \"n\", which is int64, with 'tea'"),
        ([("t", "<", 5)], 'cannot compare column "t"'),
        ([("t", "<", datetime.now(UTC))], 'cannot compare column "t"'),
        ([("m", "<", 5)], 'no column named "m"'),
    ],
)
def test_a_bad_filter_is_refused(where, complaint):
    with pytest.raises(mr.FastMRError, match=complaint):
        mr.aggregate({"n": [1], "t": [datetime(2024, 1, 1)]}, by="n", where=where)


def test_days_and_months_are_taken_as_written(visits):
    assert list(mr.aggregate(visits, by=[mr.Month("time"), mr.Day("time")])) == [
        (("2023-12", date(2023, 12, 31)), 1),
        (("2024-02", date(2024, 2, 29)), 1),
        (("2024-03", date(2024, 3, 1)), 2),
        ((None, None), 1),
    ]


def test_a_day_in_a_key_is_sized_and_printed_as_its_text(tmp_path):
    days = ["0001-01-01", "0999-10-09", "2024-02-29", "9999-12-31", "12024-01-05"]
    table = {"k": ["a"] * 6, "day": np.array([*days, "NaT"], "M8[D]")}
    result = mr.aggregate(table, tmp_path / "out", by=["k", "day"])
    keys = [f"a\t{day}" for day in [*days, ""]]
    assert (tmp_path / "out" / "part-r-00000").read_text() == "".join(f"{k}\t1\n" for k in keys)
    assert result.counters["MAP_OUTPUT_BYTES"] == sum(1 + len(key) for key in keys)


@pytest.mark.parametrize("zone", [None, "UTC", "America/New_York", "+05:30"])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_timestamp_falls_on_the_day_of_its_own_zone(unit, zone):
    seconds = np.random.default_rng(0).integers(-(10**7), 10**7, 2000)
    times = pd.Series(pd.to_datetime(seconds, unit="s", utc=bool(zone))).dt.as_unit(unit)
    times = times.dt.tz_convert(zone) if zone else times
    assert dict(mr.aggregate({"t": times}, by=mr.Day("t"))) == Counter(times.dt.date)
    assert dict(mr.aggregate({"t": times}, by=mr.Month("t"))) == Counter(times.dt.strftime("%Y-%m"))


def test_the_first_and_last_day_of_every_month_lie_in_it():
    months = np.arange("0001-01", "10000-01", dtype="M8[M]")
    following = (months + np.timedelta64(1, "M")).astype("M8[D]")
    for days in (months.astype("M8[D]"), following - np.timedelta64(1, "D")):
        found, unfit = _tables.DateReader(0, Kind.TEXT, _tables.Unit.MONTH).read(
            Column.wrap(Kind.DATE, days.view(np.int64))
        )
        assert (found.to_list(), unfit) == (list(np.datetime_as_string(months)), [])


@pytest.mark.parametrize(
    "format",
    [
        "%d/%m/%Y",
        "%Y%m%d%H%M%S",
        "%a, %d %b %Y %H:%M:%S %z",
        "%A %B %d %y %I:%M %p",
        "%Y %j 100%% %S.%f",
    ],
)
def test_a_format_reads_what_strptime_reads(format):
    rng, texts = random.Random(format), []
    for _ in range(500):
        zone = timezone(timedelta(minutes=rng.randrange(-700, 700)))
        text = datetime.fromtimestamp(rng.uniform(-2e9, 4e9), zone).strftime(format)
        texts.append(text.upper() if rng.random() < 0.2 else text)
    moments, bad = _tables.parse_moments(Column.of(Kind.TEXT, texts), Kind.INSTANT, format.encode())
    expected = (datetime.strptime(text, format) for text in texts)
    assert bad == []
    assert moments.to_list() == [m.replace(tzinfo=m.tzinfo or UTC) for m in expected]


@pytest.mark.parametrize(
    "text",
    [
        "2023-02-29",
        "2024-13-01",
        "2024-04-31",
        "0000-01-01",
        "2024-01-01T25:00",
        "2024-01-011",
        "1/2/2024",
        "2024-01",
    ],
)
def test_a_bad_date_stops_the_job_or_is_counted(text, tmp_path):
    path = tmp_path / "in.csv"
    path.write_text(f"n,time\n1,2024-01-01\n2,{text}\n")
    with pytest.raises(mr.InputError, match=f'in.csv:3: time is not a date like .*"{text}"'):
        mr.aggregate(path, by=mr.Day("time"))
    skipped = mr.aggregate(mr.Csv(path, on_bad_rows="skip"), by=mr.Day("time"))
    assert (list(skipped), skipped.counters["BAD_ROWS_SKIPPED"]) == ([(date(2024, 1, 1), 1)], 1)
    assert len(mr.aggregate(path, by=mr.Day("time"), where=[("n", "<", 2)])) == 1


@pytest.mark.parametrize("format", ["dd/mm/yyyy", "%d/%m", "%Y %Q", "%Y%"])
def test_a_bad_format_is_refused(format):
    with pytest.raises(mr.JobError, match="not a format for dates"):
        mr.Day("time", format)


@pytest.mark.parametrize("spelled", [str, np.datetime64, pd.Timestamp])
@pytest.mark.parametrize(("operator", "ids"), [("<", "1"), ("==", "2"), (">", "3")])
def test_a_constant_keeps_its_nanoseconds(spelled, operator, ids):
    table = pa.table({"id": list("123"), "at": pa.array([1000, 1500, 1501], pa.timestamp("ns"))})
    where = (operator, spelled("1970-01-01T00:00:00.0000015"))
    assert "".join(key for key, _ in mr.aggregate(table, by="id", where=("at", *where))) == ids


def test_a_constant_with_no_truth_value_is_refused():
    with pytest.raises(mr.JobError, match="cannot compare"):
        mr.aggregate(pa.table({"n": [1, None]}), by="n", where=("n", "==", pd.NA))
