"""mrjob scripts on workers that have neither the script nor mrjob."""

import json
import sys

import pytest
from compat import mrjob_jobs

from fastmr import cli

RECORDED = json.loads(mrjob_jobs.RECORDINGS.read_text())


@pytest.mark.parametrize("name", ["histogram, 3 reducers", "side files", "whole files"])
def test_a_script_writes_on_a_cluster_what_hadoop_wrote(name, client, tmp_path, monkeypatch):
    mrjob_jobs.lay_out(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    place = ["--cluster", client.scheduler.address, "--temp-dir", str(tmp_path)]
    assert cli.main(["mrjob", *mrjob_jobs.arguments(name), "-o", "out", *place]) == 0
    assert mrjob_jobs.outcome(tmp_path / "out", [])["files"] == RECORDED[name]["files"]
