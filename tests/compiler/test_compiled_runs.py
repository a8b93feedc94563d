"""Choosing whether to compile, explaining the choice, and refusing two silent mistakes."""

import json
import signal
import subprocess
import sys
from decimal import Decimal
from itertools import islice

import pytest
from whole_jobs import written

import fastmr as mr
from fastmr.cli import main
from fastmr.compiler.table import ON_DEMAND
from fastmr.thresholds import THRESHOLDS


def by_month(_, line):
    yield int(Decimal(line[5:7])), 1


def mostly_plain(_, line):
    if line.endswith("9"):
        line = str(Decimal(line[:4]))
    yield line[:7], 1


@pytest.fixture
def days(tmp_path):
    return written(tmp_path, [f"2024-03-{day}" for day in range(10, 30)])


def test_insisting_names_the_line_that_prevents_it(days):
    line = by_month.__code__.co_firstlineno + 1
    with pytest.raises(
        mr.JobError, match=rf"(?s)runs.py:{line}: the mapper cannot be compiled.*whole units"
    ):
        mr.Job(by_month).run(days, compile=True)


def test_explain_gives_the_line_and_the_share(days):
    explanation = mr.Job(mostly_plain, lambda key, ones: [(key, sum(ones))]).explain(days)
    [job] = explanation.jobs
    mapper, reducer = job["steps"]
    assert (mapper["is_compiled"], mapper["fell_back"], mapper["sampled"]) == (True, 2, 20)
    assert mapper["obstacles"][0]["line"] == mostly_plain.__code__.co_firstlineno + 2
    assert reducer["is_compiled"]
    assert job["shuffle"] == "fold"
    assert "2 of 20 sampled records (10.0%) fall back" in str(explanation)
    assert "so small" in str(explanation)


def test_explain_covers_each_job_of_a_pipeline(days):
    pipeline = mr.Pipeline(mr.Job(by_month, mr.Sum()), mr.Job(lambda month, n: [(n, month)]))
    assert [job["steps"][0]["is_compiled"] for job in pipeline.explain(days).jobs] == [False, True]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("articles_and_words", ["data/articles.tsv"]),
        ("int_sort", ["data/uniform_integers.tsv", "-r", "4"]),
        ("item_revenue", ["data/canteen_orders.csv"]),
        ("join", ["data/left_customers.tsv", "data/right_orders.tsv"]),
        ("sample_orders", ["data/canteen_orders.csv"]),
        ("secondary_sort", ["data/scores.tsv"]),
        ("student_max", ["data/students.tsv"]),
    ],
)
def test_every_example_compiles(name, arguments, capsys):
    assert main(["explain", f"examples/{name}.py", *arguments, "--json"]) == 0
    steps = json.loads(capsys.readouterr().out)["jobs"][0]["steps"]
    assert steps
    assert all(step["is_compiled"] and not step["fell_back"] for step in steps)


def test_a_long_job_says_that_it_was_interpreted(days, monkeypatch):
    monkeypatch.setenv("FASTMR_COMPILE_EAGERLY", "1")
    monkeypatch.setattr(sys, "gettrace", lambda: None)
    assert mr.Job(by_month).run(days).notes == []
    monkeypatch.setattr(THRESHOLDS, "long_stage_seconds", 0)
    [note] = mr.Job(by_month).run(days).notes
    assert note.startswith("the mapper ran in the interpreter")
    assert "Decimal" in note


def test_a_debugger_gets_the_interpreter(days, monkeypatch):
    monkeypatch.setenv("FASTMR_COMPILE_EAGERLY", "1")
    called, before = set(), sys.gettrace()
    sys.settrace(lambda frame, *_: called.add(frame.f_code.co_name))
    try:
        mr.Job(mostly_plain).run([(0, "2024-01-01")])
    finally:
        sys.settrace(before)
    assert "mostly_plain" in called


