"""A bad row stops the job with its place, or is counted and saved. None is lost in silence."""

import gzip

import pytest

import fastmr as mr
from fastmr.cli import main
from fastmr.thresholds import THRESHOLDS

GOOD = '1,"chai,\nhot",10\r\n' * 300  # 600 lines
SUM = ["--by", "item", "--sum", "amount"]


@pytest.fixture(autouse=True)
def small_chunks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(THRESHOLDS, "text_block_bytes", 500)
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", 1500)


def write(rows, name="a.csv"):
    data = f"Sales\nid,item,amount\n{rows}".encode("utf-8", "surrogateescape")
    with open(name, "wb") as file:
        file.write(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def total(given, **options):
    return mr.aggregate(given, by="item", metrics=mr.Sum("amount"), **options)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("2,upma", "expected 3 fields, but found 2"),
        ("2,upma,12,50", "expected 3 fields, but found 4"),
        ("2,upma,tbd", 'column 3 (amount) is not a number: "tbd"'),
        ('2,"up"ma,3', "a quoted field has text after its closing quote, or was left open"),
        ("2,caf\udce9,3", "is not UTF-8 text"),
    ],
)
def test_the_first_bad_row_is_reported_with_file_line_row_and_hint(name, row, problem):
    with pytest.raises(mr.InputError) as failure:
        total(write(f"{GOOD}{row}\n{GOOD}3\n", name), workers=3)
    assert failure.value.message == f"{name}:603: {problem}"
    assert failure.value.line == row
    assert failure.value.hint


def test_a_number_in_another_style_than_the_files_start_is_a_bad_row():
    with pytest.raises(mr.InputError, match=r'(?s)a.csv:1203: .*"12,50".*--decimal'):
        total(write("1,chai,1.5\n" * 1200 + '2,chai,"12,50"\n'))


def test_a_late_point_that_may_group_digits_is_not_taken_for_a_fraction(tmp_path):
    start = "item;amount\n" + "chai;1\n" * 1200
    (tmp_path / "a.csv").write_text(start + "chai;0.125\n")
    assert list(total("a.csv")) == [("chai", 1200.125)]
    (tmp_path / "a.csv").write_text(start + "chai;1.234\n")
    with pytest.raises(mr.InputError, match=r"(?s)a.csv:1202: .*--thousands"):
        total("a.csv")
    assert list(total(mr.Csv("a.csv", thousands="."))) == [("chai", 2434)]


@pytest.mark.parametrize("workers", ["1", "3"])
def test_skipped_rows_are_counted_and_saved_in_input_order(capsys, tmp_path, workers):
    write(f"1,upma,x\n{GOOD}2,upma\n3,upma,{'9' * 2000}x\n{GOOD}")
    write(f"{GOOD}4,5,6,7", "b.csv.gz")
    flags = ["--save-bad-rows", "bad.txt", "--workers", workers, "-q"]
    assert main(["aggregate", "a.csv", "b.csv.gz", *SUM, *flags]) == 0
    summary = "4 bad rows skipped\n2 rows above the header passed over\n"
    assert capsys.readouterr() == ('"chai,\nhot"\t9000\n', summary)
    saved = [line.split("\t") for line in (tmp_path / "bad.txt").read_text().splitlines()]
    assert [(where, row) for where, _, row in saved] == [
        ("a.csv:3", "1,upma,x"),
        ("a.csv:604", "2,upma"),
        ("a.csv:605", f"3,upma,{'9' * 2000}x"),
        ("b.csv.gz:603", "4,5,6,7"),
    ]
    assert saved[1][1] == "expected 3 fields, but found 2"


def test_a_row_with_a_malformed_date_is_saved_too(tmp_path):
    write("2024-01-05,chai,1\nsoon,chai,2\n2024-01-05,chai\n")
    given = mr.Csv("a.csv", on_bad_rows="skip", save_bad_rows="bad.txt")
    assert mr.aggregate(given, by=mr.Month("id")).counters["BAD_ROWS_SKIPPED"] == 2
    lines = (tmp_path / "bad.txt").read_text().splitlines()
    assert [line.split("\t")[0] for line in lines] == ["a.csv:4", "a.csv:5"]


@pytest.mark.parametrize(
    ("path", "overwrite", "message"),
    [("a.csv", True, "also an input"), ("b.csv", False, "already exists"), ("out", True, "output")],
)
def test_saving_bad_rows_replaces_nothing_by_accident(tmp_path, path, overwrite, message):
    write("1,chai\n")
    write("", "b.csv")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(mr.OutputError, match=message):
        given = mr.Csv("a.csv", on_bad_rows="skip", save_bad_rows=path)
        total(given, output="out", overwrite=overwrite)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("on_bad_rows", ["stop", "skip"])
@pytest.mark.parametrize("later", ["", '4,"dosa",1\n', '4,dosa,1"\n'])
def test_an_unclosed_quote_never_swallows_the_rows_below(on_bad_rows, later):
    plain = "1,chai,10\n" * 300
    write(f'{plain}2,"upma,3\n{plain}{later}{plain}')
    with pytest.raises(mr.InputError, match=r"a.csv:303: "):
        total(mr.Csv("a.csv", on_bad_rows=on_bad_rows), workers=3)


@pytest.mark.parametrize("opening", ["", '"'])
def test_a_row_over_the_limit_is_refused_without_reading_on(monkeypatch, opening):
    monkeypatch.setattr(THRESHOLDS, "longest_csv_row", 2048)
    with pytest.raises(mr.InputError, match=r"a.csv:603: .* within 2 KB, the limit"):
        total(write(f"{GOOD}2,{opening}{'x' * 100_000}{opening},1\n"))


def test_a_terminal_cannot_be_driven_from_a_bad_row(capsys):
    assert main(["aggregate", write("1,\x1b[2J,\x1b]0;x\x07\n"), *SUM]) == 1
    assert "\x1b" not in capsys.readouterr().err


def test_a_filter_on_dates_needs_their_format_and_bad_ones_are_saved_by_name(capsys):
    with open("a.csv", "w") as file:
        file.write("item,when\nchai,31/01/2024\nchai,02/03/2024\nchai,soon\n")
    command = ["aggregate", "a.csv", "--by", "item", "--where", "when>2024-03-01"]
    assert main(command) == 1
    assert 'a.csv:2: when is not a date like 2024-03-31: "31/01/2024"' in capsys.readouterr().err
    assert main([*command, "--date-format", "%d/%m/%Y", "--save-bad-rows", "bad"]) == 0
    assert capsys.readouterr().out == "chai\t1\n"
    with open("bad") as file:
        assert file.read() == 'a.csv:4\twhen is not a date like %d/%m/%Y: "soon"\tchai,soon\n'
