"""mrjob's API as tests and programs use it, and the commands that take a script."""

import gzip
import io
import json
import os
import sys
import textwrap
import threading

import pytest

import fastmr.compat.mrjob  # noqa: F401
from fastmr import JobError, cli
from fastmr.compat.mrjob.pickling import can_be_pickled

# isort: split
from mrjob.job import MRJob
from mrjob.parse import parse_mr_job_stderr
from mrjob.step import JarStep, MRStep, StepFailedException


class Lengths(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--times", type=int, default=1)

    def mapper(self, _, line):
        self.increment_counter("lines, all", "read")
        for word in line.split():
            yield len(word), self.options.times

    def reducer(self, length, counts):
        yield 10 // (5 - length), sum(counts)


def pairs_of(job):
    with job.make_runner() as runner:
        runner.run()
        return list(job.parse_output(runner.cat_output()))


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Run fastmr in a folder where job.py has a class with this body, and in.txt some words."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "in.txt").write_text("b a\na\n")

    def run(words, body, before="", after="Job.run()"):
        (tmp_path / "job.py").write_text(
            f"from mrjob.job import MRJob\n{before}\nclass Job(MRJob):\n"
            + textwrap.indent(textwrap.dedent(body), "    ")
            + f"\nif __name__ == '__main__':\n    {after}\n"
        )
        return cli.main(words.split()), *capfd.readouterr()

    return run


COUNT = """
def mapper(self, _, line):
    for word in line.split():
        yield word, 1
def reducer(self, word, ones):
    yield word, sum(ones)
"""
COUNTED = '"a"\t2\n"b"\t1\n'


def test_a_runner_gives_pairs_and_counters_and_then_tidies_up():
    job = Lengths(["-r", "inline", "--no-conf", "--times", "3", "-"])
    with job.sandbox(stdin=io.BytesIO(b"tea and milk\nno")).make_runner() as runner:
        runner.run()
        assert list(job.parse_output(runner.cat_output())) == [(3, 3), (5, 6), (10, 3)]
        assert runner.counters() == [{"lines; all": {"read": 2}}]
    assert not os.path.exists(runner.get_output_dir())


def test_a_runner_reads_its_own_compressed_parts():
    job = Lengths(["-D", "mapred.output.compress=true", "-D", "mapred.reduce.tasks=2"])
    assert sorted(pairs_of(job.sandbox(stdin=[b"tea", b"no\n"]))) == [(3, 1), (5, 1)]


def test_an_imported_job_can_run_as_processes():
    job = Lengths(["--cmdenv", "TZ=UTC", "--times=2"]).sandbox(stdin=io.BytesIO(b"tea\n"))
    assert pairs_of(job) == [(5, 2)]


def test_a_failing_step_names_its_key_and_its_line():
    with pytest.raises(StepFailedException, match=r"(?s)ZeroDivisionError.*10 // \(5"):
        pairs_of(Lengths([]).sandbox(stdin=io.BytesIO(b"sugar\n")))


def test_one_task_runs_in_a_sandbox():
    job = Lengths(["--mapper"]).sandbox(stdin=io.BytesIO(b"tea\r\nmilk"))
    job.execute()
    assert job.stdout.getvalue() == b"3\t1\n4\t1\n"
    assert parse_mr_job_stderr(job.stderr.getvalue())["counters"] == {"lines; all": {"read": 2}}
    assert list(job.reduce_pairs([(3, 1), (3.0, 2), (4, 1)])) == [(5, 3), (10, 1)]


def test_steps_that_cannot_be_are_refused():
    with pytest.raises(ValueError, match="both mapper_cmd and mapper"):
        MRStep(mapper=len, mapper_cmd="cat")
    with pytest.raises(TypeError, match="'maper'"):
        MRStep(maper=len)
    with pytest.raises(JobError, match="cannot run a JarStep"):
        JarStep("sort.jar")


@pytest.mark.parametrize(
    ("words", "body", "before", "said"),
    [
        ("-r emr --region x", COUNT, "", "no 'emr' runner"),
        ("--runner=dataproc", COUNT, "", "no 'dataproc' runner"),
        ("-c mrjob.conf", COUNT, "", "cannot honour --conf-path"),
        ("", "def spark(self, a, b): pass", "", "cannot run a SparkStep"),
        ("", COUNT + "LIBJARS = ['a.jar']", "", "cannot honour -libjars"),
        ("", COUNT + "PARTITIONER = 'my.own.Partitioner'", "", "my.own.Partitioner"),
        ("", COUNT + "FILES = ['lost.txt']", "", "lost.txt: no such file"),
        ("", COUNT, "import mrjob.emr", "does not provide mrjob.emr"),
        ("", "pass", "", "Job has no steps"),
    ],
)
def test_what_cannot_run_is_refused_by_name(command, words, body, before, said):
    status, out, err = command(f"mrjob job.py in.txt {words}", body, before)
    assert (status, out) == (1, "")
    assert said in err


def test_a_script_that_runs_no_job_is_told_so(command):
    assert "job.py: ran no job" in command("mrjob job.py in.txt", COUNT, after="pass")[2]


def test_rows_are_printed_unless_there_is_a_folder(command, tmp_path):
    assert command("mrjob -q job.py in.txt", COUNT) == (0, COUNTED, "")
    assert command("mrjob job.py in.txt -q -o one", COUNT) == (0, "", "")
    assert command("mrjob job.py -q --output-dir=two --cat-output in.txt", COUNT)[1] == COUNTED
    assert (tmp_path / "one" / "part-00000").read_text() == COUNTED


def test_the_scripts_option_beats_a_flag_of_the_same_name(command):
    body = """
    def configure_options(self):
        super().configure_options()
        self.add_passthrough_option("--workers", type="int")
    def mapper(self, _, line):
        yield line, self.options.workers
    """
    words = "mrjob --workers 1 job.py --workers -7 in.txt --memory 1GB -q"
    assert command(words, body) == (0, '"b a"\t-7\n"a"\t-7\n', "")


def test_a_script_can_drive_its_own_runner(command):
    after = (
        "job = Job(['in.txt']); runner = job.make_runner(); runner.run(); "
        "print(dict(job.parse_output(runner.cat_output()))); runner.cleanup()"
    )
    assert command("mrjob job.py", COUNT, after=after) == (0, "{'a': 2, 'b': 1}\n", "")


def test_mapper_raw_gets_a_decompressed_file(command, tmp_path):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress(b"x,y"))
    body = "def mapper_raw(self, path, uri): yield uri[-9:], [path[-6:], open(path).read()]"
    assert command("mrjob job.py in.csv.gz", body)[1] == '"in.csv.gz"\t["in.csv", "x,y"]\n'


