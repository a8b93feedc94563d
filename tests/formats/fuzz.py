"""Feed the native parsers, and whole jobs, with seeded random and damaged input.

`make sanitize` runs this under AddressSanitizer and UBSan, which end it at their first finding.
Apart from that, anything but a clear refusal of bad input is a failure.
"""

import argparse
import csv
import gzip
import io
import itertools
import random
import re
import tempfile
import time
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from unittest import mock

import fuzz_binary

import fastmr as mr
from fastmr import _command_lines, _core, _tables
from fastmr._core import Batch, Buffer, Column, KeyCodec, KeyOrder, Kind, Scan
from fastmr._fold import FoldTable, Operation, Slices
from fastmr.formats.text import blocks
from fastmr.thresholds import THRESHOLDS

ANYWHERE = blocks.ANYWHERE
TEXT = [
    b",",
    b",",
    b'"',
    b'""',
    b"\n",
    b"\n",
    b"\r",
    b"\r\n",
    b" ",
    b"\t",
    b";",
    b"a",
    b"chai",
    b"7",
]
ODD = [b"\0", b"\xff", b"\xc3", "é".encode(), "🍵".encode(), b"\xef\xbb\xbf", b"\xed\xa0\x80"]
NUMBER = [*b"0 1 7 9 00 123 999999999 - + . . , e E e- ' nan inf".split(), b" ", b"\xc2\xa0"]
MOMENT = [*b"2024 0000 9999 - - 02 29 13 T : : 23 60 . Z + 05 / Jan PM".split(), b" "]
NUMBER_KINDS = [Kind.INT32, Kind.INT64, Kind.FLOAT32, Kind.FLOAT64, Kind.NUMBER]


def jumble(rng, atoms, longest):
    """Long runs of one atom reach the edges of the 8- and 64-byte strides."""
    picks = rng.choices(atoms, [rng.random() ** 3 + 0.01 for _ in atoms], k=rng.randrange(longest))
    return b"".join(p * (rng.randrange(130) if rng.random() < 0.02 else 1) for p in picks)


def damaged(rng, data, atoms):
    data = bytearray(data)
    for _ in range(rng.choice([0, 1, 1, 5])):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.randrange(3)] = jumble(rng, atoms, 3)
    return bytes(data)


def text_column(cells):
    return Column.of(Kind.TEXT, [cell.decode("utf-8", "surrogateescape") for cell in cells])


def scan_anything(rng):
    data = jumble(rng, TEXT + ODD, 200)
    width = rng.randint(1, 4)
    scan = Scan(
        Buffer.copy_of(data),
        rng.randint(0, len(data)),
        rng.choice([ANYWHERE, rng.randint(-1, len(data))]),
        rng.random() < 0.5,
        delimiter=rng.choice(b",;\t "),
        quote=rng.choice([-1, ord('"'), ord('"')]),
        width=width,
        in_quotes=rng.random() < 0.2,
        trims=rng.random() < 0.3,
    )
    spans = [*map(scan.row_span, range(scan.rows)), *(row[:2] for row in scan.bad_rows)]
    assert all(0 <= start <= end <= scan.consumed <= len(data) for start, end in spans)
    columns = [scan.field(n, rng.random() < 0.5) for n in range(width)]
    _core.parse_numbers(columns[0], rng.choice(NUMBER_KINDS))
    _core.format_lines(columns, [scan.offsets(0)], b"\t", True)
    _tables.format_csv(columns)


def scan_as_python_does(rng):
    data, width = jumble(rng, TEXT, 120), rng.randint(2, 3)
    try:
        rows = list(csv.reader(io.StringIO(data.decode(), newline=""), strict=True))
    except csv.Error:
        rows = None
    scan = Scan(Buffer.copy_of(data), 0, ANYWHERE, True, delimiter=44, quote=34, width=width)
    is_refused = scan.consumed < len(data) or any(row[2] < 0 for row in scan.bad_rows)
    found = map(list, zip(*(scan.field(n).to_list() for n in range(width)), strict=True))
    if rows is not None:
        assert not is_refused
        wanted = [row for row in rows if len(row) == width and "".join(row).strip()]
        assert [row for row in found if "".join(row).strip()] == wanted
    elif b'"" ' not in data and b'""\t' not in data:  # Such a row may be blank, and dropped.
        assert is_refused


def lines_and_words(rng):
    data = jumble(rng, TEXT + ODD, 200)
    terminator = rng.choice([None, None, b",", b"aa", b"\r\n\r"])
    lines = Scan(Buffer.copy_of(data), 0, ANYWHERE, True, terminator=terminator).field(0)
    assert terminator or lines.viewed_as(Kind.BINARY).to_list() == data.splitlines()
    _core.split_words(lines, rng.random() < 0.5).to_list()
    for column in _core.cut_at(lines, rng.choice(TEXT), rng.randint(1, 3)):
        _core.hadoop_hashes([column])
    _command_lines.cut_lines(data, rng.choice(TEXT), rng.randrange(3))
    is_utf8 = data.decode("utf-8", "ignore").encode() == data
    assert _core.is_utf8(Buffer.copy_of(data), 0, len(data)) == is_utf8


