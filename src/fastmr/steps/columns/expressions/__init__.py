"""`let`, `filter` and `having`: Python expressions over a table's columns.

An expression is parsed by Python, and checked against the columns' types (`checking`). Only the
typed terms that come of that are ever run, so it can reach nothing that is not listed here. They
are written out as one Python function of a row (`writing`), which defines their meaning. CPython
runs that for a small input, and `fastmr.compiler` turns it into native code for a large one.
"""
