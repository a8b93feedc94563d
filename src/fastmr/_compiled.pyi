from collections.abc import Callable, Collection, Iterable, Sequence
from enum import IntEnum
from mmap import mmap
from typing import Any, final

from typing_extensions import disjoint_base

from fastmr._core import Buffer, Column, Kind, Operator

__pyx_capi__: dict[str, object]  # The helpers that compiled code calls.

# The words of the structs that compiled code reads and writes, in order.
CONTEXT: tuple[str, ...]
INPUT: tuple[str, ...]
OUTPUT: tuple[str, ...]

@disjoint_base
class Machine:
    """One thread's use of some compiled code. The code and the heap must outlive it."""

    # Gives a group's next batch to `read` and `group`. It returns 1, 0 at the end, or -1 to bail.
    more: Callable[[], int] | None
    # Takes the pairs of a record that yields a great many, and calls `write_to` with new columns.
    flush: Callable[[], None] | None

    def __init__(
        self,
        entry: int,
        kinds: Sequence[Kind],
        outputs: int,
        counters: int,
        check: Callable[[], None],
        needed: Collection[int] = (),
    ) -> None:
        """`kinds` are those of the input. A long loop calls `check`, which may raise.

        A row bails, before the code sees it, if it lacks its value in a `needed` column.
        """
    @property
    def row(self) -> int:
        """The first record that the last run did not finish."""
    @property
    def finished(self) -> int:
        """How many records all of its runs have finished."""
    @property
    def count(self) -> int:
        """Of the pairs in the output columns."""
    @property
    def is_foreign(self) -> bool:
        """Whether a value was of a type that Hadoop has no twin for."""
    def hold(self, heap: int, frozen: int, state: int) -> None:
        """Give the addresses of a heap, of what the code only reads, and of what it changes."""
    def read(self, columns: Sequence[Column]) -> bool:
        """Return False if they are not of the kinds that the code was compiled for."""
    def group(self, groups: Column, bounds: Column, continues: int) -> None:
        """`continues` is 1 for a part of a long group, and 2 if its text must be copied."""
    def write_to(self, columns: Sequence[Column], count: int) -> None: ...
    def run(self, row: int, stop: int) -> bool:
        """Return whether a record bailed. It also stops early once there are enough pairs."""
    def run_past_bails(self, row: int, stop: int) -> list[int]:
        """Return each row that bailed, followed by the number of pairs before it."""
    def take_counters(self) -> dict[int, int]: ...

@final
class ScriptMachine(Machine):
    """Runs a whole script as one record. It has standard streams instead of columns."""

    def __init__(
        self,
        entry: int,
        next_block: Callable[[], Buffer | None],
        deliver: Callable[[Buffer, bool], None],
        check: Callable[[], None],
    ) -> None:
        """Each block of input holds one or more lines, each with an LF, and None is the end.

        `deliver` gets each block of output, and whether that is of standard error.
        """

@final
class MachineOperator(Operator):
    """Maps chunks without the GIL. From a chunk's first bail on, it leaves the chunk to `slowly`.

    That takes the columns, their length, a locator and a row, and yields columns and lengths.
    """

    def __init__(
        self,
        machine: Machine,
        kinds: Sequence[Kind],
        slowly: Callable[[list[Column], int, Any, int], Iterable[tuple[Sequence[Column], int]]],
        at_end: Callable[[], None],
    ) -> None: ...

def capsule_content(capsule: object) -> tuple[str, int]:
    """Its name, and the address that it holds."""

def symbol_address(name: str) -> int:
    """Of a function in a library that this process has loaded, or 0 if there is none."""

def address_of(memory: mmap) -> int: ...
def make_executable(address: int, size: int) -> bool:
    """Return whether the system allowed it. The pages can then no longer be written."""

def inserted(column: Column, start: int, stop: int, extra: Column, places: Sequence[int]) -> Column:
    """Some rows of a column, with each `extra` value before the row that is its place."""

def group_starts(names: Column) -> Column:
    """Where each run of equal names starts, and then their number."""

def group_goes_on(names: Column, following: Column) -> bool:
    """Whether the last of `names` is the first of `following`."""

class Opcode(IntEnum):
    """What an `Instruction` does. A missing operand gives a missing result, up to IS_MISSING."""

    ADD = 0
    SUBTRACT = 1
    MULTIPLY = 2
    DIVIDE = 3
    COMPARE = 4
    TO_EXACT = 5
    TO_FLOAT = 6
    NOT = 7
    BLANK_AS_MISSING = 8
    IS_MISSING = 9
    AND = 10
    OR = 11

@final
class Instruction:
    """Fills a register of `kind` from two earlier ones, or from one that is named twice.

    A comparison is true where `accepted` has the bit: 1 below, 2 equal, 4 above, 8 a NaN.
    """

    def __init__(
        self, opcode: Opcode, kind: Kind, left: int, right: int, accepted: int = 0
    ) -> None: ...

@disjoint_base
class Evaluator(Operator):
    """Reads a chunk's first columns, which are of `kinds`. For the rows that meet its conditions,
    it passes on the columns at the positions in `passed`, and then its `results`.

    What neither instructions nor a machine can do goes to a subclass's
    `interpret(columns, start, stop, locate)`.
    """

    def __init__(
        self, kinds: Iterable[Kind], passed: Iterable[int], results: Iterable[Kind]
    ) -> None: ...
    def use_instructions(
        self,
        constants: Iterable[Column],
        instructions: Iterable[Instruction],
        answers: Sequence[int],
    ) -> None:
        """The registers are the columns read, the constants, and then one for each instruction.

        `answers` are those of the results and then, if there is one, that of the condition.
        """
    def use_machine(self, machine: Machine) -> None:
        """For each row that passes, its code writes the row's number and then, for each result,
        whether it is present and its value. An exact number is its mantissa and its scale.
        """

def exact_values(numbers: Column) -> list[tuple[int, int] | None] | None:
    """Each NUMBER's mantissa and scale, unless one is a double or needs more than 64 bits."""

def column_of(kind: Kind, values: Iterable[Any]) -> Column:
    """None is missing, and moments are ticks. A NUMBER is as above, or raises OverflowError."""
