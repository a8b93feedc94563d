from typing import Any, Self, final

__pyx_capi__: dict[str, Any]  # The helpers, as capsules.
CASES: tuple[str, ...]
TESTS: tuple[str, ...]
INSTRUCTIONS: tuple[str, ...]
MATH_FUNCTIONS: tuple[str, ...]

def shapes(layout: tuple[Any, ...]) -> bytes:
    """The description of a layout from which helpers hash, compare and print its values.

    A layout is `(int,)`, `(float,)`, `(bool,)`, `(NoneType,)`, `(str,)`, `("never",)`, `("json",)`,
    `(tuple, *items)` or the same with a named tuple's class, `("union", (tag, member), ...)`,
    `(list, item)`, `(deque, item, maxlen)`,
    `(set, item)`, `(frozenset, item)`, `(dict, key, value)`,
    `(Counter, key, value)` or `(defaultdict, key, value, factory)`.
    """

@final
class Heap:
    """The memory of one compiled step in one thread, which holds at most about `limit` bytes."""

    def __new__(cls, limit: int) -> Self: ...
    @property
    def address(self) -> int:
        """Of the struct that helpers take. heap.pyx lays it out."""
    def set_limit(self, limit: int) -> None: ...
    @property
    def used(self) -> int: ...
    def pack(self, layout: tuple[Any, ...], values: tuple[Any, ...]) -> int:
        """Copy `values` in, and return the address of their words.

        A container that occurs twice is packed once. Raises `ValueError` if a value is not exactly
        of its layout's type, is an int beyond 64 bits or a str with a lone surrogate, or finds no
        room.
        """
    def unpack(self, layout: tuple[Any, ...], address: int) -> tuple[Any, ...]:
        """The values at `address`. Containers that `pack` saw are refilled, and not made anew."""
