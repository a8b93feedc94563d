"""Exports as people have them give the right rows, or a stop that names the option to use."""

import gzip
import shlex
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastmr as mr
from fastmr.cli import main
from fastmr.thresholds import THRESHOLDS

EXTREMES = "--by k --min v --max v"
SUM = "--by k --sum v"
US_DATES = "k,d\na,9/30/2024\na,1/5/2025\n"
PRICES = "k,v\ns,$9\nl,$2000\n"
RAIN = "k,v,w\na,1,10\na,NA,20\nb,2,NA\n"
INVOICE = "id,k,v\n1,a,1\n2,a,2\n"
PIVOT = "k,item,v\nE,tea,1\nE,Subtotal,1\nW,tea,2\nW,Subtotal,2\nW,tea,0\n"
INCHES = 'k\tt\tv\na\t"Open\t1\nb\tx\t2\nc\t12"\t4\n'
NOTED = "# note\nk,v\na,1\n#b,5\n"
QUANTITIES = "k\tqty\tprice\na\t1.250\t3,75\n"
GROUPED, UNCLEAR = "k\tv\na\t1.234,50\n", "k\tv\nb\t1.234\nb\t950\n"
JUNE_JULY = ["k,v\na,1\n", "k,v,off\na,2,5\n"]
MANY = 20_000  # Rows, which is more than any sample.


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(files):
    texts = [files] if isinstance(files, str) else files
    for number, text in enumerate(texts):
        Path(f"{number:03}.csv").write_bytes(text.encode())
    return [f"{number:03}.csv" for number in range(len(texts))]


@pytest.fixture
def run(capsys):
    def aggregate(files, flags):
        status = main(["aggregate", *written(files), *shlex.split(flags), "-q"])
        out, err = capsys.readouterr()
        return status, "; ".join(out.replace("\t", " ").splitlines()).strip(), err

    return aggregate


def short(value):
    return repr(value)[:40]


