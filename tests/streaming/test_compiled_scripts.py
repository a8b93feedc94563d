"""A Python script gives the same files, counters, log and errors as native code as in a process."""

import sys

import pytest
from usual_scripts import SIDE_FILES, USUAL

import fastmr as mr
from fastmr.steps.command import run


@pytest.fixture
def processes(tmp_path, monkeypatch):
    """Those that have been started, in a folder that holds the side files."""
    started, child = [], run.Child
    monkeypatch.setattr(run, "Child", lambda start: started.append(start) or child(start))
    monkeypatch.setenv("FASTMR_COMPILE_EAGERLY", "1")
    monkeypatch.chdir(tmp_path)
    for name, text in SIDE_FILES.items():
        (tmp_path / name).write_text(text)
    return started


def outcome(command, compile):
    try:
        result = mr.Job(command, num_reducers=0).run("in.txt", compile=compile)
    except mr.JobError as error:
        return [line for line in str(error).splitlines() if "File " not in line]
    return list(result), result.counters, [(task.status, task.log) for task in result.tasks]


def is_native(processes, script, given, **options):
    """Whether no process was needed. Either way, the outcome must be a process's."""
    with open("in.txt", "wb") as file, open("script.py", "w") as source:
        file.write(given.encode() if isinstance(given, str) else given)
        source.write(script)
    arguments = " stop.txt 3" * ("argv" in script)
    command = mr.Command(f"{sys.executable} script.py{arguments}", **options)
    expected = outcome(command, False)
    assert processes.pop()
    assert outcome(command, "auto") == expected
    return not processes


@pytest.mark.parametrize("name", USUAL)
def test_usual_scripts_need_no_process(name, processes):
    given, script = USUAL[name]
    assert is_native(processes, script, given), outcome(
        mr.Command(f"{sys.executable} script.py"), True
    )
