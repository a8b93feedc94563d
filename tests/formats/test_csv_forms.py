"""One table, saved in the ways that people and spreadsheets save it, gives one result."""

import bz2
import csv
import gzip
import io
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import fastmr as mr
from fastmr.thresholds import THRESHOLDS

CLEAN = "id,item,amount\n1,chai,10\n2,007,1200.50\n3,chai,-4\n4,vada pav,100000\n"
TOTALS = [("007", (1, Decimal("1200.50"))), ("chai", (2, 6)), ("vada pav", (1, 100000))]
SEMICOLONS = CLEAN.replace(",", ";")

FORMS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "all quoted": "".join('"' + row.replace(",", '","') + '"\r\n' for row in CLEAN.splitlines()),
    "quoted separators, quotes and breaks": CLEAN.replace("\n2,", '\n"2,\n""b""\r\n9,x,9",'),
    "stray quote": CLEAN.replace("\n1,", '\n5" nail,'),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "title rows": "Sales, March\nTill 4\n\n" + CLEAN,
    "padded title rows": "Sales;;\n;;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("\n3", '\n\n  \n,,\n"","",""\n3') + ",,\n,,,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "header in another case": CLEAN.replace("item,amount", " ITEM ,Amount "),
    "spaces after separators": CLEAN.replace(",", ", ").replace("chai", '"chai"'),
    "aligned": CLEAN.replace(",", "   | "),
    "spaces, plus and exponent": CLEAN.replace(",10\n", ", +10 \n").replace("100000", "1E5"),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "grouped by points": SEMICOLONS.replace("1200.50", "1.200,50").replace("100000", "100.000"),
    "grouped by no-break spaces": SEMICOLONS.replace("1200.50", "1\u00a0200,50"),
    "lakhs": CLEAN.replace("100000", '"1,00,000"'),
}
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def totals(given):
    return list(mr.aggregate(given, by="item", metrics=[mr.Count(), mr.Sum("amount")]))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_files_result(tmp_path, form):
    (tmp_path / "a.csv").write_bytes(FORMS[form].encode())
    assert totals(tmp_path / "a.csv") == TOTALS


def test_each_file_of_a_folder_settles_its_own_form_and_column_order(tmp_path):
    backwards = "".join(",".join(row.split(",")[::-1]) + "\n" for row in CLEAN.splitlines())
    texts = [*FORMS.values(), backwards]
    for n, text in enumerate(texts):
        (tmp_path / f"{n:02}.csv").write_bytes(text.encode())
    for suffix, pack in PACKERS.items():
        (tmp_path / f"packed.csv.{suffix}").write_bytes(pack(FORMS["title rows"].encode()))
    (tmp_path / "empty.csv").touch()
    (tmp_path / "header-only.csv").write_text("item,amount\n")
    copies = len(texts) + len(PACKERS)
    assert totals(tmp_path) == [(key, (n * copies, sum * copies)) for key, (n, sum) in TOTALS]


def test_a_file_that_leaves_its_numbers_open_follows_the_others(tmp_path):
    (tmp_path / "a.tsv").write_text("item\tamount\n" + "chai\t1.500\n" * 20)
    (tmp_path / "b.tsv").write_text("item\tamount\n" + "upma\t1.500\n" * 20 + "upma\t0,5\n")
    assert totals(tmp_path) == [("chai", (20, 30000)), ("upma", (21, Decimal("30000.5")))]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_or_read_on_request(tmp_path, encoding):
    path = tmp_path / "a.csv"
    path.write_bytes("item,amount\nchai,1\ncafé,2\n".encode(encoding))
    with pytest.raises(mr.InputError, match=r"(?s)UTF-8.*--encoding"):
        totals(path)
    assert totals(mr.Csv(path, encoding=encoding)) == [("café", (1, 2)), ("chai", (1, 1))]


def test_an_empty_cell_is_missing_and_not_zero(tmp_path):
    (tmp_path / "a.csv").write_text("item,amount\nchai,10\nchai,\nchai, \nupma,\n")
    metrics = [mr.Count(), mr.Min("amount"), mr.Mean("amount")]
    result = mr.aggregate(tmp_path / "a.csv", by="item", metrics=metrics)
    assert list(result) == [("chai", (3, 10, 10.0)), ("upma", (1, None, None))]


def test_spaces_in_a_key_are_kept_unless_trimming_is_asked_for(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('id,item,amount\n1,chai,1\n2, chai ,2\n3," chai ",4\n')
    assert totals(path) == [(" chai ", (2, 6)), ("chai", (1, 1))]
    assert totals(mr.Csv(path, trim=True)) == [(" chai ", (1, 4)), ("chai", (2, 3))]


def test_names_mean_that_there_is_no_header_unless_one_is_declared(tmp_path):
    (tmp_path / "a.csv").write_text("dish\nchai\n")
    for header, keys in ((None, ["chai", "dish"]), (True, ["chai"])):
        given = mr.Csv(tmp_path / "a.csv", names=["item"], header=header)
        assert [key for key, _ in mr.aggregate(given, by="item")] == keys


def random_csv(rng, delimiter, padding):
    """Text in which quoted fields often look like rows of their own."""
    atoms = ["a", "é", "चाय", '"', delimiter, "\n", "\r\n", "\r", f"\nx{delimiter}y{delimiter}z\n"]

    def cell():
        if rng.random() < 0.4:
            return rng.choice(["chai", "", '5" nail', 'a""b"', "x" * rng.randrange(150)])
        text = "".join(rng.choices([*atoms, " "], k=rng.randrange(rng.choice([4, 40]))))
        return '"' + text.replace('"', '""') + '"'

    def separator():
        return delimiter + " " * rng.choice([0, 1, 1, 70]) * padding

    rows = [f"r{n}{separator()}{cell()}{separator()}{cell()}" for n in range(rng.randrange(60))]
    text = "".join(row + rng.choice(["\n", "\r\n", "\r", "\n\n"]) for row in rows)
    return delimiter.join("abc") + "\n" + (text.rstrip("\r\n") if rng.random() < 0.3 else text)


@pytest.mark.parametrize("seed", range(150))
def test_rows_are_those_of_pythons_csv_module_wherever_chunks_are_cut(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    delimiter, trim, is_packed = rng.choice(",;\t|"), seed % 4 == 0, seed % 5 == 0
    text = random_csv(rng, delimiter, trim)
    path = tmp_path / ("a.csv.gz" if is_packed else "a.csv")
    path.write_bytes(gzip.compress(text.encode()) if is_packed else text.encode())
    monkeypatch.setattr(THRESHOLDS, "text_block_bytes", rng.randrange(1, 700))
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", rng.randrange(40, 900))
    conf = {"mapreduce.input.fileinputformat.split.maxsize": rng.randrange(300, 9000)}

    job = mr.Job(mr.Columns(["a", "b", "c"]), mr.Count(), conf=conf)
    result = job.run(mr.Csv(path, trim=trim, quote='"'), workers=rng.choice([1, 3]))

    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=trim)
    _, *rows = (tuple(row) for row in reader if row)
    assert list(result) == [(row, 1) for row in sorted(rows)]
    assert result.counters["MAP_INPUT_RECORDS"] == len(rows) + 1
