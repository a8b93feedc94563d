"""State, counters and long groups pass between native code and CPython without a trace."""

import random
from collections import Counter, namedtuple
from decimal import Decimal
from itertools import islice

import pytest
from whole_jobs import agree, mapped, written

import fastmr as mr
from fastmr.compiler.memory import Packed
from fastmr.thresholds import THRESHOLDS

BAD = "caf\udce9"  # Not UTF-8, so its record bails.


class Counting(mr.Mapper):
    def setup(self):
        self.counts, self.previous, self.lines = Counter(), None, 0
        self.also = self.counts

    def map(self, _, line):
        self.lines += 1
        for word in line.split():
            self.counts[word] += 1
            mr.current_task().increment("words", word[:1])
            yield word, (self.previous, self.also[word])
            self.previous = word
        if line.endswith("!"):  # All of the above must be undone first.
            self.lines += int(Decimal(7))

    def cleanup(self):
        yield "end", (self.lines, list(self.counts.items()), self.also is self.counts)


Visit = namedtuple("Visit", "page day")


def test_a_bail_undoes_its_records_pairs_counters_and_state():
    mapped(Counting, ["a b", "b c !", "é a", "a !", "d"], 2)


def test_state_that_native_code_cannot_hold_stays_in_cpython():
    mapped(Counting, ["a b", f"b {BAD}", "c"], None)


def test_text_in_the_state_outlives_its_block_and_its_garbage(tmp_path, monkeypatch):
    monkeypatch.setattr(THRESHOLDS, "least_garbage_bytes", 1 << 16)

    class Longest(mr.Mapper):
        def setup(self):
            self.longest, self.firsts = "", {}

        def map(self, _, line):
            self.firsts.setdefault(line[:1], line)
            if len(line) > len(self.longest):
                self.longest = line

        def cleanup(self):
            yield self.longest, list(self.firsts.values())

    choose = random.Random(1)
    lines = [str(choose.random()) * choose.randrange(1, 9) for _ in range(20_000)]
    agree(mr.Job(Longest), written(tmp_path, [line[2:] for line in lines]))


def test_cpython_may_change_what_the_code_took_for_constant():
    scale, table = 1, {}

    def mapper(_, text):
        nonlocal scale
        if text.startswith("set"):
            scale = len(text.encode()) if text == "set" else 0.5
            table[text.encode().hex()] = 1
        yield text, (scale, len(table))

    mapped(mapper, ["a", "set", "b", "set2", "c"], 2)


def test_the_task_and_its_conf(tmp_path):
    def mapper(_, line):
        task = mr.current_task()
        task.increment("lines", "seen")
        task.increment("lines", "none", 0)
        yield task.input_path[-5:], (task.number, task.conf.integer("n", 1), task.conf.get("m"))

    paths = [written(tmp_path, ["x", "y"], name) for name in ("a.txt", "b.txt", "c.txt")]
    agree(mr.Job(mapper, conf={"n": 4}), paths)


def test_rows_of_a_csv_and_of_a_table(tmp_path):
    def mapper(_, row):
        yield row["item"], (row.get("amount"), row.get("tip", 0), "tip" in row, list(row))

    paths = [written(tmp_path, ["item,amount", "tea,15", "é,"], "a.csv")]
    paths.append(written(tmp_path, ["tip,item,amount", "1,tea,5"], "b.csv"))
    agree(mr.Job(mapper), mr.Csv(paths))
    agree(mr.Job(mapper), {"item": ["tea", "bun"], "amount": [1.5, None], "tip": [True, False]})


def test_values_of_a_type_that_the_sample_did_not_have():
    def mapper(_, value):
        yield "k", value

    assert (
        agree(mr.Job(mapper), list(enumerate([1] * 99 + [(2, "x")] * 3000)), None).fell_back < 1500
    )


def test_values_key_moves_with_the_values(tmp_path):
    def mapper(offset, line):
        yield (line[0], offset % 7), offset

    def reducer(key, values):
        yield key, next(values)
        for value in islice(values, 9):
            yield values.key, value

    agree(mr.Job(mapper, reducer, group_fields=1), written(tmp_path, ["a", "b", "a"] * 9))


