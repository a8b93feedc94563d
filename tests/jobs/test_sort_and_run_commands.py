"""`fastmr sort`, `fastmr run`, and the examples by the commands in their own docstrings."""

import gzip
import random
import re
import shlex
import sys
from pathlib import Path

import pytest
import reference

from fastmr.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture
def fastmr(capfdbinary, monkeypatch):
    """Run a command that must end with `status`; give what it printed, or its complaint."""
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # `run` adds the script's folder.

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        printed = capfdbinary.readouterr()
        return (printed.err if status else printed.out).decode(errors="surrogateescape")

    return run


def parts_in(folder):
    return [part.read_text() for part in sorted(folder.glob("part-*"))]


def keys_in(text):
    return [line.partition("\t")[0] for line in text.splitlines()]


@pytest.fixture
def numbered(write):
    dice = random.Random(2)
    return write("".join(f"{int(dice.expovariate(0.01)) - 20}\t{n}\n" for n in range(2000)))


def test_sort_is_hadoop_s_identity_job(fastmr, numbered, tmp_path):
    fastmr("sort", numbered, "-r", 3, "-o", tmp_path / "out")
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert written == reference.Job(num_reducers=3).run([numbered], pairs=True).files


def test_a_stable_numeric_sort_keeps_the_keys_as_written(fastmr, write):
    path = write("10\ta\n+9\tb\n1e1\tc\n-2.50\td\n010\te\n")
    assert keys_in(fastmr("sort", path, "-n", "--stable")) == ["-2.50", "+9", "10", "1e1", "010"]


def test_a_numeric_sort_refuses_a_key_that_is_no_number(fastmr, write):
    complaint = fastmr("sort", write("1\ta\nten\tb\n"), "--numeric", status=1)
    assert "input.txt:2" in complaint
    assert "ten" in complaint


@pytest.mark.parametrize(("flags", "order"), [([], str), (["--numeric"], int)])
def test_total_order_gives_even_parts_sorted_end_to_end(fastmr, numbered, tmp_path, flags, order):
    fastmr("sort", numbered, "--total-order", *flags, "-r", 4, "-o", tmp_path / "out")
    parts = parts_in(tmp_path / "out")
    assert keys_in("".join(parts)) == sorted(keys_in(numbered.read_text()), key=order)
    assert all(450 < part.count("\n") < 550 for part in parts)


@pytest.mark.parametrize(
    "names",
    [
        "mapred.reduce.tasks mapred.textoutputformat.separator mapred.output.compress "
        "mapred.output.compression.codec mapred.text.key.comparator.options",
        "mapreduce.job.reduces mapreduce.output.textoutputformat.separator "
        "mapreduce.output.fileoutputformat.compress "
        "mapreduce.output.fileoutputformat.compress.codec "
        "mapreduce.partition.keycomparator.options",
    ],
    ids=["old", "new"],
)
def test_properties_go_by_their_old_and_new_names(fastmr, write, tmp_path, names):
    values = [2, "=", "true", "org.apache.hadoop.io.compress.GzipCodec", "-k1,1nr"]
    flags = [f"-D{name}={value}" for name, value in zip(names.split(), values, strict=True)]
    fastmr("sort", write("1\ta\n2\tb\n3\tc\n"), *flags, "-o", tmp_path / "out")
    parts = sorted((tmp_path / "out").glob("part-r-*.gz"))
    assert [gzip.decompress(part.read_bytes()) for part in parts] == [b"3=c\n1=a\n", b"2=b\n"]


SCRIPT = """
import fastmr as mr
from units import UNIT

lines_seen = 0

def mapper(key, value):
    global lines_seen
    lines_seen += 1
    yield key, f"{lines_seen} {UNIT} {mr.current_task().conf['my.note']}"

input_format = mr.KeyValueLines
job = mr.Job(mapper)
"""


@pytest.mark.parametrize("workers", [1, 2])
def test_a_script_has_its_neighbours_its_properties_and_fresh_globals(fastmr, write, workers):
    write("UNIT = 'kg'", "units.py")
    inputs = write("a\t\nb\t\n", "first"), write("c\t\n", "second")
    script = write(SCRIPT, "job.py")
    printed = fastmr("run", script, *inputs, "-D", "my.note=x=y", "--workers", workers)
    assert printed == "a\t1 kg x=y\nb\t2 kg x=y\nc\t1 kg x=y\n"


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("x = 1", "does not define a job"),
        ("job = (", "SyntaxError"),
        ("x = 1\njob = 1 / 0", 'job.py", line 2'),
        ("import fastmr\njob = fastmr.Job(lambda k, v: int(v))", "input.txt:1: the mapper raised"),
        ("import fastmr\njob = fastmr.Job(lambda k, v: int(v))", 'job.py", line 2, in <lambda>'),
    ],
)
def test_a_faulty_script_gets_one_clear_message(fastmr, write, script, complaint):
    message = fastmr("run", write(script, "job.py"), write("a\n"), status=1)
    assert message.startswith("fastmr: ")
    assert complaint in message
    assert "Traceback" not in message


# For each command in an example's docstring: the lines in each part, and one of those lines.
EXAMPLES = {
    "articles_and_words": [([6, 51], "Vada pav")],
    "int_sort": [([49, 41, 61, 49], "560161641\trow1"), ([49, 50, 51, 50], "12\trow0")],
    "item_revenue": [([0, 4, 2], "chai\t50170\t752550")],
    "join": [([3, 2], "c2\tPhysics lab\tdosa")],
    "page_rank": [([6], "0.15\tblog")],
    "sample_orders": [([6], "chai\t[104221, 150350, 113456]")],
    "secondary_sort": [([1, 3], "otters\t118\t118:game5,96:game1,72:game6\t72")],
    "student_max": [([1, 2, 2], "Male\t90")],
    "tf_idf": [([75], "an\tIdli\t0.127983")],
    "word_count": [([51], "rice\t3")],
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_does_what_its_docstring_says(fastmr, tmp_path, name):
    script = (ROOT / "examples" / f"{name}.py").read_text()
    commands = re.findall(r"^    fastmr (.*)", script, re.MULTILINE)
    for command, (sizes, line) in zip(commands, EXAMPLES[name], strict=True):
        fastmr(*shlex.split(command), "-o", tmp_path / "out", "--overwrite")
        parts = [part.splitlines() for part in parts_in(tmp_path / "out")]
        assert list(map(len, parts)) == sizes
        assert any(line in part for part in parts)
