"""A faulty step stops the job with where, what and what to do, and is never misread."""

import os
import re
import sys
import threading

import pytest

import fastmr as mr


def failure(job, source, **options):
    with pytest.raises(mr.JobError) as caught:
        job.run(source, **options)
    return caught.value


def parse_amount(line):
    return int(line.split(",")[1])


def amounts(_, line):
    yield line[0], parse_amount(line)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_mapper_s_exception_names_the_file_line_record_and_own_code(write, tmp_path, workers):
    path = write("a,1\n" * 40 + "b,many\n" + "c,3\n" * 5)
    job = mr.Job(lambda *record: list(amounts(*record)), conf={"mapred.max.split.size": 50})
    error = failure(job, path, output=tmp_path / "out", workers=workers)
    assert error.message.startswith(f"{path}:41: the mapper raised ValueError: invalid literal")
    assert error.line == "b,many"
    assert 'in parse_amount\n    return int(line.split(",")[1])' in str(error)
    assert re.search(r'test_step_errors.py", line \d+, in <lambda>\n +job = ', str(error))
    assert os.path.dirname(mr.__file__) not in str(error)
    assert list(tmp_path.iterdir()) == [path]


def test_the_original_exception_is_the_cause_so_that_a_debugger_can_open_it(write):
    assert isinstance(failure(mr.Job(amounts), write("a\n")).__cause__, IndexError)


@pytest.mark.parametrize("role", ["reducer", "combiner"])
def test_a_reducer_s_exception_names_the_key(write, role):
    def invert(key, values):
        yield key, 1 // sum(values)

    error = failure(mr.Job(amounts, **{role: invert}), write("a,1\nb,0\nc,1\n"))
    assert error.message.startswith(f"key 'b': the {role} raised ZeroDivisionError")


def test_a_partitioner_s_exception_names_the_key(write):
    job = mr.Job(amounts, partitioner=lambda key, value, count: 1 // value, num_reducers=2)
    error = failure(job, write("a,1\nb,0\n"))
    assert error.message.startswith("key 'b': the partitioner raised ZeroDivisionError")


@pytest.mark.parametrize("method", ["setup", "cleanup"])
def test_an_exception_in_setup_or_cleanup_names_the_task(write, method):
    mapper = type("Faulty", (mr.Mapper,), {method: lambda self: 1 / 0})
    error = failure(mr.Job(mapper), write("a\n"))
    assert error.message.startswith(f"map task 0: the mapper's {method} raised ZeroDivisionError")


def test_a_step_that_exits_fails_the_job_and_not_the_caller(write):
    assert "SystemExit" in failure(mr.Job(lambda *_: sys.exit(0)), write("a\n")).message


def test_a_record_cannot_act_on_the_terminal_through_an_error(write):
    assert "\x1b" not in str(failure(mr.Job(amounts), write("a,\x1b[2J\n")))


@pytest.mark.parametrize(
    "returned", ["ab", b"ab", ("ab", "cd"), (("a", 1), ("b", 2)), {"ab": 1}, 7]
)
@pytest.mark.parametrize("role", ["mapper", "reducer"])
def test_returning_instead_of_yielding_gets_a_hint(write, role, returned):
    error = failure(mr.Job(**{role: lambda *_: returned}), write("a\n"))
    assert f"the {role} returned {returned!r}" in error.message
    assert "yield key, value" in error.hint


@pytest.mark.parametrize("role", ["mapper", "reducer"])
def test_a_pair_that_a_generator_returns_is_not_lost_in_silence(role):
    def step(key, _):
        yield key, 1
        return key, 2

    assert "returned ('a', 2)" in failure(mr.Job(**{role: step}), [("a", 0)]).message


@pytest.mark.parametrize("role", ["mapper", "combiner", "reducer", "partitioner"])
def test_a_step_with_the_wrong_parameters_is_told_the_right_ones(role):
    job = mr.Job(**{role: lambda line: None}, num_reducers=2)
    assert f"called as {role}(key, value" in failure(job, [("a", 0)]).hint


@pytest.mark.parametrize("yielded", ["ab", ("a", 1, 2), ("a",), {"a": 1, "b": 2}, None])
def test_what_is_yielded_must_be_a_pair(write, yielded):
    error = failure(mr.Job(lambda *_: iter([yielded])), write("a\n"))
    assert "not a (key, value) pair" in error.message


@pytest.mark.parametrize("misuse", [len, reversed, lambda values: values[0], lambda same: same])
def test_treating_values_as_a_list_gets_a_hint(write, misuse):
    error = failure(mr.Job(None, lambda key, values: [(key, misuse(values))]), write("a\n"))
    assert "values = list(values)" in error.hint


def test_values_kept_past_their_key_are_an_error_and_not_another_key_s(write):
    class Hoarder(mr.Reducer):
        kept = ()

        def reduce(self, key, values):
            yield key, list(self.kept)
            self.kept = values

    assert "list(values)" in failure(mr.Job(amounts, Hoarder), write("a,1\nb,2\n")).hint


@pytest.mark.parametrize("keys", [(1, "1"), (1, 1.0), (1.0, 1), ("a", None), ((1, 2), (1,))])
@pytest.mark.parametrize("splits", [1, 2])
def test_keys_of_mixed_types_are_refused(write, keys, splits):
    paths = [write("0\n1\n")] if splits == 1 else [write("0\n", "a"), write("1\n", "b")]
    error = failure(mr.Job(lambda _, line: [(keys[int(line)], 0)]), paths)
    assert "mixed types" in error.hint


@pytest.mark.parametrize(
    ("pair", "complaint"),
    [((["a"], 1), "cannot be sorted"), ((2**63, 1), "too large"), (("\ud800", 1), "be stored")],
)
def test_a_key_that_cannot_be_shuffled_is_refused_at_its_line(write, pair, complaint):
    error = failure(mr.Job(lambda *_: [pair]), write("a\n"))
    assert "input.txt:1: " in error.message
    assert complaint in error.message


@pytest.mark.parametrize("value", ["1", 2**31, 1.5])
def test_a_value_must_fit_its_declared_type(write, value):
    job = mr.Job(lambda *_: [("k", value)], map_types=(mr.Text, mr.IntWritable))
    assert f"yielded the value {value!r}" in failure(job, write("a\n")).message


def test_a_step_that_cannot_be_copied_says_what_to_do(write):
    lock = threading.Lock()
    assert "setup" in failure(mr.Job(lambda *_: [(lock.locked(), 1)]), write("a\n")).hint


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"mapper": "cat"}, "the mapper must be"),
        ({"mapper": mr.Reducer}, "the mapper must be"),
        ({"reducer": mr.Sum}, "write Sum"),
        ({"combiner": mr.Mean()}, "combiner"),
        ({"num_reducers": -1}, "num_reducers must be"),
        ({"group_fields": [1]}, "first fields"),
        ({"map_types": mr.Text}, "a key type and a value type"),
        ({"value_order": "sorted"}, "value_order must be"),
    ],
)
def test_an_ill_defined_job_is_refused_where_it_is_written(arguments, complaint):
    with pytest.raises(mr.JobError, match=complaint):
        mr.Job(**arguments)
