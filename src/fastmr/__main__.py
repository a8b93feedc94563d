"""`python -m fastmr`."""

from fastmr.cli import program

program()