@pytest.mark.parametrize("odd_one", ["fine", BAD])
def test_a_group_longer_than_memory_can_be_started_again(tmp_path, odd_one):
    def mapper(offset, line):
        yield ("first" if offset == 0 else "long" if line != "z" else "z", offset), line

    def reducer(key, lines):
        first, total = next(lines), 0
        for line in lines:
            total += len(line.upper())
            yield first, (total, line)
        yield key, lines.key

    lines = [f"{i:0200}" for i in range(40_000)] + [odd_one, "z"]
    job = mr.Job(mapper, reducer, group_fields=1, value_order="input")
    agree(job, written(tmp_path, lines), 2 * (odd_one == BAD), memory="150MB", workers=2)


def test_long_groups_are_listed_and_sorted_natively_under_a_limit(tmp_path):
    def mapper(offset, line):
        for i in range(1000):
            yield line, (offset * i % 9973, i, offset, 0.5, -i)

    def reducer(key, values):
        values = sorted(values)
        yield key, (len(values), values[::40_000])

    lines = ["a"] * 250 + ["b"] * 3 + ["c"] * 220
    job = mr.Job(mapper, reducer, value_order="input")
    agree(job, written(tmp_path, lines), memory="200MB", workers=2)


def test_state_is_handed_back_for_groups_too_few_to_compile_for(tmp_path, monkeypatch):
    class Numbering(mr.Reducer):
        def setup(self):
            self.keys = 0

        def reduce(self, key, values):
            self.keys += 1
            yield key, (self.keys, next(values)[:3])

    monkeypatch.setattr("fastmr.runtime.compiling.reason_to_interpret", lambda *_: None)
    path = written(tmp_path, [f"a\t{i:0500}" for i in range(12_000)] + ["b\tx", "c\ty"])
    result = mr.Job(None, Numbering, value_order="input").run(mr.KeyValueLines(path), workers=1)
    assert list(result) == [("a", (1, "000")), ("b", (2, "x")), ("c", (3, "y"))]


def test_a_record_may_yield_more_than_a_batch():
    def mapper(_, count):
        for i in range(count):
            yield i % 3, i

    agree(mr.Job(mapper, mr.Sum()), [(0, 3), (0, 300_000), (0, 20_000)], 1)


def test_a_growing_state_is_not_copied_again_and_again_for_rare_fallbacks(monkeypatch):
    class Remembering(mr.Mapper):
        def setup(self):
            self.seen = {}

        def map(self, number, _):
            self.seen[str(number)] = (2**64 + number) % 7 if number % 200 == 199 else 0

        def cleanup(self):
            yield len(self.seen), sum(self.seen.values())

    copied, unpack = [], Packed.unpack
    monkeypatch.setattr(Packed, "unpack", lambda self: copied.append(self.size) or unpack(self))
    agree(mr.Job(Remembering, num_reducers=0), [(n, 0) for n in range(300_000)], None)
    assert 0 < max(copied) < 2 << 20  # The whole state takes some 20 MB.


def test_a_mapper_of_json_lines_is_native_except_for_odd_objects(tmp_path):
    def mapper(offset, event):
        event["tags"].append(event.get("user", {}).get("name", "nobody"))
        yield event["type"], (offset, event["ms"] * 2, ",".join(event["tags"]))

    usual = [
        f'{{"type": "é{n % 3}", "ms": {n}, "tags": ["a"], "user": {{"name": "x"}}}}'
        for n in range(50)
    ]
    odd = ['{"type": "a\tb", "ms": 1.5, "tags": []}', f'{{"type": "", "ms": {2**70}, "tags": []}}']
    path = written(tmp_path, [*usual, "", "[1]", *odd, "{", *usual], "events.jsonl")
    job = mr.Job(mapper, num_reducers=0)
    pairs, counters = agree(job, mr.JsonLines(path, on_bad_rows="skip"), 2).outcome
    assert pairs.startswith("[('\\xe90', (0, 0, 'a,x')), ")
    assert counters["MAP_OUTPUT_RECORDS"] == 102
    with pytest.raises(mr.InputError, match="jsonl:52: is JSON, but not an object"):
        job.run(mr.JsonLines(path), compile=True)


def test_a_named_tuple_is_a_native_key():
    def mapper(number, word):
        yield Visit(word, number % 2), 1

    pairs, _ = agree(mr.Job(mapper, mr.Sum()), list(enumerate("abab" * 3 + "b"))).outcome
    assert pairs == "[(('a', 0), 6), (('b', 0), 1), (('b', 1), 6)]"