@pytest.mark.parametrize(
    ("files", "flags", "rows"),
    [
        ("k;v\na;9,50\na;10,25\n", EXTREMES, "a 9.50 10.25"),
        ('k,v\na,"9,000.50"\na,"10,000.25"\n', EXTREMES, "a 9000.50 10000.25"),
        ("k,v\n" + "a,NA\n" * 63 + "a,9\na,100\n", EXTREMES, "a 9 100"),
        ("k;v\n" + "a;null\n" * MANY + "a;9,5 €\na;100 €\n", EXTREMES, "a 9.5 100"),
        (["k,v\na,NA\n", "k,v\na,9\na,100\n"], EXTREMES, "a 9 100"),
        ("k,v\na,$9.50\na,$100.00\n", "--by k --max v", "a 100.00"),
        ("k,v\na,9 kg\na,100 kg\n", "--by k --max v", "a 100"),
        ("k,v\n" + "a,\n" * MANY + "a,late\n", "--by k --max v", "a late"),
        ("k,v\na,9\na,100\n", "--by k --max v --type v:text", "a 9"),
        ("k,v\na,09:30\na,10:15\na,NA\n", EXTREMES, "a 09:30 10:15"),
        (US_DATES, "--by k --max d --date-format %m/%d/%Y", "a 2025-01-05"),
        ("k,d\na,2024-09-30\na,N/A\n", "--by k --max d", "a 2024-09-30"),
        ("k,d\na,2024-09-30\na,N/A\n", "--month d --by k --where d!=", "2024-09 a 1"),
        (PRICES, "--by k --where v>$50", "l 1"),
        (PRICES, "--by k --where v=$9.00", "s 1"),
        ("k,v\ns,9%\nl,70%\n", "--by k --where v>50%", "l 1"),
        ("k,v\ns,NA\nl,70\n", "--by k --where v=", "s 1"),
        ("k,v\ns,007\nl,7\n", "--by k --where v=007", "s 1"),
        ("m\n2\n9\n10\n", "--by m", "10 1; 2 1; 9 1"),
        ("m\n2\n9\n10\n", "--by m --order-by 'm desc' --limit 1", "10 1"),
        ("m\n09\nNA\n10\n", "--by m --order-by -m", "10 1; 09 1; NA 1"),
        (US_DATES, "--by d --order-by d --date-format %m/%d/%Y", "9/30/2024 1; 1/5/2025 1"),
        ("k,v\na,1\nb,2\n", f"{SUM} --order-by -sum_v", "b 2; a 1"),
        (QUANTITIES, "--by k --sum qty", "a 1250"),
        (QUANTITIES, "--by k --sum qty --where price>0", "a 1250"),
        ([GROUPED, UNCLEAR], SUM, "a 1234.50; b 2184"),
        ([UNCLEAR, GROUPED], SUM, "a 1234.50; b 2184"),
        ('k,v,p\na,"1,250",3.75\n', SUM, "a 1250"),
        ("k,v\na,1\nk,v\na,2\n", "--by k", "a 2"),
        ('\ufeff"k","v"\r\na,1\r\n\ufeff"k","v"\r\na,2\r\n', SUM, "a 3"),
        ("0,1\n0,1\n0,1\n", "--by 0", "0 2"),
        (INVOICE + 'Total,,3\n\nPage "1 of 1\n', f"{SUM} --skip-footer 2", "a 3"),
        ("k,v\na,1\nTotal,3\n", f"{SUM} --skip-footer 0", "Total 3; a 1"),
        ("k,v\nTotal,3\na,1\n", SUM, "Total 3; a 1"),
        ("k,v\na,1\n,5\n", SUM, "5; a 1"),
        (INCHES, f"{SUM} --quote ''", "a 1; b 2; c 4"),
        (INCHES, f"{SUM} --quote '\"'", "a 4"),
        (NOTED, "--by k --comment '#'", "a 1"),
        (NOTED, "--by k --comment ''", "#b 1; a 1"),
        ('#,"open\nk,v\n#,"open\na,1\n', "--by k --comment '#'", "a 1"),
        ("# a,b\nk,v\na,1\n", SUM, "a 1"),
        ('k,v\na,"$1,200"\na,$300\n', SUM, "a 1500"),
        ("k,v\na,007\na,7\n", "--by k --count-distinct v", "a 2"),
        ("k,v\na,007\na,7\n", "--by k --count-distinct v --sum v", "a 2 14"),
        ("k,v\na,1.5\na,1.50\na,NA\n", "--by k --count-distinct v", "a 1"),
        (PIVOT, f"{SUM} --skip-bad-rows", "E 1; W 2"),
        (INVOICE + "C3,,3\n", SUM, "3; a 3"),
        (INVOICE + "3,Total,4\n", SUM, "Total 4; a 3"),
        ("k,v\n#b,5\n", "--by k", "#b 1"),
        (RAIN, "--by k --count --sum v --sum w", "a 2 1 30; b 1 2"),
        ("k,v\nNA,1\nNA,\\N\nNA,nan\nNA,#n/a\nNA,None\n", f"{SUM} --count", "NA 1 5"),
        ("k,v\na,1\na,-999\na,?\n", f"{SUM} --na=-999 --na '?'", "a 1"),
        ('k,v\na,"$1,200.50"\na,($20.00)\n', SUM, "a 1180.50"),
        ("k,v\na,₹12\na,-₹2\n", SUM, "a 10"),
        ("k,v\na,Rs. 12\na,Rs.100\n", SUM, "a 112"),
        ("k,v\na,12%\na,\u22122%\na,0\n", SUM, "a 10"),
        ('k,v\n"12\\" pan",1\n', f"{SUM} --escape '\\'", '12" pan 1'),
        ('"k"\t"v"\n"1"\t"a"\t5\n', SUM, "a 5"),
        (JUNE_JULY, "--by k --count --sum off --allow-missing-columns", "a 2 5"),
        (JUNE_JULY, "--by k --by off --allow-missing-columns", "a  1; a 5 1"),
    ],
    ids=short,
)
def test_the_right_rows(run, files, flags, rows):
    assert run(files, flags)[:2] == (0, rows)


