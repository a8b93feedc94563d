"""What the start of a CSV settles: delimiter, header, width and number style."""

import gzip

import pytest

import fastmr as mr
from fastmr.conf import Conf
from fastmr.errors import InputError
from fastmr.formats.csv.dialect import read_layout
from fastmr.formats.csv.survey import Survey
from fastmr.formats.source import Tally, Want
from fastmr.storage.files import InputFile


def opened(tmp_path, text, options):
    path = tmp_path / "orders.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    file, csv = InputFile(str(path), path.name, path.stat().st_size, None), mr.Csv(path, **options)
    return file, csv.options, csv.over([file], Conf())


def meanings(tmp_path, text, options):
    file, settings, source = opened(tmp_path, text, options)
    survey = Survey([file], settings, {})
    return [survey.meaning(name, (), as_written=False) for name in source.names()]


@pytest.fixture
def settle(tmp_path):
    def read(text, wanted=("item",), numeric=("amount",), **options):
        file, options, source = opened(tmp_path, text, options)
        reader = source.select([*map(Want, wanted), *(Want(c, "number") for c in numeric)])
        if numeric:
            list(reader.read(source.splits()[0], Tally()))
        return read_layout(file, options, [*wanted, *numeric])

    return read


ABOVE_THE_DATA = [
    "id,item,amount\n",
    "\ufeffid,item,amount\r\n",
    "sep=,\nid,item,amount\r",
    '\ufeff"sep=,"\r\nid,item,amount\r\n',
    "\n\n,,\nid,item,amount\n",
    "Café sales\nid,item,amount\n",
    "Sales; March,,\n,,\nid,item,amount\n",
    '"Sales\nin March"\n\nid,item,amount\n',
    "Exported,2024-01-05\nBy,Asha\n\nid,item,amount\n",
    "Exported,2024-01-05,\n,,\nid,item,amount\n",
    "item\nid,item,amount\n",
    "# exported by till 4\n# in rupees, net\nid,item,amount\n",
]


@pytest.mark.parametrize("columns", [(["item"], ["amount"]), ([1], [2]), ([], [])])
@pytest.mark.parametrize("above", ABOVE_THE_DATA)
def test_the_data_starts_below_the_header_whatever_is_above_it(settle, above, columns):
    layout = settle(above + "1,chai,10\n2,upma,30\n", *columns)
    assert layout.names == ("id", "item", "amount")
    assert layout.data_start == len(above.encode())
    assert layout.sample().column(1).to_list() == ["chai", "upma"]


@pytest.mark.parametrize(
    "text",
    [
        "item,city\nchai,Pune\nupma,Goa\n",
        "item,city\n\nchai,3\n\nupma,4\n",
        ",item,amount\n0,chai,10\n1,upma,30\n",
        ",amount\nchai,10\nupma,30\n",
    ],
)
def test_a_data_row_that_holds_the_wanted_name_is_not_taken_for_the_header(settle, text):
    with pytest.raises(InputError, match='no column is named "chai"'):
        settle(text, ["chai"], [])


@pytest.mark.parametrize("text", ["name\nRao, Asha\nSen, Ravi\n", "a,b\nx,y,1\nz,w,2\n"])
def test_a_header_narrower_than_its_rows_is_not_dropped_as_a_title(settle, text):
    assert settle(text, [0], []).data_start == text.index("\n") + 1


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("columns", [(["item"], []), ([0], [])])
def test_the_delimiter_is_the_one_that_makes_a_table(settle, delimiter, columns):
    others = ",;\t|".replace(delimiter, " ")
    layout = settle(f"item{delimiter}note\nchai{delimiter}a{others}b\nupma{delimiter}c\n", *columns)
    assert (chr(layout.delimiter), layout.width) == (delimiter, 2)


def test_two_delimiters_that_fit_equally_are_refused(settle):
    with pytest.raises(InputError, match="--delimiter"):
        settle("chai;1,5\nupma;2,5\n", [0], [], header=False)


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("item,amount,\nchai,1,\n", 3),
        ("item,amount\nchai,1,\n", 3),
        ("item,amount,\nchai,1\n", 2),
        ("item,amount\nchai,1,5\n", 2),
    ],
)
def test_a_trailing_separator_adds_no_column(settle, text, width):
    layout = settle(text, numeric=[])
    assert (layout.names, layout.width) == (("item", "amount"), width)


