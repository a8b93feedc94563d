import pytest

import fastmr as mr


class Tagger(mr.Mapper):
    def setup(self):
        self.tag = mr.current_task().conf["tag"] + mr.current_task().input_path
        yield "setup", None

    def map(self, offset, line):
        mr.current_task().increment("lines", "seen")
        yield self.tag, line

    def cleanup(self):
        return [("cleanup", None)]


def test_a_mapper_lives_as_it_does_in_a_job():
    emitted = mr.testing.run_mapper(
        Tagger, [(0, "a"), (2, "b")], conf={"tag": "from "}, input_path="in"
    )
    assert emitted == [("setup", None), ("from in", "a"), ("from in", "b"), ("cleanup", None)]
    assert emitted.counters == {"lines/seen": 2}


def test_the_key_of_values_moves_as_in_a_job():
    def reducer(key, games):
        yield key[0], [(game, games.key[1]) for game in games]

    groups = {("ann", 1): ["go"], ("ann", 2): ["chess"], ("bob", 1): ["uno"]}
    pairs = [(key, value) for key, values in groups.items() for value in values]
    in_a_job = list(mr.Job(None, reducer, group_fields=1).run(pairs))
    assert mr.testing.run_reducer(reducer, groups, group_fields=1) == in_a_job
    assert in_a_job[0] == ("ann", [("go", 1), ("chess", 2)])


def test_a_steps_own_error_is_raised_as_it_is_and_a_bad_pair_is_named():
    with pytest.raises(ZeroDivisionError):
        mr.testing.run_reducer(lambda key, values: [(key, 1 / sum(values))], [("a", [0])])
    with pytest.raises(mr.JobError, match="not a key and a value"):
        mr.testing.run_mapper(lambda key, value: [value], [(0, "ab")])
