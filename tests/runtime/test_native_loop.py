"""The worker's loop: what Python hears of, and that no form of it changes a result."""

import random
import sys
import threading
from collections import Counter
from decimal import Decimal

import pytest

import fastmr as mr
from fastmr import _core, threads
from fastmr._core import BatchFeed, Column, Kind, Loop, Operator, Pieces
from fastmr.formats.loop import Outlet
from fastmr.formats.source import Rows, Split
from fastmr.thresholds import THRESHOLDS


@pytest.fixture(params=["plain", "avx2", "avx512"])
def form(request):
    if _core.use_form(request.param_index) != request.param_index:
        pytest.skip(f"this CPU has no {request.param}")
    yield
    _core.use_form(2)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "text_block_bytes", 20_000)
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 30_000)


def short_number(rng):
    digits = "".join(rng.choices("0123456789", k=rng.randint(1, 6)))
    at = rng.randint(0, len(digits))
    return rng.choice(["", "", "-"]) + rng.choice([digits, f"{digits[:at]}.{digits[at:]}"])


@pytest.mark.parametrize("odd", ["7", "", "-", ".", "-.", "1-2", "1.2.3", "--1", "1é", "123456789"])
def test_short_numbers_are_read_as_python_reads_them(form, odd):
    rng = random.Random(odd)
    cells = [str(rng.randrange(10 ** rng.randint(1, 8))) for _ in range(200)]
    cells += [short_number(rng) for _ in range(400)]
    cells[70] = cells[300] = odd
    is_number = odd.isdigit()
    for kind, read in ((Kind.NUMBER, Decimal), (Kind.FLOAT64, float)):
        numbers, malformed = _core.parse_numbers(Column.of(Kind.TEXT, cells), kind)
        assert malformed == ([] if is_number or not odd else [70, 300])
        expected = [read(cell) if cell != odd or is_number else None for cell in cells]
        assert numbers.to_list() == expected
        if read is float:  # The sign of a zero counts too.
            assert list(map(repr, numbers.to_list())) == list(map(repr, expected))
    _, malformed = _core.parse_numbers(
        Column.of(Kind.TEXT, ["-12"] * 99 + ["1.5"] * 99), Kind.INT64
    )
    assert malformed == list(range(99, 198))


def write_sales(path, rows, ending="\n"):
    rng, sums, lines = random.Random(rows), Counter(), ["id,day,item,amount"]
    for row in range(rows):
        item = rng.choice(["tea", "vada, pav", 'a "big" one', "चाय", "two\nlines"])
        day, amount = f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}", rng.randint(-9, 999)
        quoted = item if item.isalpha() else '"' + item.replace('"', '""') + '"'
        lines.append(f"{row},{day},{quoted},{amount}")
        sums[day[:7], item] += amount * (amount > 100)
    path.write_bytes(ending.join(lines).encode())
    return {key: total for key, total in sums.items() if total}


def monthly_sums():
    mapper = mr.Columns([mr.Month("day"), "item"], "amount", where=[("amount", ">", 100)])
    return mr.Job(mapper, mr.Sum())


@pytest.mark.parametrize(("workers", "ending"), [(1, "\n"), (3, "\r\n"), (128, "\n")])
def test_every_form_and_thread_count_gives_the_same(form, small_blocks, tmp_path, workers, ending):
    expected = write_sales(tmp_path / "a.csv", 6000, ending)
    result = monthly_sums().run(tmp_path / "a.csv", workers=workers)
    assert dict(result) == expected
    assert result.counters["MAP_INPUT_RECORDS"] == 6001


def test_words_are_cut_alike_in_every_form(form, small_blocks, tmp_path):
    rng = random.Random(1)
    text = "".join(rng.choices(["a", "b", "é", " ", " ", "\t", "\n", "\r\n"], k=80_000))
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert dict(mr.Job(mr.Words(), mr.Sum()).run(tmp_path / "a.txt")) == Counter(text.split())


@pytest.mark.parametrize("plan", ["fold", "sort"])
def test_no_python_runs_for_a_clean_block_or_piece(small_blocks, tmp_path, plan):
    def calls(rows):
        made, path = [], tmp_path / f"{rows}.csv"
        lines = (f"{row},2024-03-0{row % 9 + 1},tea,{row % 500}\n" for row in range(rows))
        path.write_text("id,day,item,amount\n" + "".join(lines))
        sys.setprofile(lambda frame, event, _: event == "call" and made.append(frame.f_code))
        try:
            monthly_sums().run(path, workers=1, plan=plan)
        finally:
            sys.setprofile(None)
        names = (code.co_name for code in made)
        return Counter(name for name in names if name in ("feed", "bounds", "rows_of", "receive"))

    # The file is opened once. Python sees where it starts, and its last block.
    assert calls(80_000) == calls(5_000) == {"feed": 2, "bounds": 1, "rows_of": 1}


class Recorder(Operator):
    def __init__(self):
        self.heard = []

    def receive(self, columns, rows, locate):
        self.heard.append(columns[0].to_list())
        if columns[0][0] < 0:
            raise ValueError("negative")
        self.following.send(columns, rows, locate)

    def finish(self):
        self.heard.append("finish")

    def abort(self):
        self.heard.append("abort")


def loop_of(numbers):
    def feed(piece):
        return BatchFeed([Rows([Column.of(Kind.INT64, [piece.payload])], 1, None)])

    recorder, outlet = Recorder(), Outlet(Rows)
    pieces = Pieces(Split(0, i, 1, payload=number) for i, number in enumerate(numbers))
    return Loop(pieces, feed, [recorder, outlet], outlet.ready), recorder.heard


def test_operators_are_finished_once_after_the_last_chunk():
    loop, heard = loop_of([5, 6])
    assert [rows.columns[0][0] for rows in loop] == [5, 6]
    loop.close()
    assert heard == [[5], [6], "finish"]


def test_a_fault_names_its_piece_and_aborts_the_operators():
    loop, heard = loop_of([5, -1, 7])
    with pytest.raises(ValueError, match="negative"):
        list(loop)
    loop.close()
    assert (loop.position, heard) == (1, [[5], [-1], "abort"])


def test_threads_are_reused_within_a_job_and_do_not_outlive_it():
    def used():
        return set(threads.ordered_map(lambda _: threading.current_thread(), range(2), 64))

    before = threading.active_count()
    with threads.keeping_threads():
        for _ in range(20):
            assert all(thread.is_alive() for thread in used())
        assert threading.active_count() <= before + 3
    assert threading.active_count() == before