def test_a_fault_of_the_compiler_leaves_the_job_to_cpython(days, monkeypatch):
    def broken(*_):
        raise OSError("no executable memory")

    monkeypatch.delenv("FASTMR_COMPILE_EAGERLY", raising=False)
    monkeypatch.setattr("fastmr.runtime.compiling.reason_to_interpret", lambda *_: None)
    monkeypatch.setattr("fastmr.compiler.program.code_for", broken)
    monkeypatch.setattr(THRESHOLDS, "long_stage_seconds", 0)
    result = mr.Job(mostly_plain, mr.Sum()).run(list(enumerate(days.read_text().split() * 400)))
    assert dict(result) == {"2024": 800, "2024-03": 7200}
    assert "no executable memory" in result.notes[0]


def script(tmp_path, body):
    return written(tmp_path, ["import sys, fastmr as mr", body], "script.py")


def test_a_small_job_does_not_load_llvm(tmp_path):
    body = "mr.Job(lambda _, line: [(line, 1)]).run('data/scores.tsv'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, script(tmp_path, body)], text=True).split()
    assert "fastmr.job" in loaded
    assert not {"llvmlite", "cloudpickle", "fastmr.compiler.builder"} & set(loaded)


REGISTERED = """
from importlib import import_module
from fastmr.compiler import program, table

def registered():
    owners = [owner for owner, _ in (*table._methods, *table._attributes)]
    return owners + [target for target, _ in table._functions.values()]

assert "fastmr.compiler.library.regex" not in sys.modules
before = registered()
for name in table.ON_DEMAND.values():
    import_module(f"fastmr.compiler.library.{name}")
late = [each for each in registered() if each not in before]
print(*{(each.__module__ or each.__self__.__module__).lstrip("_") for each in late})
"""


def test_every_lowering_that_is_imported_late_is_found_by_its_library(tmp_path):
    libraries = subprocess.check_output([sys.executable, script(tmp_path, REGISTERED)], text=True)
    assert set(libraries.split()) == set(ON_DEMAND)


ENDLESS = """
def mapper(_, number):
    while number:
        number = number % 7 + 1
    yield number, 1

job = mr.Job(mapper)
job.run([(0, 0)], compile=True)
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.5)
job.run([(0, 0)] * 2000 + [(0, 1)], compile=True, workers=2)
"""


def test_ctrl_c_stops_an_endless_loop(tmp_path):
    command = [sys.executable, script(tmp_path, "import signal" + ENDLESS)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == -signal.SIGINT
    assert ended.stderr.endswith("KeyboardInterrupt\n")


def sum_then_count(key, values):
    total = sum(values)
    yield key, total / len(list(values))


def two_loops(key, values):
    for value in values:
        yield key, value
    if key:
        yield key, max(v * 2 for v in values)


@pytest.mark.parametrize("reducer", [sum_then_count, two_loops, lambda k, v: [(min(v), max(v))]])
def test_two_full_passes_over_values_are_refused(reducer):
    with pytest.raises(mr.JobError, match=r"(?s)again, but line \d+ has left nothing.*= list\("):
        mr.Job(None, reducer)


def reads_on(key, values):
    first, some = next(values), list(islice(values, 1))
    for value in values:
        if value:
            break
    yield key, (first, some, sum(values))


def keeps_them(key, values):
    values = list(values)
    yield key, sum(values) / len(list(values))


def one_or_the_other(key, values):
    if key:
        yield key, sum(values)
        return
    yield key, max(values) if key is None else min(values)


@pytest.mark.parametrize("reducer", [reads_on, keeps_them, one_or_the_other])
def test_one_pass_in_several_parts_is_allowed(reducer):
    assert len(mr.Job(None, reducer).run([(0, 1), (0, 2), (0, 3)])) == 1


def test_state_in_a_stateless_step_is_refused():
    @mr.stateless
    class Distinct(mr.Mapper):
        def setup(self):
            self.seen = set()

        def map(self, _, line):
            if line not in self.seen:
                self.seen.add(line)
                yield line, 1

    @mr.stateless
    class Heading(mr.Mapper):
        def setup(self):
            yield "item", "amount"

    with pytest.raises(mr.JobError, match=r"marked @stateless, but it changes self\.seen"):
        mr.Job(Distinct)
    with pytest.raises(mr.JobError, match="marked @stateless, but its setup yields"):
        mr.Job(Heading)
