"""The plain loops, run by another Python: Debian's optimised CPython, or PyPy."""

from functools import partial

from benchmarks.contenders import with_loop
from benchmarks.process import python_command


def run(loop, source, output, python="/usr/bin/python3"):
    return [python, *python_command(loop, source, output)[1:]]


float_revenue = partial(run, with_loop.float_revenue)
item_revenue = partial(run, with_loop.item_revenue)
