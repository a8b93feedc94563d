"""`let`, `filter` and `having`, against Python's own arithmetic on Decimals."""

import datetime as dt
import math
import random
from decimal import Decimal, localcontext

import pyarrow as pa
import pytest

import fastmr as mr
from fastmr.steps.columns.expressions import evaluation, runtime

NAMES = "n,a,b,s,d,t"


def some_rows():
    rng = random.Random(5)

    def perhaps(value):
        return None if rng.random() < 0.15 else value

    def moment():
        return dt.datetime(1960, 1, 1) + dt.timedelta(seconds=rng.randrange(4 * 10**9))

    return [
        (
            n,
            perhaps(Decimal(rng.randrange(-9999, 9999)).scaleb(-rng.randrange(4))),
            perhaps(Decimal(rng.choice([-7, -2, 1, 3, 12]))),
            perhaps(rng.choice(["Pune-east", "Goa-x", "é-ü", "PUNE-1", "tea pot-7", "z-"])),
            perhaps(moment().date()),
            perhaps(moment()),
        )
        for n in range(300)
    ]


ROWS = some_rows()


@pytest.fixture(scope="module")
def sales(tmp_path_factory):
    path = tmp_path_factory.mktemp("expressions") / "sales.csv"
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in ROWS)
    path.write_text("\n".join([NAMES, *lines]) + "\n")
    return path


def computed(given, let, **options):
    """Each row's results, in the order of the column `n`."""
    metrics = [mr.First(name) for name in let]
    result = mr.aggregate(given, by="row", let={**let, "row": "n + 0"}, metrics=metrics, **options)
    return [values if len(let) > 1 else (values,) for _, values in result]


def in_python(text, row):
    """Python's own answer, which is missing if any column that it names is."""
    cells = dict(zip(NAMES.split(","), row, strict=True))
    code = compile(SPELLED_OUT.get(text, text), "", "eval")
    if any(cells[name] is None for name in code.co_names if name in cells):
        return None
    with localcontext(prec=100):
        return eval(code, {**vars(math), "Decimal": Decimal, "dt": dt, "pow": pow}, cells)


SPELLED_OUT = {
    "a * 1.1 - 0.005": "a * Decimal('1.1') - Decimal('0.005')",
    "a / b": "float(a / b)",
    "a // b": "floor(a / b)",
    "a % b": "a - b * floor(a / b)",
    "a / b * 2 + a": "float(a / b) * 2 + float(a)",
    "s[b:]": "s[int(b):]",
    "d >= '2020-02-29'": "d >= dt.date(2020, 2, 29)",
    "t < '2030-01-01 12:30'": "t < dt.datetime(2030, 1, 1, 12, 30)",
    "d + b": "d + dt.timedelta(int(b))",
    "date(t) - d": "(t.date() - d).days",
    "t - d": "int((t - dt.datetime.combine(d, dt.time())).total_seconds())",
    "year(d) * 10000 + month(d) * 100 + day(d)": "int(d.strftime('%Y%m%d'))",
    "weekday(t) * 100 + hour(t)": "t.weekday() * 100 + t.hour",
    "str(d + 1)": "str(d + dt.timedelta(1))",
    "s.split('-')[0] + str(b)": "s.split('-')[0] + str(b)",
}
SIMPLE = ["a + b", "a - b", "a * b", "-a", "a / 8", "a < b", "a != b", "s == 'Goa-x'", "s > 'Q'"]
SIMPLE += ["b in (1, 3)", "b not in [12]", "not a > 0", *list(SPELLED_OUT)[:2]]
SIMPLE += ["a / b * 2 + a", "d >= '2020-02-29'", "t < '2030-01-01 12:30'"]
OTHERS = [
    *(text for text in SPELLED_OUT if text not in SIMPLE),
    *("abs(a)", "round(a)", "round(a, 1)", "round(a, -1)", "floor(a)", "ceil(a)", "int(a)"),
    *("min(a, b, 2)", "max(a, b)", "a ** 2", "sqrt(abs(a))", "float(a)", "len(s)", "s.upper()"),
    *("s.startswith(('P', 'é'))", "'-e' in s", "s.replace('-', ' ').strip()", "s.find('-')"),
    *("s.partition('-')[2].isdigit()", "f'{s}:{a * b}'", "Decimal(str(a * 3))", "s.zfill(8)"),
]


def assert_as_in_python(sales, texts, **options):
    found = computed(sales, {f"x{i}": text for i, text in enumerate(texts)}, **options)
    for text, values in zip(texts, zip(*found, strict=True), strict=True):
        assert list(values) == [in_python(text, row) for row in ROWS], text


