import fastmr as mr


class Counting(mr.Mapper):
    lines = 0

    def map(self, offset, line):
        self.lines += 1
        yield from ((word, offset) for word in line.split())

    def cleanup(self):
        yield "lines", self.lines


def test_explain_follows_the_first_records_to_the_parts_of_a_real_run(tmp_path):
    (tmp_path / "in").write_text("chai dosa\n\nchai\x1b\nchai\nupma\nunread\n")
    job = mr.Job(Counting, lambda key, values: [(key, list(values))], num_reducers=3)
    explanation = job.explain(tmp_path / "in")
    [facts], text = explanation.jobs, str(explanation)
    emitted = [[pair["key"] for pair in record["pairs"]] for record in facts["records"]]
    assert emitted[:2] == [["'chai'", "'dosa'"], []]
    assert facts["records"][-1]["pairs"][0]["value"] == "5"
    assert "in:1: chai dosa\n    -> 'chai', 0   hash 3975886, so part 1\n" in text
    assert {"part": 1, "key": "'chai'", "values": ["0", "17"]} in facts["groups"]
    assert "\x1b" not in text and "unread" not in text
    for group in facts["groups"]:
        assert group["part"] == mr.partition_of(eval(group["key"]), 3)


def test_groups_follow_group_fields_and_built_in_and_command_mappers_are_followed():
    pairs = [(("b", 2), "x"), (("a", 1), "y"), (("b", 1), "z")]
    [facts] = mr.Job(None, lambda k, v: [(k, 0)], group_fields=1).explain(pairs).jobs
    assert [group["values"] for group in facts["groups"]] == [["'y'"], ["'z'", "'x'"]]
    for mapper in (mr.Words(), mr.Command("cut -f2")):
        [facts] = mr.Job(mapper, mr.Count()).explain([(0, "to"), (3, "to")]).jobs
        assert [(group["key"], len(group["values"])) for group in facts["groups"]] == [("'to'", 2)]