@pytest.mark.parametrize(
    ("delimiter", "cells", "options", "style"),
    [
        (",", "1.234 12", {}, "."),
        (",", "1,234.5 12", {}, ".,"),
        (",", "1,234 1,00,000", {}, ".,"),
        (",", "1,234 12.5", {}, ".,"),
        (",", "1.5 2.5 12,50", {}, ".,"),
        (",", "1,234", {"thousands": ","}, ".,"),
        (",", "1,234", {"decimal": ","}, ",."),
        (",", "1", {"thousands": "."}, ",."),
        (";", "1,234 12,5", {}, ",."),
        (";", "0,125", {}, ",."),
        (";", "1.234 12,5", {}, ",."),
        (";", "1.234 12.5", {}, ".,"),
        (";", "1.234.567", {}, ",."),
        (";", "1\u00a0234,5", {}, ", "),
        (";", "1'234.50", {}, ".'"),
        (";", "7 " * 500 + "12,5", {}, ",."),
    ],
    ids=lambda value: str(value)[:20],
)
def test_number_style_is_settled_where_the_start_leaves_no_doubt(
    tmp_path, delimiter, cells, options, style
):
    rows = "".join(f'chai{delimiter}"{cell}"\n' for cell in cells.split(" "))
    _, amount = meanings(tmp_path, f"item{delimiter}amount\n{rows}", options)
    assert (amount.style.decimal + amount.style.thousands, amount.doubtful) == (style, "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('item,amount\nchai,"1,234"\nupma,7\n', "--thousands ','"),
        ("item;amount\nchai;1.234\nupma;7\n", "--decimal '.'"),
        ("item,amount\nchai,1\n".encode("utf-16"), "UTF-16"),
        ("item,amount\nchai,1\n".encode("utf-16-le"), "--encoding"),
        ("item,amount,café\nchai,1,2\n".encode("cp1252"), "header is not UTF-8"),
        (gzip.compress(b"item,amount\n", mtime=0), "gzip"),
        ('item,"amount\nchai,1\n', "never closed"),
        ("dish,amount\nchai,1\n", 'the columns are "dish", "amount"'),
        ("item,item,amount\na,b,1\n", "more than one column"),
        pytest.param("item,amount" + ",x" * 100_000, "limit of 100,000", id="wide"),
    ],
)
def test_doubt_and_trouble_are_named(settle, text, message):
    with pytest.raises(InputError, match=message):
        settle(text)


def test_a_first_row_of_data_is_not_dropped_as_a_header(settle):
    with pytest.raises(InputError, match="--no-header"):
        settle("chai,10\nupma,30\n", [0], [1])
    layout = settle("chai,10\nupma,30\n", header=False, names=["item", "amount"])
    assert (layout.data_start, layout.header_records, layout.position("amount")) == (0, 0, 1)


@pytest.mark.parametrize("text", ["", "\ufeff", "\r\n \n", ",,\n,,", '"",""\n'])
def test_a_file_with_no_records_has_no_layout(settle, text):
    assert settle(text) is None


def test_rows_longer_than_the_first_read_are_settled(settle):
    header = "item,amount," + ",".join(f"c{n}" for n in range(20_000)) + "\n"
    assert settle(header + "chai,1" + "," * 20_000).data_start == len(header)


def test_an_exact_name_wins_over_a_similar_one(settle):
    layout = settle("Item,item, Order ID \na,b,1\n", numeric=[])
    assert [layout.position(name) for name in ("Item", "item", "order_id")] == [0, 1, 2]


def test_each_column_has_a_meaning_that_can_be_printed(tmp_path):
    text = "item;price;day;at;note\nchai;1.200,5 €;2024-03-01;9:30;\nupma;NA;NA;10:15;\n"
    assert list(map(str, meanings(tmp_path, text, {}))) == [
        "text",
        'number (decimal ",", thousands ".", unit "€")',
        'date (format "ISO 8601")',
        "code",
        "empty",
    ]
