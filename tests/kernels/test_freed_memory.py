"""Large buffers are made of pages that may be kept when they are freed."""

import gc
import random
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from fastmr._core import Buffer, Column, Kind, concatenate, keep_freed_memory, offer_freed_memory

MB = 1 << 20


@pytest.fixture(autouse=True)
def nothing_kept():
    keep_freed_memory(0)
    yield
    keep_freed_memory(0)


def test_kept_pages_never_belong_to_two_buffers():
    rng, alive = random.Random(1), {}
    keep_freed_memory(64 * MB)
    for mark in range(120):
        if rng.random() < 0.3:  # A column that is given no size grows as it is filled.
            alive[mark] = concatenate([Column.of(Kind.RAW, [bytes([mark]) * MB])] * 9).values
        else:
            alive[mark] = memoryview(Buffer(rng.randrange(2, 14) * MB))
            alive[mark][:: MB // 2] = bytes([mark]) * (2 * len(alive[mark]) // MB)
        assert all(set(view[:: MB // 2]) == {own} for own, view in alive.items())
        while len(alive) > rng.randrange(1, 9):
            del alive[rng.choice(list(alive))]
        offer_freed_memory()


def test_no_more_is_kept_than_the_limit_and_a_lower_limit_gives_it_back():
    def resident():
        return psutil.Process().memory_info().rss // MB

    gc.collect()
    before = resident()
    keep_freed_memory(40 * MB)
    Buffer.copy_of(bytes(120 * MB))
    assert 30 < resident() - before < 50
    keep_freed_memory(0)
    assert resident() - before < 10


PAGE_SIZES = """
import re, sys
from fastmr._core import Buffer, limit_wait_for_huge_pages, offer_freed_memory

def advised_megabytes():
    maps = open("/proc/self/smaps").read()
    found = re.findall(r"^Size: +(\\d+).*?^VmFlags:(.*?)$", maps, re.M | re.S)
    return [sum(int(size) for size, flags in found if f in flags) >> 10 for f in ("hg", "nh")]

limit_wait_for_huge_pages(float(sys.argv[1]))
first = [Buffer(size << 20) for size in (7, 15)]
print(*advised_megabytes())
offer_freed_memory()
limit_wait_for_huge_pages(float(sys.argv[1]))
later = Buffer(31 << 20)
print(*advised_megabytes())
"""


@pytest.mark.skipif(
    not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="there are no huge pages"
)
@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(2e-9, ["0 24", "32 24"]), (60, ["24 0", "56 0"]), (0, ["24 0", "56 0"])],
)
def test_only_the_first_job_gets_small_pages_if_a_huge_one_is_slow(seconds, expected):
    argv = [sys.executable, "-c", PAGE_SIZES, str(seconds)]
    assert subprocess.check_output(argv, text=True).splitlines() == expected
