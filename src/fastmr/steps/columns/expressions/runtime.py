"""What the code of an expression calls. The compiler reads it as it would a user's own helpers.

An exact number is its digits as an integer, and how many of them follow the point. Native code
works on those in 64 bits, and leaves a row whose numbers need more to CPython.
"""

from __future__ import annotations

Exact = tuple[int, int]

MOST_PLACES = 200  # That a column's cell can have.
DAY = 86_400_000_000  # In microseconds.


def aligned(a: Exact, b: Exact) -> tuple[int, int, int]:
    """The digits of both with the same number of places, and that number."""
    if a[1] == b[1]:
        return a[0], b[0], a[1]
    if a[1] < b[1]:
        return a[0] * 10 ** (b[1] - a[1]), b[0], b[1]
    return a[0], b[0] * 10 ** (a[1] - b[1]), a[1]


def add(a: Exact, b: Exact) -> Exact:
    x, y, places = aligned(a, b)
    return x + y, places


def subtract(a: Exact, b: Exact) -> Exact:
    x, y, places = aligned(a, b)
    return x - y, places


def multiply(a: Exact, b: Exact) -> Exact:
    if a[1] + b[1] > MOST_PLACES:
        raise ValueError("it has too many digits after the point")
    return a[0] * b[0], a[1] + b[1]


def divide(a: Exact, b: Exact) -> float:
    x, y, _ = aligned(a, b)
    return x / y


def floor_divide(a: Exact, b: Exact) -> Exact:
    x, y, _ = aligned(a, b)
    return x // y, 0


def remainder(a: Exact, b: Exact) -> Exact:
    x, y, places = aligned(a, b)
    return x % y, places


def power(a: Exact, exponent: int) -> Exact:
    result = 1, 0
    for _ in range(exponent):
        result = multiply(result, a)
    return result


def compare(a: Exact, b: Exact) -> int:
    x, y, _ = aligned(a, b)
    return 1 if x > y else -1 if x < y else 0


def to_float(a: Exact) -> float:
    return divide(a, (1, 0))


def whole(a: Exact) -> int:
    if a[1] and remainder(a, (1, 0))[0]:
        raise ValueError("it needs a whole number")
    return floor_divide(a, (1, 0))[0]


def ceiling(a: Exact) -> Exact:
    return -floor_divide((-a[0], a[1]), (1, 0))[0], 0


def truncated(a: Exact) -> Exact:
    return ceiling(a) if a[0] < 0 else floor_divide(a, (1, 0))


def rounded(a: Exact, places: int) -> Exact:
    """A half goes to the even neighbour, as in Python."""
    if places >= a[1]:
        return aligned(a, (0, places))[0], places
    unit = 10 ** (a[1] - places)
    digits, rest = divmod(a[0], unit)
    if 2 * rest > unit or (2 * rest == unit and digits % 2 == 1):
        digits += 1
    return (digits, places) if places >= 0 else (digits * 10**-places, 0)


def number_text(a: Exact) -> str:
    if not a[1]:
        return str(a[0])
    digits = str(abs(a[0])).zfill(a[1] + 1)
    return ("-" if a[0] < 0 else "") + digits[: -a[1]] + "." + digits[-a[1] :]


def read_number(text: str) -> Exact:
    before, _, after = text.strip().partition(".")
    digits = (before[1:] if before.startswith(("-", "+")) else before) + after
    if not (digits.isascii() and digits.isdigit()) or len(after) > MOST_PLACES:
        raise ValueError(f"{text!r} is not a number")
    return int(before + after), len(after)


def calendar_date(day: int) -> tuple[int, int, int]:
    """The year, month and day of a count from 1970. Years are first taken to start in March."""
    era, within = divmod(day + 719_468, 146_097)
    year = (within - within // 1460 + within // 36_524 - within // 146_096) // 365
    of_year = within - (365 * year + year // 4 - year // 100)
    month = (5 * of_year + 2) // 153
    of_month = of_year - (153 * month + 2) // 5 + 1
    return 400 * era + year + month // 10, (month + 2) % 12 + 1, of_month


def date_text(day: int) -> str:
    year, month, of_month = calendar_date(day)
    return f"{year:04d}-{month:02d}-{of_month:02d}"


def days_later(day: int, days: int) -> int:
    if not -719_162 <= day + days <= 2_932_896:
        raise ValueError("it lies outside the years 1 to 9999")
    return day + days


def seconds(micros: int) -> Exact:
    return (micros, 6) if micros % 1_000_000 else (micros // 1_000_000, 0)


def read_truth(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"{text!r} is neither true nor false")
    return text.lower() == "true"
