"""Scanning, tokenising, and numbers to and from text."""

import csv
import io
import random
import re
import struct
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import pytest
import reference
from samples import seeds

from fastmr import _core, java
from fastmr._core import Buffer, Column, Kind, Scan


def scan_in_two(data, edge, **dialect):
    """As a reader does it: the whole records before `edge`, and then the rest."""
    first = Scan(Buffer.copy_of(data[:edge]), 0, 1 << 40, False, **dialect)
    second = Scan(Buffer.copy_of(data[first.consumed :]), 0, 1 << 40, True, **dialect)
    assert first.consumed + second.consumed == len(data)
    assert first.bad_rows == second.bad_rows == []
    positions = range(dialect.get("width", 1))
    fields = [first.field(i).to_list() + second.field(i).to_list() for i in positions]
    return list(map(list, zip(*fields, strict=True)))


@seeds
def test_lines_end_at_lf_crlf_or_cr_across_every_edge(seed):
    rng = random.Random(seed)
    data = b"".join(rng.choices([b"\n", b"\r", b"\r\n", b"a", b'"', b"\v", b"bc" * 9], k=60))
    for edge in range(len(data) + 1):
        assert scan_in_two(data, edge) == [[line.decode()] for line in data.splitlines()]


@seeds
def test_quotes_and_crlf_read_as_the_csv_module_reads_them_across_every_edge(seed):
    rng = random.Random(seed)
    width, ending = rng.randint(1, 4), rng.choice(["\n", "\r\n", "\r"])

    def field():
        if rng.random() < 0.5:
            return rng.choice(["", "a", '5" nail', 'x""', "चाय", "long" * 9])
        return (
            '"'
            + "".join(rng.choices(['""', ",", "\n", "\r\n", "b", "cd" * 8], k=rng.randint(0, 5)))
            + '"'
        )

    rows = [
        ",".join([*(field() for _ in range(width - 1)), rng.choice(["z", '"z"'])])
        for _ in range(12)
    ]
    rows.insert(rng.randrange(12), "")
    text = ending.join(rows) + ending * (seed % 2)
    expected = [row for row in csv.reader(io.StringIO(text, newline="")) if row]
    data = text.encode()
    for edge in range(len(data) + 1):
        assert scan_in_two(data, edge, delimiter=ord(","), quote=ord('"'), width=width) == expected


def test_rows_of_the_wrong_width_or_with_text_after_a_quote_are_set_aside():
    data = b'a,b\nc\nd,e,f\n"g"h,i\n,\nj,\n'
    scan = Scan(Buffer.copy_of(data), 0, 99, True, delimiter=ord(","), quote=ord('"'), width=2)
    assert scan.field(0).to_list() == ["a", "j"]
    assert [(data[a:b], n) for a, b, n in scan.bad_rows] == [
        (b"c", 1),
        (b"d,e,f", 3),
        (b'"g"h,i', -1),
    ]


@seeds
def test_words_are_cut_as_java_cuts_them(seed):
    rng = random.Random(seed)
    bits = [" ", "\t", "\f", "\v", ".", "_", "é", "a", "word" * 8]
    lines = ["".join(rng.choices(bits, k=rng.choice([0, 1, 3, 30]))) for _ in range(60)]
    scanned = Scan(Buffer.copy_of("".join(f"{x}\n" for x in lines).encode()), 0, 1 << 40, True)
    for column in scanned.field(0), Column.of(Kind.TEXT, lines):
        assert _core.split_words(column).to_list() == re.findall(r"[^ \t\f]+", " ".join(lines))
        pieces = [piece for line in lines for piece in java.split(line, r"\W+")]
        assert _core.split_words(column, True).to_list() == pieces


@seeds
def test_utf8_is_what_python_decodes(seed):
    rng = random.Random(seed)
    edges = b"\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xff"
    for _ in range(1500):
        data = b"a" * rng.randint(58, 66) + bytes(rng.choices(edges, k=rng.randint(0, 1)))
        data += bytes(rng.choices(edges[1:7], k=rng.randint(0, 3))) + rng.choice(
            [b"", "é😀".encode()]
        )
        is_valid = data.decode(errors="ignore").encode() == data
        assert _core.is_utf8(Buffer.copy_of(data + b"\x80"), 0, len(data)) == is_valid, data


def number_texts(rng):
    def digits(most):
        return "".join(rng.choices("0123456789", k=rng.randint(1, most)))

    plain = [digits(8) for _ in range(150)]
    return plain + [
        rng.choice(["", "", "-", "+", " "])
        + digits(rng.choice([3, 9, 20, 45]))
        + rng.choice(["", "", f".{digits(2)}", f".{digits(19)}", "."])
        + rng.choice(["", "", "", " ", "e5", "E-7"])
        for _ in range(300)
    ]


@seeds
def test_numbers_are_parsed_exactly_or_rounded_once(seed):
    texts = number_texts(random.Random(seed))
    exact, malformed = _core.parse_numbers(Column.of(Kind.TEXT, texts), Kind.NUMBER)
    assert (exact.to_list(), malformed) == ([Decimal(text) for text in texts], [])
    reals, malformed = _core.parse_numbers(Column.of(Kind.TEXT, texts), Kind.FLOAT64)
    assert (list(map(repr, reals.to_list())), malformed) == ([repr(float(t)) for t in texts], [])
    means = _core.divide(exact, Column.counting(len(texts), 1))
    assert means.to_list() == [float(Fraction(Decimal(t)) / n) for n, t in enumerate(texts, 1)]


