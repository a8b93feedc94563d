"""Streaming scripts that are compiled on a cluster's workers."""

import sys

import pytest

import fastmr as mr

MAPPER = """import sys
stop = set(open("stop.txt").read().split())
for line in sys.stdin:
    for word in line.split():
        if word not in stop:
            print(word, 1, sep="\\t")
"""
REDUCER = """import sys
from itertools import groupby
for word, lines in groupby(sys.stdin, lambda line: line.split()[0]):
    print(word, sum(int(line.split()[1]) for line in lines) {}, sep="\\t")
"""


def compiled_scripts():
    """How many programs a worker holds for the scripts that it has run."""
    from fastmr.steps.command.script.compiling import _studied

    return _studied.cache_info().currsize


@pytest.mark.parametrize("ending", ["", "+ 0 * 2 ** (70 * (word == 'w9'))"], ids=["whole", "bails"])
def test_scripts_compile_on_a_cluster_and_survive_a_bail(ending, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = {"map.py": MAPPER, "reduce.py": REDUCER.format(ending), "stop.txt": "w1 w2"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    for name in "ab":
        (tmp_path / f"{name}.in").write_text("".join(f"w{i % 50} w3\n" for i in range(250_000)))
    mapper, reducer = (
        mr.Command(f"{sys.executable} {name}", files={name: name for name in texts})
        for name in ("map.py", "reduce.py")
    )
    job = mr.Job(mapper, reducer, num_reducers=2)
    there = job.run("*.in", cluster=client, temp_dir=tmp_path, compile=True)
    assert dict(there) == {f"w{i}": "10000" for i in {*range(50)} - {1, 2}} | {"w3": "510000"}
    assert there.counters["REDUCE_INPUT_RECORDS"] == 980_000
    assert any(client.run(compiled_scripts).values())
