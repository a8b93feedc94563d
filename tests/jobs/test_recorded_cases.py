"""Every folder of tests/cases, through fastmr and the model. $FASTMR_CASES names other cases."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from outcomes import Failed, Written, by_fastmr, modelled

import fastmr as mr

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"


def load(path):
    case = SimpleNamespace(name=path.parent.name, **json.loads(path.read_text()))
    home = ROOT / "data" if "canteen" in case.tags else path.parent
    case.paths = [home / name for name in case.inputs]
    return case


def recorded(folder, *without):
    # Java 17 prints some doubles with more digits than they need; fastmr prints as Java 19 does.
    cases = map(load, sorted(Path(folder).glob("*/case.json")))
    chosen = [case for case in cases if not {"jdk17-digits", *without} & set(case.tags)]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.name)


def assert_as_recorded(written, case):
    files = {name: file for name, file in case.files.items() if not name.endswith(".crc")}
    assert written.digests() == files
    assert written.counters == {name: count for name, count in case.counters.items() if count}


@recorded(os.environ.get("FASTMR_CASES", CASES))
@pytest.mark.parametrize("compiling", ["", "eagerly"])
def test_fastmr_writes_what_hadoop_wrote(case, compiling, tmp_path, monkeypatch):
    monkeypatch.setenv("FASTMR_COMPILE_EAGERLY", compiling)
    written = by_fastmr(case, case.paths, tmp_path / "out")
    if case.outcome == "failure":
        assert isinstance(written, Failed)
        assert not list(tmp_path.iterdir())
    else:
        assert not isinstance(written, Failed), written.reason
        assert_as_recorded(written, case)


@recorded(CASES, "canteen", "slow")
def test_the_model_writes_what_hadoop_wrote(case):
    outcome = modelled(case, case.paths)
    if case.outcome == "failure":
        assert outcome is None
    else:
        assert_as_recorded(Written.of(outcome.files, outcome.counters), case)
        assert outcome.spill_records == case.spill_records


def test_counters_that_stay_at_zero_are_listed_as_hadoop_lists_them(write):
    for name, reducers in ("order_12_records", 1), ("offsets_line_ends", 0):
        case = load(CASES / name / "case.json")
        assert mr.Job(num_reducers=reducers).run(write("")).counters.keys() == case.counters.keys()
