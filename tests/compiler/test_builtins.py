"""Each builtin and method that compiles gives CPython's results, and mostly runs natively."""

import random
import sys

import odd_values
import pytest
from comparing import both_ways, first_difference
from language import CONTAINERS, ERRORS, EXPRESSIONS, HELPERS, STATEMENTS
from random_programs import block, filled, with_containers

TEMPLATES = [
    "result = " + {"e": "list({})", "t": "str({})"}.get(kind, "{}").format(each)
    for kind, listed in EXPRESSIONS.items()
    for each in listed
]
TEMPLATES += [f"{each}\nresult = s, t, i, j, x, {{}}" for each in STATEMENTS]
BATCH, ROWS = 12, 120


def shown(statement):
    """Have the result show the containers that a statement changes."""
    views = {"seen": "list(seen)", "counts": "dict(counts)", "groups": "dict(groups)"}
    views |= {"recent": "list(recent)", "stats": "dict(stats)"}
    views["nested"] = "[dict(inner) for inner in nested.values()]"
    names = [views.get(name, name) for name in CONTAINERS if name in statement]
    return statement.replace("x, {}", f"x, [{', '.join(names)}]")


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


def check(cases, rows, least_native=0.7, **options):
    pairs = [(which, row) for row in rows for which in range(len(cases))]
    comparison = both_ways(job_of(cases, **options), pairs)
    expected, found = comparison.interpreted[0], comparison.compiled[0]
    for (which, row), one, other in zip(pairs, expected, found, strict=False):
        assert one == other, f"{cases[which]}\non {row!r}"
    assert first_difference(comparison) is None
    assert len(expected) == len(pairs)
    assert not comparison.obstacles
    assert comparison.native_records >= least_native * len(pairs)


def odd_rows(rng, count):
    makers = [odd_values.text] * 2 + [odd_values.integer] * 2 + [odd_values.real] * 2
    return [(*(make(rng) for make in makers), odd_values.document(rng)) for _ in range(count)]


@pytest.mark.parametrize("first", range(0, len(TEMPLATES), BATCH))
def test_an_operation_gives_what_cpython_gives(first):
    rng = random.Random(first)
    cases = [shown(filled(rng, each, 0)) for each in TEMPLATES[first : first + BATCH]]
    check([with_containers(case) for case in cases], odd_rows(rng, ROWS))


def test_every_character_with_a_case_or_a_class_is_treated_as_cpython_does():
    def is_notable(c):
        return c.lower() != c.upper() or c.islower() or c.isupper() or c.isspace() or c.isnumeric()

    characters = [chr(point) for point in range(0x20000) if not 0xD800 <= point < 0xE000]
    rows = [c for i, c in enumerate(characters) if is_notable(c) or i % 97 == 0]
    cases = [
        "result = row.lower(), ('A' + row + 'b').title(), row.istitle(), row.islower()",
        "result = row.upper(), row.capitalize(), row.isupper(), row.isalnum(), row.isdigit()",
        "result = f'a{row}b'.split(), f'a{row}b'.splitlines(), re.findall(r'(?i)[a-z]|\\W', row)",
        "result = int(row + '1'), float('1' + row)",
    ]
    check(cases, rows, start="pass")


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


def test_timestamps_round_to_microseconds_as_cpython_rounds_them():
    rng = random.Random(4)
    rows = [rng.randrange(-(10**size), 10**size) / 2e6 for size in (1, 7, 15, 17) * 100]
    cases = ["t = datetime.fromtimestamp(row, UTC)\nresult = t.timestamp(), t.year, t.second"]
    if sys.version_info < (3, 12):
        cases.append("result = (datetime.utcfromtimestamp(row) - START).seconds")
    check(cases, rows, 0.6, start="pass")


def test_long_lists_sort_and_large_sets_iterate_as_cpython_does():
    rng = random.Random(2)
    rows = [" ".join(odd_values.text(rng) for _ in range(size)) for size in (30, 200, 900)]
    cases = [
        "result = sorted(row.split()), sorted(row.split(), key=len, reverse=True)",
        "result = sorted((len(w) % 3 / 2 or 0, w[:2], i) for i, w in enumerate(row.split()))",
        "result = sorted(ord(c) - 99 for c in row), sorted(-ord(c) / 3 + 40 for c in row)",
        "result = list(set(row.split())), list({ord(c) * i for i, c in enumerate(row)})",
        "result = Counter(row.split()).most_common()",
        "s = ''\nfor c in row:\n    old = s\n    s += c\n    old += '!'\nresult = s, old",
    ]
    check(cases, rows, 0.8, start="pass")


def random_pattern(rng, depth):
    def piece():
        atoms = ["a", "b", "ab", "é", ".", "[ab]", "[^a]", r"\w", r"\W", r"\s", r"\d", r"[\d\-é]"]
        if depth and rng.random() < 0.4:
            inner = "|".join(random_pattern(rng, depth - 1) for _ in range(rng.randint(1, 2)))
            atom = f"({rng.choice(['', '', '?:'])}{rng.choice(atoms)}(?:{inner}))"
        elif rng.random() < 0.2:
            return rng.choice(
                ["^", "$", r"\b", r"\B", r"\Z", "(?=a)", "(?!b+a)", "(?<=a)", "(?<!é.)"]
            )
        else:
            atom = rng.choice(atoms)
        repeat = rng.choice(["", "", "", "*", "+", "?", "{2}", "{1,2}", "{,2}", "{2,}"])
        return atom + repeat + "?" * (bool(repeat) and rng.random() < 0.3)

    return "".join(piece() for _ in range(rng.randint(1, 3)))


def test_long_runs_of_a_class_match_as_cpython_does():
    rng = random.Random(1)
    patterns = [r"[\w']+", r"(\S{3,})", r"\b\w+\b", r"\b[ab]+", "[^a]+", "[acegikmoqs]+", r"a\w*-"]
    cases = [f"result = re.findall({pattern!r}, row)" for pattern in patterns]
    cases.append("result = json.dumps(row)")
    pieces = ["a", "b" * 15, "ab" * 32, " ", "-", "'", "1_", "é", '"', "\x7f"]
    rows = ["".join(rng.choices(pieces[: rng.randint(3, 10)], k=i % 20)) for i in range(300)]
    check(cases, rows, 0.9, start="pass")


@pytest.mark.parametrize("seed", range(8))
def test_random_patterns_match_as_cpython_does(seed):
    rng = random.Random(seed)
    flags = ["", "", "(?i)", "(?m)", "(?s)", "(?a)", "(?x) "]
    uses = [
        "result = re.findall(P, row)",
        "result = re.sub(P, r'[\\g<0>]', row)",
        "m = re.search(P, row)\nresult = m and (m.span(), m.groups())",
        "m = re.fullmatch(P, row)\nresult = m and m.groups('-')",
    ]
    patterns = [rng.choice(flags) + random_pattern(rng, 2) for _ in range(20)]
    patterns = [each.replace("é", "य") if "(?i)" in each else each for each in patterns]
    cases = [rng.choice(uses).replace("P", repr(pattern)) for pattern in patterns]
    rows = ["".join(rng.choices("aaabbA éय\n1-", k=rng.randrange(12))) for _ in range(100)]
    check(cases, rows, 0.9, start="pass")
