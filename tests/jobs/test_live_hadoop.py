"""Seeded random jobs through fastmr and through real Hadoop. $FASTMR_SEEDS is FIRST:STOP."""

import os
import re
import shutil
from itertools import count

import live_hadoop
import pytest
import random_jobs
from outcomes import Failed, Written, assert_same, by_fastmr, modelled

pytestmark = pytest.mark.hadoop

SEEDS = range(*map(int, os.environ.get("FASTMR_SEEDS", "0:500").split(":")))


@pytest.fixture(scope="module")
def hadoop():
    with live_hadoop.Hadoop() as jvm:
        yield jvm


def repeatable_case(seed, folder):
    """The seed's first case in which no order that shows is left by Hadoop to chance."""
    any_digits = live_hadoop.java_version() >= 19
    for attempt in count():
        case = random_jobs.draw(f"{seed}.{attempt}", any_digits=any_digits, beyond_model=True)
        paths = case.write(folder / f"in{attempt}")
        has_one_map = len(paths) == 1 and random_jobs.SPLIT_SIZE not in case.conf
        outcome = case.shows_order and not has_one_map and modelled(case, paths)
        if not (outcome and outcome.tied_runs):
            return case, paths


@pytest.mark.parametrize("seed", SEEDS)
def test_fastmr_and_hadoop_write_the_same_folder_and_counters(seed, hadoop, tmp_path, monkeypatch):
    case, paths = repeatable_case(seed, tmp_path)
    try:
        counters = hadoop.run(case.job, paths, tmp_path / "hadoop", case.reducers, case.conf)
        expected = Written.to(tmp_path / "hadoop", counters)
    except live_hadoop.HadoopError as error:
        assert re.search("Illegal partition|NumberFormatException", str(error)), error
        expected = Failed(str(error))
    assert_same(by_fastmr(case, paths, tmp_path / "fastmr"), expected, case)
    monkeypatch.setenv("FASTMR_COMPILE_EAGERLY", "1")
    assert_same(by_fastmr(case, paths, tmp_path / "compiled"), expected, case)
    shutil.rmtree(tmp_path)