@pytest.mark.parametrize(
    ("files", "flags", "words"),
    [
        (US_DATES, "--by k --max d", "--date-format --type"),
        (US_DATES, "--by d --order-by d", "--date-format --type"),
        (US_DATES, "--by k --where d=2024-09-30", "--date-format"),
        ('k,d\na,"Sep 30, 2024"\na,"Jan 5, 2025"\n', "--by k --max d", "--date-format"),
        ("k,d\n" + "a,2024-09-30\n" * MANY + "a,2024-10-01 09:00\n", "--by k --max d", "timestamp"),
        ("k,v\na,9:30\na,10:15\n", EXTREMES, "--type"),
        ("k,v\n" + "a,10:15\n" * MANY + "a,9:30\n", EXTREMES, "--type"),
        ("k,v\n" + "a,pending\n" * MANY + "a,9\na,100\n", EXTREMES, "--na --type"),
        ("k,v\na,9\na,-\na,100\n", EXTREMES, "--na --type"),
        (["k,v\na,p\na,q\na,r\na,s\n", "k,v\na,9\n", "k,v\na,100\n"], EXTREMES, "--type"),
        ("m\n2\n10\nOther\n", "--by m --order-by m", "--na --type"),
        ("k,v\ns,9\nl,2000\n", "--by k --where v>$50", "--type"),
        ("k,v\ns,9\nl,2000\n", "--by k --where 'v>1 000'", "--type"),
        ("k,v\ns,9\nl,2000\n", "--by k --where v>50%", "--type"),
        ("k,v\na,$1\na,€2\n", SUM, "in $"),
        (["k,v\na,$1\n", "k,v\na,€2\n"], SUM, "in $"),
        ("k,v\na,50%\na,0.5\n", SUM, "in %"),
        ('k,v,ids\na,1.250,"1,2"\n', SUM, "--thousands --decimal"),
        (["k\tv\na\t1.5\n", GROUPED, UNCLEAR], SUM, "--thousands --decimal"),
        ([UNCLEAR] * 199 + [GROUPED], SUM, "--decimal"),
        (INVOICE + "Total,,3\nPage 1 of 1,,\n", SUM, "--skip-footer"),
        (INVOICE + "Total,,3\nPage 1 of 1,,\n", f"{SUM} --skip-footer 1", "--skip-footer"),
        (INVOICE + "Page 1 of 1,,\n", SUM, "--skip-footer"),
        (INVOICE + "(2 rows)\n", SUM, "--skip-footer"),
        (INVOICE + "Subtotal,,3\n3,b,4\n", SUM, "--skip-footer"),
        (INVOICE + "a Total,,$3\n3,b,4\n", "--by k", "--skip-footer"),
        (PIVOT, SUM, "--skip-footer"),
        (INVOICE + "Summe,,3\n", SUM, "--skip-footer"),
        (INVOICE + "Average,,1.5\n", SUM, "--skip-footer"),
        (INVOICE + "Total,2 items,3\n", SUM, "--skip-footer"),
        (INVOICE + "2,Total,3\n", SUM, "--skip-footer"),
        (INVOICE + ",,3\n3,b,4\n,,4\n,,7\n", SUM, "--skip-footer"),
        ("k,v\n" + "a,1\n" * MANY + f"TOTAL SALES,{MANY}\n", SUM, "--skip-footer"),
        ("Report,\nk,v\na,1\nReport,\nk,v\na,2\n", SUM, "title"),
        ("k,v\n" + "".join(f"a,{n} days\n" for n in range(12)), EXTREMES, "--type"),
        (INVOICE + ",,3\n", SUM, "--skip-footer"),
        ([INVOICE, INVOICE + ",,3\n", INVOICE], SUM, "--skip-footer"),
        (INVOICE + "Total,,3\n", f"{SUM} --skip-rows 0", "--skip-footer"),
        ("k,v\na,1\na,2\nTotal,3\n", SUM, "--skip-footer"),
        ("k,v\na,1\na,2\n,3\n", SUM, "--skip-footer"),
        ("k,v\na,1\nv,k\n2,a\n", "--by k --skip-bad-rows", "order"),
        ("k\na\nk\n", "--by k", "--names"),
        (INCHES, SUM, "--quote"),
        (NOTED, "--by k", "--comment"),
        ('k,v\n"12\\" pan",1\n', SUM, "--escape"),
        ('k,v\n"12\\"",1\n', SUM, "--escape"),
        ("k\tv\n1\ta\t5\n", SUM, "--names"),
        (JUNE_JULY, "--by k --sum off", "--allow-missing-columns"),
        (JUNE_JULY[::-1], "--by k --sum off", "--allow-missing-columns"),
        (JUNE_JULY, "--by k --sum of --allow-missing-columns", "no column"),
    ],
    ids=short,
)
def test_a_stop_names_the_option(run, files, flags, words):
    status, rows, message = run(files, flags)
    assert (status, rows) == (1, "")
    assert [word for word in words.split() if word not in message] == []


def test_whatever_is_passed_over_is_counted_in_the_summary_and_on_the_result(run):
    files = ["Sales\n\nk,v\n# a\na,NA\nk,v\na,1\nEnd\n", "k\nb\nb\nEnd\n"]
    flags = "--comment '#' --skip-footer 1 --allow-missing-columns"
    summary = [
        '1 cell of "v" read as missing, such as NA',
        "1 comment line passed over",
        "2 footer rows passed over",
        "1 repeated header passed over",
        '2 rows from files without "v" read as missing it',
        "1 row above the header passed over",
    ]
    assert run(files, f"{SUM} --mean v --where k!=z {flags}")[2].splitlines() == summary
    given = mr.Csv(written(files), comment="#", skip_footer=1, allow_missing_columns=True)
    result = mr.aggregate(given, by="k", metrics=mr.Sum("v"))
    assert list(map(str, result.passed_over)) == summary
    assert result.passed_over[0] == ("CELLS_READ_AS_MISSING", "v", 1)
    assert summary[0] in repr(result)


