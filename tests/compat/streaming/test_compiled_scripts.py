"""A Python script gives the same files, counters, log and errors as native code as in a process."""

import math
import sys
from pathlib import Path

import pytest
from usual_scripts import COUNTS, SIDE_FILES, USUAL

import fastmr as mr
from fastmr.cli import main
from fastmr.steps.command import run
from fastmr.thresholds import THRESHOLDS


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
    assert is_native(processes, script, given)


ECHO = "import sys\nfor line in sys.stdin:\n    print(line.strip())\n"
WRAPPER = "io.TextIOWrapper(sys.{}.buffer, encoding='utf-8')"
MANY = "".join(f"key {i // 3}\t{i}\n" for i in range(700_000))


@pytest.mark.parametrize(
    "script",
    [
        ECHO + "sys.exit(3)",
        ECHO + "raise ValueError('no tea')",
        ECHO + "try:\n    sys.exit()\nexcept SystemExit:\n    print('caught')",
        ECHO + "    print(2 ** len(line * 20))",
        ECHO + "    break",
        ECHO + "print(sys.argv[0], __doc__)",
        ECHO + "def f(x: Missing): pass",
        ECHO + "open('missing.txt')",
        ECHO + "with open('stop.txt') as f:\n    pass\nprint(f.read())",
        ECHO + "open('/dev/null', 'w').write('x')",
        ECHO + "print 'old'",
        ECHO + "try:\n    int(line)\nexcept 'end of file':\n    print('caught')",
        f"import io, sys\nfirst = input()\nprint(len({WRAPPER.format('stdin')}.read()))",
        f"import io\n{ECHO}sys.stdout = {WRAPPER.format('stdout')}\nprint('last')",
        "import textwrap\n" + ECHO,
        "import random\nrandom.seed(1)\n" + ECHO + "print(random.random())",
    ],
)
def test_what_native_code_cannot_do_is_left_to_a_process(script, processes):
    assert not is_native(processes, script, COUNTS)


def test_a_new_wrapper_ends_lines_at_a_carriage_return(processes):
    Path("script.py").write_text(f"import io, sys\nprint(len(list({WRAPPER.format('stdin')})))")
    job = mr.Job(mr.Command(f"{sys.executable} script.py"), num_reducers=0)
    assert list(job.run([("a", "b\rc")])) == [("2", "")]


def test_bytes_that_are_not_utf_8_are_left_to_a_process(processes):
    assert not is_native(processes, ECHO, b"tea\n\xff\n", env={"LC_ALL": "C"})


@pytest.mark.parametrize("env", [{"PYTHONIOENCODING": "latin-1"}, {"PYTHONOPTIMIZE": "1"}])
def test_a_python_that_is_set_up_otherwise_runs_the_script_itself(env, processes):
    assert not is_native(processes, ECHO + "    print(len(line))", COUNTS, env=env)


def test_a_module_of_the_users_is_not_taken_for_pythons(processes, tmp_path):
    (tmp_path / "string.py").write_text("digits = 'mine'")
    assert not is_native(processes, f"import string\n{ECHO}print(string.digits)", COUNTS)


def test_a_script_cannot_change_our_modules(processes):
    assert is_native(processes, f"import math\nmath.pi = 3\n{ECHO}print(math.pi)", COUNTS)
    assert math.pi > 3.14


def written(script):
    Path("in.txt").write_text(MANY)
    Path("script.py").write_text(script)
    job = mr.Job(mr.Command(f"{sys.executable} script.py"), num_reducers=0)
    result = job.run("in.txt", "out")
    return Path("out/part-m-00000").read_text(), result.counters


def test_a_late_bail_neither_loses_nor_repeats_output_or_counters(processes):
    script = """import sys
sys.stderr.write("reporter:counter:runs,begun,1\\n")
for line in sys.stdin:
    sys.stdout.write(line)
print("big", 2 ** (10 * len(line)), sep="\\t")
"""
    text, counters = written(script)
    assert text == f"{MANY}big\t{2**180}\n"
    assert (counters["runs/begun"], len(processes)) == (1, 1)


