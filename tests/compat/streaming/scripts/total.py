#!/usr/bin/env python3
"""Add up each key's last field, as whole numbers or, with the argument `float`, as doubles."""

import sys
from itertools import groupby

number = float if sys.argv[1:] == ["float"] else int
rows = (line.rsplit(b"\t", 1) for line in sys.stdin.buffer)
for key, group in groupby(rows, lambda row: row[0]):
    total = 0
    for _, value in group:
        total += number(value)
    sys.stdout.buffer.write(b"%s\t%r\n" % (key, total))
