"""Text on both sides of each size at which compiled code changes its way of doing something."""

import csv
import heapq
import itertools
import json

import pyarrow as pa
import pytest
from whole_jobs import agree, mapped, written

import fastmr as mr

SIZES = [0, 1, 7, 8, 9, 31, 32, 33, 63, 64, 65, 127, 128, 129]


def test_searching_joining_and_stripping():
    def mapper(_, pair):
        s, t = pair
        yield s.find(","), ("," in s, t in s, s.partition(","), s.lower(), s + t, f"{t}-{s}{s}")
        yield s.strip(), (s.lstrip(",é"), s.rstrip(",é"), s.strip(""), s.split())

    fillers = ["aZ@[`{", "b c  ", "Éé "]
    texts = [
        (filler * 130)[:size] + end
        for filler, size, end in itertools.product(fillers, SIZES, ["", ",", "\u2003", ",x"])
    ]
    mapped(mapper, [(s, t) for text in texts for s in (text, text[::-1]) for t in (",", "", "é")])


@pytest.mark.parametrize("ending", ["", "\r"])
@pytest.mark.parametrize("filler", ["x", "é"])
def test_a_line_is_split_at_its_own_separators_whatever_follows_it(tmp_path, ending, filler):
    def mapper(offset, line):
        try:
            first, second, third = line.split(",")
            yield offset, (first, second, third, len(line))
        except ValueError:
            first, rest = (line + ",").split(",", 1)
            yield offset, (first, rest, "", -1)

    forms = ["{},,", ",{},", ",,{}", "{},", "{},,,", "{}"]
    lines = [form.format(filler * size) for size in (0, 1, *range(59, 66)) for form in forms]
    pairs = [line + ending for pair in itertools.product(lines, repeat=2) for line in pair]
    agree(mr.Job(mapper, num_reducers=0), written(tmp_path, pairs))


def test_every_short_numeral():
    def mapper(_, text):
        try:
            yield text, float(text)
            yield text, int(text)
        except ValueError:
            pass

    short = ["".join(each) for n in range(5) for each in itertools.product("+-.,/07:", repeat=n)]
    digits = "1234567890"
    longer = [sign + digits[:n] for n in range(11) for sign in ("", "+", "-")]
    mapped(mapper, short + [f"{s[:at]}.{s[at:]}" for s in longer for at in range(len(s))] + longer)


@pytest.mark.parametrize("missing", [[19_999], [17_000, 17_001, 18_500]])
@pytest.mark.parametrize("reducers", [0, 1])
def test_a_value_that_is_missing_after_many_rows_is_none(missing, reducers):
    def mapper(key, value):
        yield key % 3, -1 if value is None else value

    def rows(numbers):
        return pa.table({"key": numbers, "value": [None if n in missing else n for n in numbers]})

    table = pa.concat_tables([rows(range(16_384)), rows(range(16_384, 20_000))])
    pairs = mr.Job(mr.Columns("key", "value"), num_reducers=0).run(table)
    job = mr.Job(mapper, mr.Sum() if reducers else None, num_reducers=reducers)
    assert agree(job, pairs, None).fell_back > 0


def test_json_keys_strings_and_integers_of_every_size():
    def mapper(_, text):
        try:
            yield 0, str(json.loads(text))
        except ValueError:
            yield 1, None

    keys = ["k" * size for size in SIZES]
    repeated = [", ".join(f'"{k}": {i}' for i, k in enumerate(keys[:n] * 2)) for n in range(14)]
    strings = [f'"{key}{end}' for key in keys for end in ('"', "", '\\n"', '\t"', '#!]é"')]
    numbers = [sign + "9" * size for size in (1, 17, 18) for sign in ("", "-")] + [str(2**63 - 1)]
    mapped(mapper, [*(f"{{{each}}}" for each in repeated), *strings, *numbers, "-0", "01"])


def test_csv_fields_of_every_size():
    def mapper(_, line):
        yield 0, next(csv.reader([line]))

    fields = [form.format("x" * size) for size in SIZES for form in ("{}", '"{},"', '"""{}"""')]
    mapped(mapper, [f"{a},{b}" for a in fields for b in fields])


def test_a_heap_is_put_back_when_its_record_falls_back():
    class Largest(mr.Mapper):
        def setup(self):
            self.heap = []

        def map(self, _, number):
            heapq.heappush(self.heap, (number * 37 % 11, str(number), number / 2))
            if len(self.heap) > 9:
                heapq.heappop(self.heap)
            if number % 13 == 0:
                yield 2**64 + number, None

        def cleanup(self):
            yield 0, str(self.heap)

    agree(mr.Job(Largest, num_reducers=0), list(enumerate(range(300))), 24)