def test_setup_commands_run_before_each_task_with_their_files(command):
    body = "def mapper(self, _, line): yield line, os.environ['FIRST']"
    after = "sys.argv += ['--setup', 'export FIRST=$(tail -1 in.txt#renamed)']; Job.run()"
    out = command("mrjob job.py in.txt", body, "import os, sys", after)[1]
    assert out == '"b a"\t"a"\n"a"\t"a"\n'


def test_the_lab_takes_a_script(command):
    status, out, _ = command("check mrjob job.py in.txt -r 2 --skip repeat", COUNT)
    assert (status, "not 2" in out) == (0, True)
    in_order = COUNT.replace("word, 1", "word, line").replace("sum", "list")
    assert command("check mrjob job.py in.txt", in_order)[0] == 1
    assert '"a"' in command("skew mrjob job.py in.txt -r 2", COUNT)[1]
    [job] = json.loads(command("explain mrjob job.py in.txt --json", COUNT)[1])["jobs"]
    assert (job["shuffle"], [step["is_compiled"] for step in job["steps"]]) == ("fold", [True] * 2)


@pytest.mark.parametrize(
    ("before", "line", "reason"),
    [
        ("", "print(line)", "prints"),
        ("import random", "random.random()", "draws random numbers"),
        ("SEEN = {'a': []}", "SEEN['a'].append(1)", "may change SEEN"),
        ("SEEN = {'a': []}", "own = SEEN.get('a'); own.append(1)", "may change SEEN"),
        ("def note(into=[]): into.append(1)", "note()", "default argument"),
        ("", "Job.total = 1", "changes Job.total"),
        ("import sys", "sys.stderr.write('reporter:counter:a,b,1\\n')", "its own counters"),
        ("import sys; STOP = {'a'}", "print(line in STOP, file=sys.stderr)", None),
    ],
)
def test_explain_says_why_a_step_needs_a_process(command, before, line, reason, monkeypatch):
    main = vars(sys.modules["__main__"])
    monkeypatch.setitem(main, "__file__", "/site-packages/fastmr/__main__.py")
    out = command("explain mrjob job.py in.txt", f"def mapper(self, _, line): {line}", before)[1]
    assert reason in out if reason else "as a process" not in out


@pytest.mark.parametrize("compile", ["--compile", "--no-compile"])
def test_equal_keys_stay_one_group_across_batches(command, tmp_path, compile):
    numbers = [number % 2000 for number in range(0, 21_000, 7)]
    (tmp_path / "in.txt").write_text("".join(f"{number}\n" for number in numbers))
    body = """
    def mapper(self, _, line):
        yield from ((int(line), "x" * 1000), (float(line), "y"))
    def reducer(self, number, marks):
        yield number, len(list(marks))
    """
    out = command(f"mrjob job.py in.txt --workers 2 {compile}", body)[1]
    assert len(out.splitlines()) == len(set(numbers))


@pytest.mark.parametrize(
    ("combined", "reduced", "expected"),
    [
        ("sum(n)", "sum(n)", 6),
        ("sum(n) + 1", "sum(n)", 7),
        ("sum(n) * 2", "sum(n)", 12),
        ("max(n)", "sum(n)", 3),
        ("sum(n)", "max(n)", 6),
        ("sum(n)", "len(list(n))", 1),
    ],
)
def test_a_combiner_is_left_out_only_if_nothing_changes(command, combined, reduced, expected):
    body = f"""
    def mapper(self, _, line):
        if len(line) > 1:
            yield from (("k", 1), ("k", 2), ("k", 3))
    def combiner(self, key, n): yield key, {combined}
    def reducer(self, key, n): yield key, {reduced}
    """
    assert command("mrjob job.py in.txt --compile", body)[1] == f'"k"\t{expected}\n'


@pytest.mark.parametrize("held", [threading.Lock(), (each for each in "ab"), {"a": [1, ("b",)]}])
def test_a_step_is_found_to_be_picklable_just_if_it_is(held):
    def step(key, value, default=held):
        return default

    assert can_be_pickled(step) == isinstance(held, dict)
    assert can_be_pickled(lambda: [held]) == isinstance(held, dict)
