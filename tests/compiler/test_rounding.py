"""Compiled code rounds floats as CPython does, to the last digit."""

import random

from cases import check


def test_floats_print_round_and_parse_as_cpython_does():
    rng = random.Random(1)
    rows = [(rng.randrange(10**7) / 10 ** rng.randrange(9) * 10.0 ** rng.choice([0, 0, 9, -9]),
             rng.randrange(8)) for _ in range(3000)]  # fmt: skip
    cases = ["result = x, round(x, i), f'{x:.2f} {x:.5f} {x:.0f} {x:g}', float(str(x)), round(x)"]
    check(cases, rows, 0.99, start="x, i = row")


def test_sums_means_and_spreads_are_rounded_once_as_cpython_rounds_them():
    rng = random.Random(3)
    makers = [
        lambda: rng.randrange(-9, 99),
        lambda: round(rng.uniform(-50, 5000), 2),
        lambda: 1e9 + rng.random(),  # A spread that is small beside the mean.
        lambda: rng.choice([-0.0, 1.0, -1.0, 2.0**-53, 3 * 2.0**-54, 2.0**-52]),  # Ties.
        lambda: rng.choice([rng.randrange(9), rng.gauss(0, 1e6)]),
    ]
    lengths = [0, 1, 2, 2, 3, 4, 7, 300]
    rows = [" ".join(str(make()) for _ in range(rng.choice(lengths))) for make in makers * 60]
    names = ["fmean", "mean", "variance", "pvariance", "stdev", "pstdev"]
    cases = ["result = math.fsum(data)", *(f"result = statistics.{name}(data)" for name in names)]
    start = "data = [int(w) if w.lstrip('-').isdigit() else float(w) for w in row.split()]"
    check(cases, rows, 0.95, start=start)


def test_norms_are_rounded_as_cpython_rounds_them():
    rng = random.Random(5)
    rows = [(rng.gauss(0, 9), rng.gauss(0, 10.0 ** rng.randint(-9, 9))) for _ in range(2000)]
    cases = ["result = math.hypot(x, y)", "result = math.dist([x, y, 3], (y, 0.1, -x))"]
    check(cases, rows, 0.95, start="x, y = row")
