"""A row of totals under the data is a bad row, wherever the blocks and pieces end."""

import gzip

import pytest

import fastmr as mr
from fastmr.thresholds import THRESHOLDS

TABLE = "id,item,amount\n" + "1,chai,10\n" * 200


def sums(given):
    result = mr.aggregate(given, by="item", metrics=mr.Sum("amount"))
    return list(result), result.counters.get("BAD_ROWS_SKIPPED", 0)


@pytest.mark.parametrize("size", range(100, 130))
def test_it_is_refused_or_skipped_or_declared_to_be_data(tmp_path, monkeypatch, size):
    monkeypatch.setattr(THRESHOLDS, "text_block_bytes", size)
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 2 * size)
    row = ["Total,,2000", ",GRAND TOTAL:,2000", '"Sum","","2000"'][size % 3]
    data = (TABLE + row + ["", "\r\n", "\n,,\n\n", "\n,," * 300][size % 4]).encode()
    path = tmp_path / ("a.csv" if size % 5 else "a.csv.gz")
    path.write_bytes(data if size % 5 else gzip.compress(data))
    with pytest.raises(mr.InputError, match=r":202: the last row seems to hold totals"):
        sums(path)
    assert sums(mr.Csv(path, on_bad_rows="skip")) == ([("chai", 2000)], 1)
    assert sum(amount for _, amount in sums(mr.Csv(path, skip_footer=0))[0]) == 4000


def test_it_is_found_in_each_of_many_small_files(tmp_path):
    for number in range(5):
        (tmp_path / f"{number}.csv").write_text(TABLE + "Total,,2000\n" * (number > 1))
    assert sums(mr.Csv(tmp_path, on_bad_rows="skip")) == ([("chai", 10_000)], 3)


@pytest.mark.parametrize(
    "rows",
    [
        "2,Total,5",
        "2,dim sum,",
        "Total,4,5" + "\n" * 200_000 + "3,tea,1",
        "Total,tea,",
        '2,"tea\nTotal,5,",',
    ],
    ids=len,
)
def test_rows_that_only_resemble_one_are_data(tmp_path, rows):
    (tmp_path / "a.csv").write_text(TABLE + rows)
    assert len(sums(tmp_path / "a.csv")[0]) > 1