@pytest.mark.parametrize("role", ["reducer", "combiner"])
def test_a_process_gets_all_the_input_of_a_later_step_that_bails(role, processes):
    Path("in.txt").write_text(MANY)
    Path("echo.py").write_text(ECHO)
    Path("late.py").write_text(
        ECHO + "    if line == 'key 5\\t16\\n':\n        x = 2 ** (9 * len(line))"
    )
    echo, late = (mr.Command(f"{sys.executable} {name}.py") for name in ("echo", "late"))
    result = mr.Job(echo, **{role: late}).run("in.txt", "out")
    assert sorted(Path(result.parts[0]).read_text().splitlines()) == sorted(MANY.splitlines())
    assert (result.counters["REDUCE_INPUT_RECORDS"], len(processes)) == (700_000, 1)


@pytest.mark.parametrize(
    "keeping",
    [
        "if line.endswith('77777\\n'):\n        kept.append(line)",
        "if line.startswith('key 7\\t'):\n        last = line",
        "if line.endswith('\\t9\\n'):\n        n = sum(1 for _ in sys.stdin)\n        last = line",
        "if line.endswith('\\t9\\n'):\n        last = line\n        break",
    ],
)
def test_a_line_outlasts_the_block_that_it_was_read_from(keeping, processes):
    script = f"import sys\nkept, last = [], ''\nfor line in sys.stdin:\n    {keeping}\n"
    script += "for other in sys.stdin:\n    pass\nprint(last, *kept)"
    assert is_native(processes, script, MANY[: MANY.index("key 130000")])


def test_a_late_bail_does_not_mix_two_orders_of_a_set(processes):
    script = """import sys
for line in set(sys.stdin.readlines()[:300_000]):
    sys.stdout.write(line)
print("big", 2 ** (99 + len(line)) > 0, sep="\\t")
"""
    lines = written(script)[0].splitlines()
    assert len(lines) == len(set(lines)) == 300_001
    assert processes


@pytest.mark.parametrize("name", ["classic reducer", "groupby reducer", "readline", "input"])
def test_memory_does_not_grow_with_the_input(name, processes, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "largest_script_heap", 1 << 20)
    assert is_native(processes, USUAL[name][1], "tea\t1\n" * 50_000 + "water\t2\n" * 9)


def test_a_script_that_outgrows_its_memory_is_left_to_a_process(processes, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "largest_script_heap", 1 << 20)
    assert not is_native(processes, USUAL["lists for each key"][1], "tea\t1\n" * 50_000)


def test_small_input_is_not_compiled(processes, monkeypatch):
    monkeypatch.delenv("FASTMR_COMPILE_EAGERLY")
    assert not is_native(processes, ECHO, COUNTS)


def test_flags_choose_and_explain(processes, capsys):
    Path("in.txt").write_text(COUNTS)
    Path("map.py").write_text(f"#!{sys.executable}\n{ECHO}")
    Path("reduce.py").write_text(ECHO + "import numpy")
    flags = [
        "streaming",
        "-input",
        "in.txt",
        "-file",
        "map.py",
        "-mapper",
        "map.py",
        "-output",
        "-",
    ]
    assert (main(flags), len(processes)) == (0, 0)
    assert (main([*flags, "--no-compile"]), len(processes)) == (0, 1)
    flags += ["-reducer", f"{sys.executable} reduce.py"]
    assert main([*flags, "--compile"]) == 1
    assert "reduce.py:4: the reducer cannot be compiled: importing numpy" in capsys.readouterr().err
    assert main(["explain", *flags]) == 0
    report = capsys.readouterr().out
    assert "The mapper `map.py` compiles." in report
    assert "reduce.py:4: importing numpy has no native form" in report
