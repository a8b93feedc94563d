"""A folder's files may borrow the first one's layout, but only where it changes nothing."""

from decimal import Decimal

import pytest

import fastmr as mr


def total_of(tmp_path, *texts):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.csv").write_bytes(text.encode())
    return list(mr.aggregate(tmp_path, by="item", metrics=mr.Sum("amount")))


@pytest.mark.parametrize(
    ("header", "row", "amount"),
    [
        ("item,amount\n", "chai,1000\n", 1000),
        ("item,amount\n", "chai,1000,\n", 1000),
        ("item,amount\n", 'chai,"1,00,000"\n', 100_000),
        ("item,amount\n", 'chai,"2,5"\n', Decimal("2.5")),
        ("item,amount\n", "chai,1 000\n", 1000),
        ("item,amount\r\n", "chai,7\r\n", 7),
        ("amount,item\n", "7,chai\n", 7),
    ],
)
def test_a_later_file_keeps_its_own_columns_and_number_style(tmp_path, header, row, amount):
    rows = total_of(tmp_path, "item,amount\n" + "chai,1\n" * 20, header + row * 20)
    assert rows == [("chai", 20 + 20 * amount)]


def test_a_bad_row_in_a_file_like_the_first_is_placed_in_its_own_file(tmp_path):
    good = "item,amount\n" + "chai,1\n" * 9000
    with pytest.raises(mr.InputError, match=r"1\.csv:9002: "):
        total_of(tmp_path, good, good + "chai,one\n")


def test_a_number_in_doubt_is_refused_though_the_first_file_had_none(tmp_path):
    with pytest.raises(mr.InputError, match="may be a whole number"):
        total_of(tmp_path, *("item;amount\n" + f"chai;{n}\n" * 20 for n in ("1", "1.234")))