@pytest.mark.parametrize(
    "text",
    [
        "-",
        ".",
        "+",
        "1.2.3",
        "1e",
        "1e+",
        "--1",
        "+-1",
        "1 2",
        "1,5",
        "0x10",
        "nan",
        "1e99999",
        "१",
    ],
)
def test_what_is_no_number_is_reported_by_row(text):
    numbers, malformed = _core.parse_numbers(
        Column.of(Kind.TEXT, ["1"] * 70 + [text, " "]), Kind.NUMBER
    )
    assert (numbers.to_list()[69:], malformed) == ([1, None, None], [70])


def test_grouped_digits_must_be_grouped_in_threes_or_as_in_india():
    texts = [
        "1.234,5",
        "1.00.000",
        "12.345.678",
        "1.2",
        "1234.567",
        "0.123",
        "123.45.678",
        "1..234",
    ]
    numbers, malformed = _core.parse_numbers(
        Column.of(Kind.TEXT, texts), Kind.NUMBER, ord(","), ord(".")
    )
    assert (numbers.to_list()[:3], malformed) == (
        [Decimal("1234.5"), 100000, 12345678],
        [3, 4, 5, 6, 7],
    )


@seeds
def test_reals_print_as_java_prints_them(seed):
    rng = random.Random(seed)
    edges = [0.0, -0.0, 1e7, 9999999.0, 1e-3, 9.9e-4, 100.0, 5e-324, float("nan"), float("-inf")]
    doubles = edges + [struct.unpack("d", rng.randbytes(8))[0] for _ in range(100)]
    doubles += [round(rng.uniform(-1, 1) * 10 ** rng.randint(-4, 9), 4) for _ in range(100)]
    for kind, name in (Kind.FLOAT64, "double"), (Kind.FLOAT32, "float"):
        column = Column.of(kind, doubles)
        expected = [reference.java_real(number, name) for number in column.to_list()]
        assert _core.as_text([column]).to_list() == expected


def test_decimals_dates_and_times_print_in_full():
    rng = random.Random(1)
    decimals = [Decimal(t) for t in ["0.30", "-0.005", "12", "0.0", "-" + "9" * 30 + ".5", "1e-30"]]
    days = [date.min + timedelta(rng.randrange(3_652_059)) for _ in range(3000)] + [
        date(2000, 2, 29)
    ]
    times = [datetime(1969, 12, 31, 23, 59, 59, 5), datetime(2024, 2, 29, 1, 2, 3)]
    assert _core.as_text([Column.of(Kind.NUMBER, decimals)]).to_list() == [
        f"{d:f}" for d in decimals
    ]
    assert _core.as_text([Column.of(Kind.DATE, days)]).to_list() == list(map(str, days))
    assert _core.as_text([Column.of(Kind.TIMESTAMP, times)]).to_list() == list(map(str, times))


def test_a_null_side_is_left_out_with_its_separator_but_empty_text_is_not():
    keys = Column.of(Kind.OBJECT, ["a", None, "c", None, ""])
    values = Column.of(Kind.OBJECT, [None, "b", "", None, (1, None, [2, "x"])])
    assert bytes(_core.format_lines([keys], [values], b"=")) == b"a\nb\nc=\n=1\t\t[2, x]\n"


@seeds
def test_joined_fields_are_sized_as_they_print(seed):
    rng = random.Random(seed)
    edges = [0, 9, 10, 999, 1000, 10**6, 10**9, 86400 * 10**9, 10**18 - 1, 2**63 - 1]
    ticks = [rng.choice([-1, 1]) * rng.choice([*edges, rng.getrandbits(50)]) for _ in range(60)]
    present = Column.of(Kind.INT64, [*ticks, -(2**63)])
    assert _core.joined_text_bytes([present]) == sum(len(f"{n} ") for n in present.to_list())
    numbers = Column.of(Kind.INT64, ticks).with_validity(bytes(rng.random() < 0.9 for _ in ticks))
    kinds = [Kind.INT64, Kind.TIMESTAMP, Kind.INSTANT, Kind.TIMESTAMP_NS, Kind.INSTANT_NS]
    for kind in [*kinds, Kind.BOOL]:
        columns = [numbers.viewed_as(kind), Column.of(Kind.TEXT, ["x" * 10 * seed] * len(ticks))]
        assert _core.joined_text_bytes(columns) == _core.hadoop_bytes([_core.as_text(columns)])


@seeds
@pytest.mark.parametrize("kind", [Kind.NUMBER, Kind.INT64])
def test_long_integers_are_read_a_strip_at_a_time_in_every_form(seed, kind):
    rng = random.Random(seed)
    texts = [
        rng.choice(["", "-"]) + "".join(rng.choices("0123456789", k=rng.randint(1, 18)))
        for _ in range(64 * 9)
    ]
    odd = {70: "-", 200: "12345678x0123", 400: "1234567890123456:8", 401: "1-2345678901"}
    for row, text in {**odd, 300: "9223372036854775807", 500: "+123456789012"}.items():
        texts[row] = text
    expected = [None if row in odd else int(text) for row, text in enumerate(texts)]
    for form in 0, 1, 2:  # The last is the best that this CPU has.
        _core.use_form(form)
        numbers, malformed = _core.parse_numbers(Column.of(Kind.TEXT, texts), kind)
        assert (numbers.to_list(), malformed) == (expected, sorted(odd))


@pytest.mark.parametrize("separator", [b"\t", b"::"])
def test_lines_are_cut_at_their_own_first_separator_however_long(separator):
    sizes = [0, 1, 63, 64, 65, 130]
    lines = [b"k" * k + mark + b"v" * v for k in sizes for v in sizes for mark in (b"", separator)]
    keys, values = _core.cut_at(Column.of(Kind.RAW, lines), separator)
    expected = [line.partition(separator)[::2] for line in lines]
    assert list(zip(keys.to_list(), values.to_list(), strict=True)) == expected
