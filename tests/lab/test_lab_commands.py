import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

import fastmr as mr
from fastmr.cli import main
from fastmr.lab import generate

CANTEEN = Path(__file__).parents[2] / "data" / "canteen_orders.csv"


@pytest.fixture
def fastmr(capfd):
    def run(*arguments, status=0):
        assert main([str(argument) for argument in arguments]) == status
        printed = capfd.readouterr()
        return printed.err if status else printed.out

    return run


@pytest.fixture
def orders(tmp_path):
    generate.zipf(tmp_path / "orders.csv", 3000, keys=100, skew=1.2)
    return tmp_path / "orders.csv"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.text += text


def test_skew_as_json(fastmr):
    found = json.loads(fastmr("skew", CANTEEN, "--by", "item", "-r", "3,10", "--json"))
    assert [loads["reducers"] for loads in found["sweep"]] == [3, 10]
    assert found["sweep"][0]["records"] == [0, 200125, 99875]
    assert (found["sweep"][1]["empty"], found["floor"], found["keys"]) == (4, 50170, 6)
    assert (found["hottest"][0]["key"], found["sweep"][1]["hottest_parts"][0]) == ("chai", 6)


def test_locate_needs_no_input(fastmr):
    assert fastmr("skew", "--locate", "upma", "-r", 3).endswith("goes to part 1\n")


def test_skew_takes_a_job_file(fastmr, tmp_path, orders):
    (tmp_path / "job.py").write_text(
        "import fastmr\njob = fastmr.Job(lambda _, line: [(7, line)], num_reducers=2)\n"
    )
    arguments = ("skew", orders, "--job", tmp_path / "job.py", "-r", 4, "--json")
    assert json.loads(fastmr(*arguments))["sweep"][0]["records"] == [0, 0, 0, 3001]
    assert json.loads(fastmr(*arguments, "--locate", 6))["locate"][0]["part"] == 2


@pytest.mark.parametrize("cure", [["--balanced"], ["--salted"], ["--salts", 3]])
def test_cures_lighten_the_heaviest_reducer_and_keep_the_rows(fastmr, orders, cure):
    job = (orders, "--by", "item", "--count", "--sum", "amount", "-r", 4)
    plain, cured = (fastmr("aggregate", *job, *flags) for flags in ([], cure))
    assert sorted(cured.splitlines()) == sorted(plain.splitlines())
    plain, cured = (json.loads(fastmr("skew", *job, "--json", *flags)) for flags in ([], cure))
    assert cured["sweep"][0]["heaviest"] < plain["sweep"][0]["heaviest"]


