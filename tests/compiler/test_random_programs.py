"""Whole jobs give the same pairs, counters, state and errors, compiled or not."""

import pytest
from fuzz_compiler import try_programs
from fuzz_scripts import try_scripts

BATCH = 25


@pytest.mark.parametrize("first", range(0, 200, BATCH))
def test_random_programs_agree_with_cpython(first, tmp_path):
    tally, faults = try_programs(range(first, first + BATCH), tmp_path)
    assert not faults, "\n".join(faults)
    assert tally["mostly native"] >= 0.6 * BATCH
    assert tally["native records"] > 2 * tally["other records"]


def test_random_scripts_agree_with_their_processes(tmp_path):
    tally, faults = try_scripts(range(14), tmp_path)
    assert not faults, "\n".join(faults)
    assert tally["native"] >= 4
