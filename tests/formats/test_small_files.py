"""Small files are read as one block, which nothing can tell from reading them apart."""

import random

import pytest

import fastmr as mr
from fastmr.formats.text import bundles
from fastmr.thresholds import THRESHOLDS

HEADER = b"item,amount\n"
ROWS = [b"chai,1\n", b"dosa,2.50\r\n", b'"a,\n""b",3\n', b",\n", b"\n", "é,\n".encode()]
ODD_ROWS = [b'"open,1\n', b'shut",2\n', b"x\n", b"tea,one\n", b'tea,"1,000"\n', b"\xff,1\n"]
ODD_HEADERS = [b"amount,item\n", b"\xef\xbb\xbf" + HEADER, b"", b"Sales\n\n" + HEADER]


def write_files(folder, texts):
    for number, text in enumerate(texts):
        (folder / f"{number:03}.csv").write_bytes(text)


def outcome(job, given):
    try:
        result = job.run(given, workers=1)
    except mr.InputError as error:
        return str(error)
    return list(result), result.counters


@pytest.mark.parametrize("seed", range(60))
def test_a_folder_reads_as_its_files_do_apart(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    texts = [HEADER + b"".join(rng.choices(ROWS, k=rng.randrange(12))) for _ in range(30)]
    for _ in range(seed % 3):
        at = rng.randrange(1, len(texts))
        odd = [texts[at] + rng.choice(ODD_ROWS), rng.choice(ODD_HEADERS) + texts[at][len(HEADER) :]]
        texts[at] = rng.choice(odd)
    write_files(tmp_path, [text.removesuffix(rng.choice([b"", b"\n"])) for text in texts])
    sums = mr.Job(mr.Columns("item", "amount"), [mr.Count(), mr.Sum()])
    runs = [
        (sums, tmp_path),
        (sums.replace(reducer=mr.Largest(), value_order="input"), tmp_path),
        (mr.Job(mr.Words(), mr.Count()), tmp_path),
        (mr.Job(value_order="input"), mr.KeyValueLines(tmp_path, ",")),
    ]
    monkeypatch.setattr(THRESHOLDS, "bundle_bytes", rng.choice([300, 10_000]))
    together = [outcome(*run) for run in runs]
    monkeypatch.setattr(THRESHOLDS, "bundle_bytes", 0)
    assert together == [outcome(*run) for run in runs]


def test_plain_files_are_read_at_once(tmp_path, monkeypatch):
    write_files(tmp_path, [HEADER + b"chai,2"] * 50)
    read, read_bundle = [], bundles.Bundle.read
    monkeypatch.setattr(bundles.Bundle, "read", lambda *a: read.append(read_bundle(*a)) or read[-1])
    assert list(mr.aggregate(tmp_path, by="item", metrics=mr.Sum("amount"))) == [("chai", 100)]
    assert [len(bundle.members) for bundle in read] == [49]


def test_a_quote_left_open_in_one_file_is_not_closed_by_the_next(tmp_path):
    write_files(tmp_path, [HEADER + row for row in (b"chai,1\n", b'tea,1\n"a\n', b'b",2\n')])
    with pytest.raises(mr.InputError, match=r"001\.csv:3: a quote opens"):
        mr.aggregate(tmp_path, by="item", metrics=mr.Sum("amount"))


def test_a_later_step_names_the_file_and_line_of_a_bad_value(tmp_path):
    good = b"item,day\n" + b"chai,2024-01-01\n" * 5
    write_files(tmp_path, [good, good, good + b"\nchai,soon\n", good])
    with pytest.raises(mr.InputError, match=r"002\.csv:8: day is not a date"):
        mr.aggregate(tmp_path, by=mr.Day("day"))
