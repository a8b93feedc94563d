"""mrjob scripts write what real mrjob wrote on real Hadoop Streaming."""

import json
import sys

import mrjob_jobs
import pytest

from fastmr import cli
from fastmr.cli import mrjob as command

RECORDED = json.loads(mrjob_jobs.RECORDINGS.read_text())


@pytest.fixture
def outcome_of(desk, tmp_path, monkeypatch):
    results = []
    monkeypatch.setattr(command, "print_summary", lambda result, *_: results.append(result))
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(name, *flags):
        if cli.main(["mrjob", *mrjob_jobs.arguments(name), "-o", str(tmp_path / "out"), *flags]):
            return None
        return mrjob_jobs.outcome(tmp_path / "out", [step.counters for step in results[0].steps])

    return run


@pytest.mark.parametrize("name", mrjob_jobs.JOBS)
def test_a_job_writes_what_hadoop_wrote(name, outcome_of):
    assert outcome_of(name, "--no-compile", "--workers=1") == RECORDED[name]


@pytest.mark.parametrize("name", mrjob_jobs.COMPILED)
def test_a_compiled_job_writes_the_same(name, outcome_of):
    assert outcome_of(name, "--compile") == RECORDED[name]


@pytest.mark.hadoop
def test_the_recordings_are_what_mrjob_writes_on_hadoop():
    from record_mrjob import live_mrjob

    with live_mrjob() as run:
        assert {name: run(name) for name in mrjob_jobs.JOBS} == RECORDED
