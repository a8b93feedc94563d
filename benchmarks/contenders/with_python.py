"""The plain loops, run by another Python: Debian's optimised CPython, or PyPy."""

from benchmarks.contenders import with_loop
from benchmarks.process import python_command


def item_revenue(source, output, python="/usr/bin/python3"):
    return [python, *python_command(with_loop.item_revenue, source, output)[1:]]
