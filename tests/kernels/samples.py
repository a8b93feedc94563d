"""Seeded inputs of the kinds that break kernels."""

import random

import pytest

seeds = pytest.mark.parametrize("seed", range(12))


def awkward_keys(seed, count=None):
    """Empty and non-ASCII keys, NULs, sizes around a word, long shared starts, and repeats."""
    rng = random.Random(seed)
    alphabet = rng.choice([b"ab", b"\x00\x01\xff", "aéच".encode(), bytes(range(256))])
    starts = [b"", b"", rng.randbytes(rng.choice([7, 8, 15, 16, 17])), b"https://x/" * 12]
    starts = starts[-1:] if seed % 4 == 3 else starts
    count = count or rng.choice([1, 13, 200, 3000])
    pool = [
        rng.choice(starts) + bytes(rng.choices(alphabet, k=rng.choice([0, 1, 2, 7, 8, 9, 20])))
        for _ in range(rng.choice([2, 30, count]))
    ]
    return rng.choices(pool, k=count)
