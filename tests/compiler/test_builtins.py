"""Each builtin and method that compiles gives CPython's results, and mostly runs natively."""

import random

import odd_values
import pytest
from cases import check
from language import CONTAINERS, EXPRESSIONS, STATEMENTS
from random_programs import filled, with_containers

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


def test_unzipped_columns_behave_as_tuples():
    start = "a, c = zip(*((w, len(w)) for w in row.split()))"
    cases = [
        "result = a[0], c[-1], len(a), 2 in c, a.count('b'), max(c), sum(c) / len(c), list(a)",
        "result = isinstance(a, tuple), type(a) is list, a is None",
        "result = a == ('b',), a != c",
        "result = a, c[1:]",
        "for w in a:\n    p, q = zip(*[(w * 9, 1), (w, 2)])\n    if w == 'b':\n        break\n"
        "result = [w * 99 for w in a], list(p)",
        "both = zip(*[(w, 1) for w in a])\np, q = both\np, q = both\nresult = 1",
    ]
    check(cases[:1], ["b", "aa b cc", "b b"], 1, start=start)
    check(cases, ["b", "aa b cc", "b b"], 0.1, start=start, allows_obstacles=True)


def test_shifted_lists_zip_into_ngrams():
    shifted = ["[w[k:] for k in range(2)]", "(w[k:] for k in range(3))", "(w, w[1:])"]
    cases = [f"result = [' '.join(gram) for gram in zip(*{each})]" for each in shifted]
    check(cases, ["", "a", "a b c", "to be or not to be"], 1, start="w = row.split()")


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