def test_simple_expressions_never_reach_python(sales, monkeypatch):
    monkeypatch.delattr(evaluation._Evaluator, "interpret")
    assert_as_in_python(sales, SIMPLE)


def test_interpreted_expressions_are_pythons(sales):
    assert_as_in_python(sales, SIMPLE + OTHERS)


def test_compiled_expressions_are_pythons(sales, monkeypatch):
    monkeypatch.delattr(evaluation._Evaluator, "interpret")
    assert_as_in_python(sales, SIMPLE + OTHERS, compile=True)


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("beside", [{}, {"slow": "abs(n)"}])
def test_conditions_are_missing_only_if_the_missing_value_matters(compile, beside):
    cases = [(p, q) for p in (True, False, None) for q in (True, False, None)]
    table = {"n": list(range(9)), "p": [p for p, _ in cases], "q": [q for _, q in cases]}
    let = {"both": "p and q", "either": "p or q", "unknown": "p is None", **beside}
    for case, found in zip(cases, computed(table, let, compile=compile), strict=True):
        both = False if False in case else None if None in case else True
        either = True if True in case else None if None in case else False
        assert found[:3] == (both, either, case[0] is None)


def test_or_and_if_choose_between_values():
    table = {"n": [0, 1, 2], "x": [None, 0, 4], "s": ["", None, "a"]}
    let = {"a": "x or 7", "b": "s or '?'", "c": "8 / x if x else None", "d": "1 if x > 0 else 2"}
    assert computed(table, let) == [(7, "?", None, None), (7, "?", None, 2), (4, "a", 2.0, 1)]


@pytest.mark.parametrize("compile", [False, True])
@pytest.mark.parametrize("text", ["x * x + 0.5", "abs(x * x) + 0.5"])
def test_numbers_of_any_length_stay_exact(tmp_path, text, compile):
    numbers = ["3", "99999999999.5", "1" * 17, "7" * 30, "9" * 50, "1e3", "2"]
    (tmp_path / "in.csv").write_text("n,x\n" + "".join(f"{n},{x}\n" for n, x in enumerate(numbers)))
    result = mr.aggregate(tmp_path, by="n", let={"y": text}, metrics=mr.Sum("y"), compile=compile)
    with localcontext(prec=200):
        assert [y for _, y in result] == [Decimal(x) ** 2 + Decimal("0.5") for x in numbers]


def test_a_column_of_a_csv_is_read_as_the_expression_needs(tmp_path):
    (tmp_path / "in.csv").write_text(
        "n;zip;unit price;day;paid;note\n"
        "0;00501;1.234,50;2024-03-31;true;\n1;560001;2,25;NA;FALSE;x\n"
    )
    let = {
        "area": "zip[:2]",
        "next": "zip + 1",
        "cost": 'col("unit price") * 2',
        "month": "day[:7]",
        "owed": "not paid",
        "blank": "note == ''",
    }
    assert computed(tmp_path, let) == [
        ("00", 502, Decimal("2469.00"), "2024-03", False, True),
        ("56", 560002, Decimal("4.50"), None, True, False),
    ]


def test_the_hour_of_an_instant_is_on_its_own_clock(tmp_path):
    (tmp_path / "in.csv").write_text("n,t\n0,2024-03-31T23:30:00+05:30\n")
    zoned = pa.array([dt.datetime(2024, 3, 31, 18, tzinfo=dt.UTC)], pa.timestamp("ns", "+05:30"))
    for given in tmp_path, {"n": [0], "t": zoned}:
        assert computed(given, {"h": "hour(t)", "same": "t == '2024-03-31T18:00Z'"}) == [(23, True)]


def test_a_computed_column_may_use_and_hide_others():
    let = {"x": "x * 2", "y": "x + 1", "unused": "1 / (x - x)"}
    result = mr.aggregate({"x": [1, 2, 3]}, let=let, where=[("y", ">", 3)], metrics=mr.Sum("y"))
    assert list(result) == [(None, 12)]


