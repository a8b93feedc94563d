"""A command must never hang a job, lose a record, or fail without saying why."""

import os
import sys
import time
from pathlib import Path

import pytest

import fastmr as mr

LINES = 60_000  # Several pipefuls.


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.txt").write_text("chai\t15\ndosa\t45\nchai\t12\n")
    Path("large.txt").write_text(("x" * 49 + "\n") * LINES)


def script(name, text, mode=0o755):
    Path(name).write_text(text)
    Path(name).chmod(mode)


def shell(text):
    script("step.sh", f"#!/bin/sh\n{text}\n")
    return mr.Command("./step.sh")


def map_only(command, given="small.txt", **options):
    return mr.Job(command, num_reducers=0).run(given, **options)


def failure(job, given="small.txt", **options):
    with pytest.raises(mr.JobError) as caught:
        job.run(given, "out", **options)
    assert not Path("out").exists()
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "records"),
    [
        ("cat large.txt; cat", 2 * LINES),
        ("cat large.txt >&2; cat", LINES),
        ("tee /dev/stderr", LINES),
        ("exec >&- 2>&-; cat > /dev/null", 0),
        ("tr -d '\\n'", 1),
        ("tr -d '\\n' >&2", 0),
        ("sleep 600 > /dev/null & cat", LINES),
        ("cat > /dev/null; (sleep 0.1; echo late) &", 1),
    ],
)
def test_no_use_of_the_pipes_hangs_a_task_or_loses_a_line(text, records):
    assert len(map_only(shell(text), "large.txt")) == records


@pytest.mark.parametrize("text", ["true", "exec <&-; cat large.txt"])
def test_much_input_left_unread_fails_the_job(text):
    assert "without reading all of its input" in failure(mr.Job(shell(text)), "large.txt")


def test_a_failure_gives_the_task_the_status_and_the_last_lines():
    noisy = shell("seq 1000 >&2; printf 'reporter:status:frying\\nno \\033[2Jgas' >&2; exit 3")
    message = failure(mr.Job(mr.Command("cat"), noisy), "large.txt")
    assert message.startswith("reduce task 0: the reducer failed with exit status 3: ./step.sh")
    assert message.endswith("stderr: 1000\n  stderr: no \\x1b[2Jgas")
    assert "status: frying" in message
    assert "stderr: 900\n" not in message


def test_a_signal_is_named():
    assert "killed by signal 9" in failure(mr.Job(shell("kill -9 $$")))


def test_one_failure_ends_the_other_tasks_and_all_that_they_started(tmp_path):
    command = shell(
        f"""if [ "$mapreduce_task_partition" = 0 ]; then
            (while :; do touch {tmp_path}/alive; sleep 0.01; done) & wait
        fi
        until [ -e {tmp_path}/alive ]; do sleep 0.01; done
        sleep 600 & exit 1"""
    )
    message = failure(mr.Job(command), ["large.txt", "small.txt"], workers=2)
    assert message.startswith("map task 1 (small.txt, from byte 0)")
    Path("alive").unlink()
    time.sleep(0.1)
    assert not Path("alive").exists()


@pytest.mark.parametrize(
    ("text", "mode", "complaint"),
    [
        (None, 0, "no such script"),
        ("#!/bin/sh\ncat\n", 0o644, "run bit"),
        ("#!/usr/bin/env python3\r\n", 0o755, "CRLF"),
        ("#!/no/such/python\n", 0o755, "interpreter on its #! line does not exist"),
        ("exit 1\n", 0o755, "no #! line"),
    ],
)
def test_a_script_that_cannot_start_is_named_with_the_reason(text, mode, complaint):
    if text:
        script("map.py", text, mode)
    with pytest.raises(mr.JobError, match=f"(?s)map.py.*{complaint}"):
        map_only(mr.Command("map.py"))


def test_each_task_has_a_folder_of_its_own_that_goes_with_it(tmp_path):
    Path("temp").mkdir()
    command = shell("cat >> notes; wc -l < notes; pwd")
    before = sorted(os.listdir())
    result = map_only(command, ["small.txt", "small.txt"], temp_dir="temp")
    first, one, second, other = (key.strip() for key, _ in result)
    assert first == second == "3"
    assert one != other
    assert Path(one).is_relative_to(tmp_path / "temp")
    assert (sorted(os.listdir()), os.listdir("temp")) == (before, [])


def test_scripts_beside_and_above_the_caller_are_found(monkeypatch):
    script("prices.py", "CHAI = 15")
    script("map.py", "import prices; print(prices.CHAI, open('unit').read())")
    Path("inner").mkdir()
    script("inner/unit", "rupees")
    monkeypatch.chdir("inner")
    command = mr.Command(f"{sys.executable} -B ../map.py")
    assert list(map_only(command, "../small.txt")) == [("15 rupees", "")]


def test_in_a_crowded_folder_what_the_command_names_is_found():
    for number in range(1001):
        Path(f"f{number}").touch()
    assert len(map_only(mr.Command("cat - small.txt"))) == 6


def test_files_and_variables_reach_the_command():
    command = mr.Command("sh -c 'cat menu; echo $A'", files={"menu": "small.txt"}, env={"A": "b c"})
    assert [key for key, _ in map_only(command)] == ["chai", "dosa", "chai", "b c"]


def test_properties_are_in_the_environment_under_old_names_too():
    job = mr.Job(mr.Command("printenv mapred_job_name"), conf={"mapreduce.job.name": "tea"})
    assert list(job.run("small.txt")) == [("tea", "")]


def test_a_counter_for_each_record_adds_up_and_the_log_is_kept():
    text = "sed 's/.*/reporter:counter:a,b,2/' >&2; printf 'reporter:status:done\\nbye' >&2"
    result = map_only(shell(text), "large.txt")
    assert result.counters["a/b"] == 2 * LINES
    assert (result.tasks[0].status, result.tasks[0].log) == ("done", ("bye",))


def test_commands_go_with_other_kinds_of_step():
    def longest(key, values):
        yield key, max(values)

    def numbered(offset, line):
        yield offset, 0.5

    cat = mr.Command("cat")
    assert list(mr.Job(cat, mr.Sum()).run("small.txt")) == [("chai", 27), ("dosa", 45)]
    assert dict(mr.Job(cat, longest, combiner=cat).run("small.txt")) == {"chai": "15", "dosa": "45"}
    assert dict(mr.Job(numbered, cat).run("small.txt")) == dict.fromkeys(["0", "8", "16"], "0.5")
    assert "can combine no others" in failure(mr.Job(numbered, combiner=cat))


def test_the_bytes_do_not_depend_on_the_workers():
    conf = {"mapreduce.input.fileinputformat.split.maxsize": 700_000, "io.sort.mb": 1}
    job = mr.Job(mr.Command("awk '{ print NR % 7 \"\\t\" NR }'"), mr.Command("cat"), conf=conf)
    job = job.replace(num_reducers=3)
    assert list(job.run("large.txt", workers=1)) == list(job.run("large.txt", workers=4))
