import random
import shlex

import pytest
from record_streaming import live_streaming
from streaming_jobs import BY_FIELDS, COMPARATOR, JOBS, arguments, outcome, recorded

from fastmr import FastMRError, streaming

RECORDED = recorded()


def on_fastmr(flags, output):
    try:
        result = streaming.run([*flags, "-output", str(output)])
    except FastMRError:
        assert not output.exists()
        return None
    return outcome(output, result.counters)


@pytest.fixture(scope="module")
def on_hadoop():
    with live_streaming() as run:
        yield run


@pytest.mark.parametrize("name", JOBS)
def test_a_job_gives_the_files_and_counters_recorded_from_hadoop(name, desk, tmp_path):
    assert (RECORDED[name] is None) == name.endswith(("_fails", "_fail"))
    assert on_fastmr(arguments(name), tmp_path / "out") == RECORDED[name]


@pytest.mark.hadoop
@pytest.mark.parametrize("name", JOBS)
def test_a_job_gives_the_files_and_counters_of_live_hadoop(name, on_hadoop, desk, tmp_path):
    live = on_hadoop(name, arguments(name))
    assert on_fastmr(arguments(name), tmp_path / "out") == live == RECORDED[name]


@pytest.mark.hadoop
@pytest.mark.parametrize("seed", range(40))
def test_random_key_field_options_agree_with_live_hadoop(seed, on_hadoop, tmp_path):
    rng = random.Random(seed)
    separator = rng.choice(["\t", ":", "|"])

    def word():
        return "".join(rng.choices("abé\0\1 ", k=rng.randint(2, 4)))

    def number():
        return str(rng.choice([rng.randint(-30, 300), rng.randint(-900, 900) / 8]))

    def selection():
        field, reverse = rng.randint(1, 4), rng.choice(["", "r"])
        if field % 2 == 0:
            return f"-k{field},{field}n{reverse}"
        end = rng.choice(["", f",{field}", f",{field}.3", f",{field + 1}", ",9"])
        return f"-k{field}.{rng.randint(1, 2)}{reverse}{end}"

    def selections():
        return " ".join(selection() for _ in range(rng.randint(1, 3)))

    lines = (separator.join([word(), number(), word(), number(), str(n)]) for n in range(300))
    (tmp_path / "in").write_text("\n".join(lines))
    properties = {
        "stream.map.output.field.separator": separator,
        "stream.num.map.output.key.fields": 4,
        "map.output.key.field.separator": separator,
        "mapred.text.key.comparator.options": selections(),
        "mapred.text.key.partitioner.options": selections(),
        "mapred.reduce.tasks": rng.randint(1, 5),
    }
    flags = [word for name, value in properties.items() for word in ("-D", f"{name}={value}")]
    flags += shlex.split(f"{COMPARATOR} -input {tmp_path}/in -mapper cat {BY_FIELDS}")
    live = on_hadoop(f"random-{seed}", flags)
    assert live is not None
    assert on_fastmr(flags, tmp_path / "out") == live
