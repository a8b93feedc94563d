"""The contracts of the kernels that read all of a key's values. They release the GIL."""

from fastmr._core import Column

def quantiles(lists: Column, numerator: int, denominator: int) -> Column:
    """The quantile of each value of `lists`, which is doubles end to end; missing if none."""

def lists_of(numbers: Column, bounds: Column) -> Column:
    """The numbers between each two bounds as `quantiles` takes them, less any that are missing."""

def number_codes(numbers: Column) -> Column | None:
    """Integers that compare as the floats or decimals do, or None if they would not fit."""

def ranks(rows: Column, firsts: Column) -> Column:
    """For each row of a KeyOrder, the number of distinct keys below its own."""

def count_distinct(codes: Column, bounds: Column) -> Column:
    """How many different codes lie between each two bounds, not counting missing ones."""

def largest(values: Column, codes: Column, bounds: Column, wanted: int) -> list[Column]:
    """Between each two bounds, the value with the largest code, the next largest, and so on."""