@pytest.mark.parametrize("size", range(60, 70))
def test_a_footer_is_passed_over_wherever_pieces_end(monkeypatch, size):
    monkeypatch.setattr(THRESHOLDS, "text_block_bytes", size)
    monkeypatch.setattr(THRESHOLDS, "piece_bytes", size)
    data = ("k,v\n" + "a,1\n" * 200 + 'Total,200\n\n"' + "long note, " * 20 + "\r\n,\n").encode()
    path = Path("a.csv" if size % 4 else "a.csv.gz")
    path.write_bytes(data if size % 4 else gzip.compress(data))
    given = mr.Csv(path, skip_footer=2)
    assert list(mr.aggregate(given, by="k", metrics=mr.Sum("v"), workers=2)) == [("a", 200)]


def last(key, values):
    yield key, list(values)[-1]


def test_a_leading_zero_is_never_dropped_on_the_way_to_a_python_reducer():
    job = mr.Job(mr.Columns("k", "zip"), last)
    assert dict(job.run(written("k,zip\n" + "z,94110\n" * 64 + "a,02134\n")))["a"] == "02134"
    late = written("k,zip\n" + "z,94110\n" * MANY + "a,02134\n")
    with pytest.raises(mr.InputError, match="types="):
        job.run(mr.Csv(late, on_bad_rows="skip"))
    assert dict(job.run(mr.Csv(late, types={"zip": "text"})))["a"] == "02134"


def test_types_are_names_or_pythons_own():
    files = written("d,v\n31/01/2024,1\n")
    for types in ({"d": "date", "v": "decimal"}, {"d": date, "v": Decimal}):
        given = mr.Csv(files, types=types, date_format="%d/%m/%Y")
        assert list(mr.aggregate(given, by=["d", "v"])) == [((date(2024, 1, 31), 1), 1)]


def test_a_numeric_function_gets_its_rows_in_the_order_of_their_dates():
    metric = mr.numeric(compile=False)(lambda values: values[-1]).of("v", order_by="d")
    files = written("k,d,v\na,1/5/2025,2\na,9/30/2024,1\n")
    with pytest.raises(mr.InputError, match="--date-format"):
        mr.aggregate(files, by="k", metrics=metric)
    given = mr.Csv(files, date_format="%m/%d/%Y")
    assert list(mr.aggregate(given, by="k", metrics=metric)) == [("a", 2)]


def test_values_that_are_only_copied_stay_as_written():
    job = mr.Job(mr.Columns("k", "v"), num_reducers=0)
    assert list(job.run(written("k,v\na,$1\nb,NA\n"))) == [("a", "$1"), ("b", "NA")]


def test_a_mapper_sees_the_columns_of_each_rows_own_file():
    files = written(["id,amt\n1,10\n", "id,amt,off\n2,20,5\n", "id\n3\n"])
    rows = mr.Job(lambda _, row: [(row["id"], str(row))]).run(mr.Csv(files), workers=1)
    assert [row for _, row in rows] == [
        str({"id": "1", "amt": "10"}),
        str({"id": "2", "amt": "20", "off": "5"}),
        str({"id": "3"}),
    ]
    batches = mr.Job(mr.batch(lambda rows: (rows["id"], rows["off"]))).run(files)
    assert list(batches) == [("1", None), ("2", "5"), ("3", None)]


def test_a_flag_that_parquet_shares_does_not_make_its_files_csv(capsys):
    pq.write_table(pa.table({"k": ["a"]}), "june.parquet")
    pq.write_table(pa.table({"k": ["a"], "off": [5]}), "july.parquet")
    flags = ["--by", "k", "--count", "--sum", "off", "--allow-missing-columns"]
    assert main(["aggregate", "june.parquet", "july.parquet", *flags]) == 0
    assert capsys.readouterr().out == "a\t2\t5\n"


def test_a_profiler_that_keeps_frames_does_no_harm():
    files, kept = written(RAIN), []
    sys.setprofile(lambda frame, event, _: kept.append(dict(frame.f_locals)))
    try:
        result = mr.aggregate(files, by="k", metrics=mr.Sum("w"), workers=1)
    finally:
        sys.setprofile(None)
    assert list(result) == [("a", 30), ("b", None)]