def numbers(rng):
    cells = [jumble(rng, NUMBER, rng.choice([4, 9])) for _ in range(30)]
    point, thousands = rng.choice([b".\0", b".,", b",.", b", ", b".'"])
    for kind in NUMBER_KINDS:
        parsed, _ = _core.parse_numbers(text_column(cells), kind, point, thousands)
        _core.format_lines([], [parsed])
    exact, _ = _core.parse_numbers(text_column(cells), Kind.NUMBER)
    for cell, number in zip(cells, exact.to_list(), strict=True):
        plain = re.sub(r"^(\s*[+-])\s+", r"\1", cell.decode())  # Accounts set a sign apart.
        assert number is None or number == Decimal(plain), cell


def moments(rng):
    examples = [b"2024-02-29T23:59:59.123456+05:30", b"31/Jan/2024 11:05 PM", b"0001-01-01"]
    cells = [damaged(rng, rng.choice(examples), MOMENT + ODD) for _ in range(30)]
    pattern = rng.choice([None, None, b"%d/%b/%Y %I:%M %p", b"%Y-%m-%dT%H:%M:%S"])
    kind = rng.choice([Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT])
    parsed, _ = _tables.parse_moments(text_column(cells), kind, pattern)
    _core.format_lines([], [parsed])
    _tables.DateReader(0, Kind.TEXT, rng.choice([_tables.Unit.WEEK, _tables.Unit.MONTH])).read(
        parsed
    )


def many_keys(rng):
    keys = [jumble(rng, TEXT + ODD, 6) for _ in range(rng.randrange(3000))]
    cells = text_column([jumble(rng, [b"0", b"9", b"77"], 12)[:35] or b"1" for _ in keys])
    numbers, _ = _core.parse_numbers(cells, Kind.NUMBER)
    codec = KeyCodec([(Kind.RAW, False, False, 0), (Kind.NUMBER, rng.random() < 0.5, False, 0)])
    encoded = codec.encode([Column.of(Kind.RAW, keys), numbers])
    assert [column.to_list() for column in codec.decode(encoded)] == [keys, numbers.to_list()]
    operations = [(Operation.COUNT_ROWS, 0), (Operation.SUM, 0), (Operation.MAX, 1)]
    table, again = FoldTable(operations), FoldTable(operations)
    table.add(rng.choice([encoded, Column.of(Kind.RAW, keys)]), [numbers, cells])
    again.add_slices(Slices.of([table.dealt(1)], 0))
    batch = Batch.unpack(again.take(KeyOrder(again.finish()).rows).pack())
    assert _core.total(batch.values[0]) == len(keys)


def whole_job(rng):
    rows = [
        b"%b,%b\n" % (rng.choice([b"chai", b'"a,\n""b"', b"k" * rng.randrange(99), b""]), amount)
        for amount in rng.choices([b"1", b"-2.50", b"", b"9" * 45, b"1e30"], k=rng.randrange(80))
    ]
    clean = b"item,amount\n" + b"".join(rows)
    data = damaged(rng, clean, TEXT + ODD + NUMBER) if rng.random() < 0.7 else clean
    metrics = [mr.Count(), mr.Sum("amount"), mr.Min("amount"), mr.Mean("amount")]
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(THRESHOLDS, "text_block_bytes", rng.randrange(1, 2000)),
        mock.patch.object(THRESHOLDS, "piece_bytes", rng.randrange(100, 2000)),
    ):
        path = Path(folder, rng.choice(["a.csv", "a.csv.gz"]))
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
        if rng.random() < 0.3:  # Small files are read together.
            for number in range(4):
                Path(folder, f"{number}.csv").write_bytes(damaged(rng, data, TEXT))
            path = Path(folder, "?.csv")
        count, workers = rng.randrange(4), rng.choice([1, 3])
        mr.Job(mr.Words(), mr.Count(), num_reducers=count + 1).run(path, workers=workers)
        mr.Job(num_reducers=count).run(mr.KeyValueLines(path), io.BytesIO(), workers=workers)
        given = mr.Csv(path, on_bad_rows="skip", save_bad_rows=Path(folder, "bad"))
        job = mr.Job(mr.Columns("item"), metrics, num_reducers=count + 1)
        folded = rows_unless_refused(job, given, workers=workers)
        assert rows_unless_refused(job, given, workers=1, plan="sort") == folded
        if data == clean and path.exists():
            parsed = csv.reader(io.StringIO(b"".join(rows).decode()))
            items = Counter(row[0] for row in parsed if any(row))  # A blank row is no record.
            assert {item: values[0] for item, values in folded} == items


def rows_unless_refused(job, given, **options):
    with suppress(mr.InputError):
        return list(job.run(given, overwrite=True, **options))
    return None


TARGETS = [scan_anything, scan_as_python_does, lines_and_words] * 10
TARGETS += [fuzz_binary.sequence_files] * 3 + [fuzz_binary.framed_text]
TARGETS += [numbers, moments, many_keys, whole_job]


def run_case(seed):
    target = TARGETS[seed % len(TARGETS)]
    try:
        target(random.Random(seed))
    except Exception as error:
        error.add_note(f"To repeat it: fuzz.py --seed {seed} --seconds 0")
        raise
    return target.__name__


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="that of the first case")
    args = parser.parse_args()
    print(f"Fuzzing {_core.__file__}")
    end, cases = time.monotonic() + args.seconds, Counter()
    for seed in itertools.count(args.seed):
        cases[run_case(seed)] += 1
        if time.monotonic() >= end:
            break
    print(f"No findings in {cases.total():,} cases: {dict(cases)}")


if __name__ == "__main__":
    main()
