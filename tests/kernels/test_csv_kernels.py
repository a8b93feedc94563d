"""Escapes, comments, rows that may not be data, and numbers with units."""

import random
from decimal import Decimal

import pytest
from samples import seeds

from fastmr._core import Buffer, Column, Kind, NumberFormat, RowWatch, Scan, first_figure

COMMAS = {"delimiter": ord(","), "quote": ord('"')}


def scanned(data, final=True, **options):
    return Scan(Buffer.copy_of(data), 0, 1 << 40, final, **COMMAS, **options)


def rows_of(scan, width):
    return list(map(list, zip(*(scan.field(i).to_list() for i in range(width)), strict=True)))


@seeds
def test_escapes_and_comments_are_read_across_every_edge(seed):
    rng = random.Random(seed)
    pieces = ['"', ",", "\n", "\\", "é", "#", "abc" * 7]
    table = [["x" + "".join(rng.choices(pieces, k=3)) for _ in range(2)] for _ in range(8)]

    def written(cell):
        cell = cell.replace("\\", "\\\\")
        if rng.random() < 0.5:
            return '"' + cell.replace('"', rng.choice(['\\"', '""'])) + '"'
        return cell.replace(",", "\\,").replace("\n", "\\\n")

    lines = [",".join(map(written, row)) for row in table]
    for comment in ('#,"open', "#a,b", "#\\"):
        lines.insert(rng.randrange(9), comment)
    data = rng.choice(["\n", "\r\n", "\r"]).join(lines).encode()
    options = {"width": 2, "escape": ord("\\"), "comment": ord("#")}
    for edge in range(len(data) + 1):
        first = scanned(data[:edge], False, **options)
        second = scanned(data[first.consumed :], **options)
        assert rows_of(first, 2) + rows_of(second, 2) == table
        assert [fields for *_, fields in first.bad_rows + second.bad_rows] == [-2] * 3


def test_an_escape_before_an_ordinary_character_is_itself():
    assert rows_of(scanned(b"C:\\tmp,\\N\n", width=2, escape=92), 2) == [["C:\\tmp", "\\N"]]


@pytest.mark.parametrize("blank_line", ["", "\n"])
@pytest.mark.parametrize(
    ("row", "is_suspect"),
    [
        ("k,item,v", True),
        ('\ufeff"K","Item","V"\r', True),
        ("item,v,k", True),
        ("k,chai,1", False),
        ("Total,,3", True),
        ('"TOTAL:",1,3', True),
        (",Total,3", True),
        ("East Total,,3", True),
        ("Total for East,,3", True),
        ("Total Wine,2,3", False),
        ("Total,chai,", False),
        ("Totally,,3", False),
    ],
)
def test_the_watch_picks_out_headers_and_totals(row, is_suspect, blank_line):
    watch = RowWatch([b"k", b"item", b"v"], [b"total"], **COMMAS)
    scan = scanned(f"1,a,2\n{blank_line}{row}\n3,b,4\n".encode(), width=3, watch=watch)
    assert (scan.rows, scan.suspects) == (3, [1] * is_suspect)


def parsed(cells, *arguments, **options):
    style = NumberFormat(*arguments, **options)
    numbers, malformed, words = style.parse(Column.of(Kind.TEXT, cells), Kind.NUMBER)
    return numbers.to_list(), malformed, words


def test_a_unit_and_a_sign_come_off_in_any_order():
    cells = ["$1,200.50", "($2)", "$(2)", "-$2", "$ -2", "\u22122\u00a0$", " $-  ", "7", " n/A"]
    numbers = [Decimal("1200.50"), -2, -2, -2, -2, -2, 0, 7, None]
    assert parsed(cells, 46, 44, b"$", [b"N/a"], dressed=True) == (numbers, [], 1)
    wrong = ["€2", "$2$", "(-2)", "--2", "$", "-", "(2", "()"]
    assert parsed(wrong, 46, 44, b"$", dressed=True)[1] == list(range(len(wrong)))


def test_plain_numbers_that_may_mean_something_else_are_picked_out():
    assert parsed(["5%", "0.5", "0"], unit=b"%", needs_unit=True)[1] == [1]
    assert parsed(["1.234", "0.125", "1.23", "1234.567"], doubts_point=True)[1] == [0]
    assert parsed(["007", "0", "0.5", "70"], refuses_zeros=True)[1] == [0]
    assert parsed(["-999", "999"] * 70, missing=[b"-999"]) == ([None, 999] * 70, [], 70)


def test_missing_words_and_figures_are_found_in_text():
    text = Column.of(Kind.TEXT, ["x1", " NA ", "", "1/5/2025"])
    kept, words = NumberFormat(missing=[b"na"]).without_missing(text)
    assert (kept.to_list(), words, first_figure(text)) == (["x1", None, None, "1/5/2025"], 1, 3)
