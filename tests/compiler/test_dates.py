"""Compiled code reads, writes and counts dates as CPython does."""

import random
import re
import sys
from datetime import UTC, datetime, timedelta, timezone

import pytest
from cases import check

SHOWN_MOMENT = "result = str(t.replace(tzinfo=None)), "


def damaged(rng, text):
    """Often with a field's padding left out, and sometimes with a wrong character."""
    if rng.random() < 0.3:
        text = re.sub(r"\b0", lambda _: rng.choice(["", "0"]), text)
    at = rng.randrange(len(text) + 1)
    if rng.random() < 0.3:
        text = text[:at] + rng.choice(["", *"01269 :.-+Zz٣"]) + text[at + rng.randrange(3) :]
    return text


def random_moments(rng, count):
    zones = [UTC, timezone(timedelta(minutes=330)), timezone(timedelta(hours=-8))]
    seconds = (rng.uniform(-3e9, 4e9) for _ in range(count))
    return [datetime.fromtimestamp(each, rng.choice(zones)) for each in seconds]


@pytest.mark.parametrize(
    "template",
    [
        "%m/%d/%Y %H:%M", "%Y%m%d%H%M%S", "%d-%b-%y %I:%M:%S %p", "%A, %B %d, %Y", "%I%M", "%H %p",
        "%Y-%m-%dT%H:%M:%S.%fZ", "%a %b %d %H:%M:%S %z %Y", "%Y年%m月%d日 %H:00", "%y%m%d %S%f%z",
    ],
)  # fmt: skip
def test_dates_are_read_as_strptime_reads_them(template):
    rng = random.Random(6)
    rows = [damaged(rng, each.strftime(template)) for each in random_moments(rng, 400)]
    shown = SHOWN_MOMENT + "t.timestamp()" * ("%z" in template)
    check([f"t = datetime.strptime(row, {template!r})\n{shown}"], rows, 0.5, start="pass")


@pytest.mark.parametrize("has_zone", [False, True])
def test_iso_dates_are_read_as_cpython_reads_them(has_zone):
    rng, rows = random.Random(7), []
    for moment in random_moments(rng, 900):
        clock = moment.replace(tzinfo=None).isoformat(rng.choice("T "))
        zone = rng.choice(["Z", f"{moment:%z}", moment.isoformat()[-6:]]) * has_zone
        rows.append(damaged(rng, clock[: rng.choice([10, 13, 16, 19, 19, 21, 23, 26])] + zone))
    shown = SHOWN_MOMENT + ("t.timestamp()" if has_zone else "str(date.fromisoformat(row[:10]))")
    check([f"t = datetime.fromisoformat(row)\n{shown}"], rows, 0.4, start="pass")


def test_weeks_are_counted_as_cpython_counts_them():
    cases = ["result = t.isocalendar()[:], t.strftime('%j %U %W %w')"]
    days = [round(year * 365.25) + day for year in range(-30, 30) for day in range(-67, -50)]
    check(cases, days, 1, start="t = START + timedelta(row)")


def test_timestamps_round_to_microseconds_as_cpython_rounds_them():
    rng = random.Random(4)
    rows = [rng.randrange(-(10**size), 10**size) / 2e6 for size in (1, 7, 15, 17) * 100]
    cases = ["t = datetime.fromtimestamp(row, UTC)\nresult = t.timestamp(), t.year, t.second"]
    if sys.version_info < (3, 12):
        cases.append("result = (datetime.utcfromtimestamp(row) - START).seconds")
    check(cases, rows, 0.6, start="pass")