def test_a_cure_does_not_run_the_job_on_a_drained_pipe(fastmr, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a b\n")))
    error = fastmr("wordcount", "-", "--balanced", "-r", 2, "-o", tmp_path / "out", status=1)
    assert "only once" in error and not (tmp_path / "out").exists()


def test_balanced_does_not_undo_a_total_order(fastmr, orders):
    assert "own partitioning" in fastmr("sort", orders, "--total-order", "--balanced", status=1)


def test_keys_stay_text_in_the_terminal_and_the_page():
    keys = ["</title></svg><script>alert(1)</script>", '"><img src=x onerror=y>', "\x1b[2J\n\udcff"]
    sweep = mr.profile(mr.Job(), [(key, 1) for key in keys]).sweep([1, 2, 70])
    assert repr(sweep).replace("\n", "").isprintable() and r"\x1b[2J\n\xff" in repr(sweep)
    page = Page(sweep.to_html().encode().decode())
    assert page.tags.count("script") == 1 and keys[0] in page.text and keys[1] in page.text
    assert not page.attributes & {"src", "href", "onerror"}
    assert Page(sweep._repr_html_()).tags == ["iframe"]
    assert sorted(
        key["key"] for key in json.loads(json.dumps(sweep.to_dict()))["hottest"]
    ) == sorted(keys)


@pytest.mark.parametrize("counts", ["1", "3", "1-20", "1000", "1-400"])
def test_the_page_has_every_chart(fastmr, orders, tmp_path, counts):
    fastmr("skew", orders, "--by", "item", "-r", counts, "--html", tmp_path / "lab.html")
    text = Page((tmp_path / "lab.html").read_text(encoding="utf-8")).text
    for title in "Records for each", "Heaviest against", "Key sizes", "Measured:", "Projected:":
        assert title in text


def test_no_line_runs_through_a_count_that_was_not_computed():
    page = mr.profile(mr.Job(), [(n, 1) for n in range(30)]).sweep([3, 4, 10], slots=4).to_html()
    imbalance = re.search(r'class="line main" d="([^"]*)"', page)[1]
    assert re.findall("[ML]", imbalance) == ["M", "L", "M"]


def test_a_page_replaces_an_earlier_page_but_no_other_file(fastmr, orders, tmp_path):
    job, before = ("skew", orders, "--by", "item", "--html"), orders.read_bytes()
    assert "already exists" in fastmr(*job, orders, status=1)
    assert orders.read_bytes() == before
    assert fastmr(*job, tmp_path / "lab.html") == fastmr(*job, tmp_path / "lab.html")


def test_bench_keeps_the_measured_apart_from_the_projected(fastmr, orders, tmp_path):
    arguments = ("bench", orders, "--by", "item", "-r", 4, "--salted", "--repeats", 2, "--slots", 2)
    found = json.loads(fastmr(*arguments, "--json", "--html", tmp_path / "bench.html"))
    plain, salted = found["measured"]
    job = mr.Job(mr.Columns("item"), mr.Count())
    assert found["plan"] == "sort" and plain["records"] == mr.profile(job, orders).loads(4).records
    assert max(salted["records"]) < max(plain["records"]) and "recombine" in salted["phases"]
    assert [plain["seconds"]["low"], plain["seconds"]["high"]] == sorted(plain["repeats"])
    assert len(plain["reducer_seconds"]) == 4 and plain["peak_memory"]["low"] > 1 << 20
    assert [row["cure"] for row in found["projected"]] == ["none", "salted"]
    assert "Projected, not measured" in (tmp_path / "bench.html").read_text(encoding="utf-8")


def test_bench_times_the_count_that_skew_advises(fastmr, orders):
    job = (orders, "--by", "item", "--slots", 16, "--json")
    found = json.loads(fastmr("bench", *job, "-r", "0,1", "--repeats", 1))
    advised = json.loads(fastmr("skew", *job))["advice"]["reducers"]
    assert found["advice"]["reducers"] == len(found["advised"]["records"]) == advised > 1
    assert [row["records"] for row in found["measured"]] == [[], [3000]]


def test_no_reducers_means_a_part_for_each_split(fastmr, orders, tmp_path):
    job = (orders, "--by", "item", "-D", "mapreduce.input.fileinputformat.split.maxsize=9000")
    fastmr("aggregate", *job, "-r", 0, "-o", tmp_path / "out")
    parts = len(list((tmp_path / "out").glob("part-m-*")))
    for counts in "0", "0-2":
        shown = fastmr("skew", *job, "-r", counts, "--html", tmp_path / "lab.html")
        assert f"into {parts} parts" in shown
        assert "loads for orders.csv" in (tmp_path / "lab.html").read_text(encoding="utf-8")
    assert "no shuffle" in fastmr("skew", *job, "-r", 0, "--locate", "item1", status=1)


def test_bench_runs_lambdas_and_marks_rejected_counts():
    job = mr.Job(lambda key, value: [(key, value)], partitioner=lambda key, value, n: value)
    timings = mr.bench(job, [("a", 2), ("b", 0)], [2, 3], repeats=1)
    assert timings[0].rejected and timings[1].records == [1, 0, 1]
    assert "2 reducers: rejected" in repr(timings) and timings.to_arrow().num_rows == 1


def test_bench_reports_a_fault_in_the_reducer():
    with pytest.raises(mr.JobError, match="ZeroDivisionError"):
        mr.bench(mr.Job(None, lambda key, values: [(key, 1 / 0)]), [("a", 1)], [1], repeats=1)


def test_advise_and_generate(fastmr, tmp_path):
    assert "450x" in fastmr("advise", "--loads", "49x2lakh", "9crore", "--minutes", 60)
    assert json.loads(fastmr("advise", "--size", "8GB", "--json"))["reducers"] == 32
    fastmr("generate", "zipf", tmp_path / "zipf.csv", "--rows", 5, "--keys", 1)
    assert (tmp_path / "zipf.csv").read_text().count(",item1,") == 5


def test_bench_shows_the_source_of_a_failing_step():
    def reducer(key, values):
        yield key, 1 / 0

    with pytest.raises(mr.JobError, match=r"test_lab_commands\.py.*\n.*yield key, 1 / 0"):
        mr.bench(mr.Job(None, reducer), [("a", 1)], [1], repeats=1)


@pytest.mark.parametrize("command", [["streaming"], ["skew", "streaming"], ["check", "streaming"]])
def test_key_field_options_without_their_class_get_a_warning(capfd, tmp_path, command):
    (tmp_path / "in").write_text("a\t1\n")
    flags = [*command, "-input", str(tmp_path / "in"), "-output", "-", "-mapper", "cat"]
    flags += ["-D", "mapred.text.key.partitioner.options=-k1,1"]
    assert main([*flags, "-D", "mapreduce.partition.keycomparator.options=-k2n"]) == 0
    said = capfd.readouterr().err
    assert "without -partitioner" in said and "KeyFieldBasedComparator" in said
    named = ["-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"]
    assert main(flags + named) == 0 and "warning" not in capfd.readouterr().err
