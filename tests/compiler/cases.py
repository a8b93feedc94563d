"""Run short pieces of code on many rows, interpreted and compiled, and compare the results."""

from comparing import both_ways, first_difference
from language import ERRORS, HELPERS
from random_programs import block


def job_of(cases, start="s, t, i, j, x, y, doc = row"):
    """A mapper that runs the case whose number is the record's key."""
    branches = [
        block(f"if which == {i}:", f"{case}\nyield which, repr(result)")
        for i, case in enumerate(cases)
    ]
    handlers = [block(f"except {error}:", f"yield which, '{error}'") for error in ERRORS]
    body = "\n".join([start, block("try:", "\n".join(branches)), *handlers])
    return (
        f"{HELPERS}{block('def mapper(which, row):', body)}\njob = mr.Job(mapper, num_reducers=0)"
    )


def check(cases, rows, least_native=0.7, allows_obstacles=False, **options):
    pairs = [(which, row) for row in rows for which in range(len(cases))]
    comparison = both_ways(job_of(cases, **options), pairs)
    expected, found = comparison.interpreted[0], comparison.compiled[0]
    for (which, row), one, other in zip(pairs, expected, found, strict=False):
        assert one == other, f"{cases[which]}\non {row!r}"
    assert first_difference(comparison) is None
    assert len(expected) == len(pairs)
    assert allows_obstacles or not comparison.obstacles
    assert comparison.native_records >= least_native * len(pairs)