@pytest.mark.parametrize("compile", [False, True])
def test_a_row_that_fails_is_named_or_skipped(tmp_path, compile):
    (path := tmp_path / "in.csv").write_text("a,b\n1,2\n3,0\n5,4\n")
    job = {"let": {"r": "abs(a / b)"}, "metrics": mr.Sum("r"), "compile": compile}
    with pytest.raises(mr.InputError, match=r'in.csv:3: let "r": a / b divides by zero\n.*3,0'):
        mr.aggregate(path, **job)
    skipping = mr.aggregate(mr.Csv(path, save_bad_rows=tmp_path / "bad", on_bad_rows="skip"), **job)
    assert (list(skipping), skipping.counters["BAD_ROWS_SKIPPED"]) == ([(None, 1.75)], 1)
    assert "3,0" in (tmp_path / "bad").read_text()
    for guard in {"filter": "b != 0 and r > 0"}, {"where": [("b", "!=", 0), ("r", ">", 0)]}:
        assert list(mr.aggregate(path, **job, **guard)) == [(None, 1.75)]


@pytest.mark.parametrize(
    ("text", "marked", "said"),
    [
        ("a * prise", "prise", 'the columns are "n", "a", "b", "s", "d", "t"'),
        ("s == Pune", "Pune", "text goes in quotes"),
        ("a = 3", "=", "write == to compare"),
        ("'é' + s.format(a)", "s.format(a)", "the methods of text are"),
        ("a + open('x')", "open('x')", "the functions are abs"),
        ("__import__('os')", "__import__('os')", "cannot be used"),
        ("s.__class__", "s.__class__", "cannot read attributes"),
        ("s.lower().real", "s.lower().real", "cannot be used"),
        ("(lambda: 1)()", "(lambda: 1)()", "cannot be used"),
        ("[a for a in s]", "[a for a in s]", "cannot be used"),
        ("(a := 1)", "a := 1", "cannot be used"),
        ("s * 9999999999", "s * 9999999999", "needs a number"),
        ("s.zfill(9999999999)", "s.zfill(9999999999)", "width"),
        ("1e999999999 > a", "1e999999999", "constant"),
        ("a > '9'", "a > '9'", "mixes a number with text"),
        ("d > '31/12/2024'", "d > '31/12/2024'", "is not a date"),
        ("a == None", "a == None", "is None"),
        ("(a > 1) & (b > 1)", "(a > 1) & (b > 1)", "write and, or"),
    ],
)
def test_a_mistake_is_pointed_at(sales, text, marked, said):
    with pytest.raises(mr.JobError) as caught:
        mr.aggregate(sales, filter=text)
    _, shown, marks, *_ = str(caught.value).splitlines()
    assert shown[marks.index("^") : len(marks)] == marked
    assert said in str(caught.value)


def test_deep_nesting_is_refused(sales):
    with pytest.raises(mr.JobError, match=r"too deeply|too long"):
        mr.aggregate(sales, filter=" else ".join(f"{i} if a > {i}" for i in range(150)) + " else 0")


def test_having_is_checked_before_the_input_is_read(tmp_path):
    (tmp_path / "in.csv").write_text("k,x\n" + "a,1\n" * 2000 + "b,oops\n")
    with pytest.raises(mr.JobError, match='did you mean "sum_x"'):
        mr.aggregate(tmp_path, by="k", metrics=mr.Sum("x"), having="sum_y > 1")


def test_having_leaves_each_row_in_its_part(sales, tmp_path):
    def parts(name, **having):
        result = mr.aggregate(sales, tmp_path / name, by="b", num_reducers=3, **having)
        return [(tmp_path / part).read_text().splitlines() for part in result.parts]

    kept = [[line for line in part if line[0] in "123"] for part in parts("all")]
    assert parts("some", having="b > 0 and count > 1") == kept


def test_the_calendar_is_pythons():
    for day in range(-719162, 2932897, 997):
        assert runtime.date_text(day) == str(dt.date(1970, 1, 1) + dt.timedelta(day))


def test_having_reads_a_key_in_the_style_of_its_file(tmp_path):
    (tmp_path / "in.csv").write_text("day;size\n13/04/2023;1.234\n01/02/2024;2,5\nNA;NA\n")
    given = mr.Csv(tmp_path, date_format="%d/%m/%Y")
    assert list(mr.aggregate(given, by="size", having="size > 100")) == [("1.234", 1)]
    assert list(mr.aggregate(given, by="day", having="day > '2024-01-01'")) == [("01/02/2024", 1)]
    with pytest.raises(mr.InputError, match="order is not known"):
        mr.aggregate(tmp_path, by="day", having="day > '2024-01-01'")


def test_a_computed_key_that_is_too_long_is_refused():
    with pytest.raises(mr.FastMRError, match="35 digits"):
        mr.aggregate({"x": [10**18]}, let={"y": "x * x * x"}, by="y")
