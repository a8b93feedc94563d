"""Hadoop's own examples jar judges the ports in examples/hadoop."""

import random
import subprocess
from pathlib import Path

import live_hadoop
import pytest
from sequence_reference import draw, masked, written

from fastmr.cli import main

pytestmark = pytest.mark.hadoop

PORTS = Path(__file__).parents[2] / "examples" / "hadoop"
QUICK_POLLS = [
    "-Dmapreduce.client.completion.pollinterval=5",
    "-Dmapreduce.client.progressmonitor.pollinterval=5",
]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()


def example(name, *arguments):
    command = live_hadoop.command("org.apache.hadoop.examples.ExampleDriver", name, *QUICK_POLLS)
    subprocess.run([*command, *arguments], check=True, capture_output=True)


def assert_port_agrees(port, *arguments):
    assert main(["run", str(PORTS / f"{port}.py"), *arguments, "-o", "ours", "-q"]) == 0
    ours, theirs = (
        {path.name: masked(path.read_bytes()) for path in Path(folder).glob("part-*")}
        for folder in ("ours", "theirs")
    )
    assert any(theirs.values())
    assert ours == theirs


def write_text():
    rng = random.Random(3)
    words = ["".join(rng.choices("abcé🍵", k=rng.randint(1, 4))) for _ in range(400)]
    for name, count in (("a", 900), ("b", 300)):
        lines = (" ".join(rng.choices(words, k=rng.randrange(9))) for _ in range(count))
        Path("in", name).write_text("\n".join(lines))


def test_wordmean():
    write_text()
    example("wordmean", "in", "theirs")
    assert_port_agrees("word_mean", "in")


def test_aggregatewordcount():
    write_text()
    example("aggregatewordcount", "in", "theirs", "3", "textinputformat")
    assert_port_agrees("aggregate_word_count", "in", "-r", "3")


def test_secondarysort():
    rng = random.Random(4)
    lines = (f"{rng.randint(-50, 50) * 30_000_001} {rng.randint(-9, 9)}" for _ in range(2000))
    Path("in/a").write_text("\n".join([*lines, "", "7"]))
    example("secondarysort", "-Dmapreduce.job.reduces=3", "in", "theirs")
    assert_port_agrees("number_pairs", "in", "-r", "3")


def test_sort():
    rng = random.Random(5)
    for name, count in (("a", 7000), ("b", 2000)):
        pairs = [
            (rng.randbytes(rng.randrange(3)), draw(rng, "BytesWritable")) for _ in range(count)
        ]
        Path("in", name).write_bytes(written(pairs, "BytesWritable", "BytesWritable")[0])
    example("sort", "-r", "3", "in", "theirs")
    assert_port_agrees("sort", "in", "-r", "3")


def test_terasort():
    example("teragen", "150001", "rows")
    example("terasort", "-Dmapreduce.job.reduces=7", "rows", "theirs")
    assert_port_agrees("tera_sort", "rows", "-r", "7")


def test_grep():
    write_text()
    example("grep", "-Dmapreduce.job.reduces=1", "in", "theirs", "[abc]+é")
    assert_port_agrees("grep", "in", "-D", "mapreduce.mapper.regex=[abc]+é")


def test_grep_with_several_splits_between_its_jobs():
    rng = random.Random(6)
    Path("in/a").write_text("\n".join(f"w{rng.randrange(30_000)}" for _ in range(90_000)))
    settings = [
        "-Dmapreduce.job.reduces=1",
        "-Dmapreduce.input.fileinputformat.split.maxsize=150000",
    ]
    example("grep", *settings, "in", "theirs", r"w\d+")
    assert_port_agrees("grep", "in", settings[1], "-D", r"mapreduce.mapper.regex=w\d+")


@pytest.mark.parametrize("operation", ["inner", "outer"])
def test_join(operation):
    rng = random.Random(7)
    for name in ("left", "right"):
        keys = sorted(f"k{rng.randrange(90):02}" for _ in range(150))
        Path(name).write_text("".join(f"{key}\t{name}{n}\n" for n, key in enumerate(keys)))
    library = "org.apache.hadoop.mapreduce.lib"
    formats = ["-inFormat", f"{library}.input.KeyValueTextInputFormat"]
    formats += ["-outFormat", f"{library}.output.TextOutputFormat"]
    types = ["-outKey", "org.apache.hadoop.io.Text", "-joinOp", operation]
    example("join", "-r", "2", *formats, *types, "left", "right", "theirs")
    assert_port_agrees("join", "left=left", "right=right", "-r", "2", f"-Djoin.op={operation}")
