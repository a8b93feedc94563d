"""Sizes in bytes, as people type them and read them. As in Hadoop, a KB is 1,024 bytes."""

from __future__ import annotations

import re

from fastmr.errors import JobError, clipped

_PREFIXES = ("", "K", "M", "G", "T", "P")


def parse_size(size: int | str) -> int:
    """
    >>> parse_size("512MB"), parse_size("1.5 GiB"), parse_size("64k"), parse_size(100)
    (536870912, 1610612736, 65536, 100)
    """
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([KMGTP])I?)?B?", str(size).strip().upper())
    if not match:
        raise JobError(f'cannot read the size "{clipped(str(size))}"', hint="write 512MB or 8GB")
    return int(float(match[1]) * (1 << 10 * _PREFIXES.index(match[2] or "")))


def size_text(size: float) -> str:
    """
    >>> size_text(38), size_text(2999986), size_text(2**33), size_text(2**33 / 400)
    ('38 B', '2.9 MB', '8 GB', '20 MB')
    """
    power = min(max(int(size).bit_length() - 1, 0) // 10, len(_PREFIXES) - 1)
    scaled = size / (1 << 10 * power)
    return f"{scaled:{',.0f' if scaled >= 10 else '.2g'}} {_PREFIXES[power]}B"
