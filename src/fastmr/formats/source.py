"""What every input offers the engine.

An `Input` is what the user names. Opening it gives a `Source`, which knows its columns; choosing
some gives a `Reader`, which cuts the input into `Split`s and reads each as blocks of `Rows`.
"""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

from fastmr._core import BatchFeed, Column, Feed, Kind, Operator
from fastmr.conf import Conf
from fastmr.errors import FastMRError, InputError, clipped, columns_hint
from fastmr.records.shape import Field, Place
from fastmr.storage.files import InputFile, ScratchSpace
from fastmr.tuples import NamedTuple

ColumnRef: TypeAlias = str | int

# What a step will do with a column. This settles the kind of one that has no type of its own.
Use: TypeAlias = Literal[
    "text",  # as written
    "cell",  # as written, but a blank is missing
    "present",  # as "cell", and so is a word like NA in a column of numbers or dates
    "date",  # dates if the user has said what form they have, and otherwise text to parse as such
    "natural",  # numbers if that is what it plainly holds, and otherwise as "present"
    "matched",  # as "natural", for a filter, to which a leading zero is no loss
    "ordered",  # numbers, dates or text, whichever it holds; a mixture is refused
    "real",  # numbers, for which doubles are exact enough
    "number",  # exact numbers
]


_counting = threading.Lock()


class Want(NamedTuple):
    column: ColumnRef | None  # None is the record's offset in its file, or its row number.
    use: Use = "text"
    kind: Kind | None = None  # Declared by the job.
    optional: bool = False  # Whether a file may lack it, as for a step that takes whole rows.


class Rows(NamedTuple):
    """A block of the wanted columns."""

    columns: Sequence[Column]
    size: int
    locate: Callable[[int], Place]


class Split(NamedTuple):
    """The records of a file that begin in (start, start + length], and the one at 0."""

    source: int  # Which of the input's files or tables, counted in the order given.
    start: int
    length: int  # For progress, and for deciding whether cores are worth starting: about bytes.
    file: InputFile | None = None
    payload: Any = None  # Whatever else its reader needs. It is pickled with the task.


class Skipped(NamedTuple):
    place: Place
    problem: str


class NamedFile(NamedTuple):
    """What one task wrote to one named output."""

    output: str
    name: str  # Of its file, with the task's number.
    kept: Sequence[Any]  # Its batches of records, in memory or spilled.


class Counts(dict[str, int]):
    """A Counter, less the time that it takes to make one."""

    def __missing__(self, name: str) -> int:
        return 0


class Tally:
    """What reading, and the steps after it, have counted."""

    def __init__(self) -> None:
        self.counters = Counts()
        # (source, edge of a piece, where the first record after that edge was taken to begin)
        self.seams: set[tuple[int, int, int]] = set()
        self.skipped: list[Skipped] | None = None  # A list, to have bad rows noted as well.
        self.named: list[NamedFile] = []

    def skip(self, count: int, rows: Iterable[Skipped]) -> None:
        """Count bad rows. `rows` is read only if they are being noted, so it may be costly."""
        self.counters["BAD_ROWS_SKIPPED"] += count
        if self.skipped is not None:
            self.skipped += rows

    def count(self, counter: str, amount: int) -> None:
        """Add to a counter that several threads share."""
        with _counting:
            self.counters[counter] += amount

    def absorb(self, other: Tally) -> None:
        for name, count in other.counters.items():
            self.counters[name] += count
        self.seams |= other.seams
        self.named += other.named

    def torn_sources(self) -> set[int]:
        """The sources in which a piece did not begin where the one before it ended."""
        edges = Counter((source, edge) for source, edge, _ in self.seams)
        return {source for (source, _), count in edges.items() if count > 1}


class WrongGuess(FastMRError):
    """A piece of this source began in the middle of a record. The map phase will run again."""

    def __init__(self, source: int) -> None:
        super().__init__("a piece of the input began in the middle of a record")
        self.source, self.args = source, (source,)


class Reader(ABC):
    """Reads the wanted columns. It is pickled with each task, so the data belongs in the splits."""

    fields: tuple[Field, ...]
    skips_bad_rows = False
    formulas: Sequence[Any] = ()  # The expressions that it works out, for the planner to compile.

    def pieces(self, split: Split) -> Sequence[Split]:
        """Parts of a split, a few megabytes each, that threads can read at once."""
        return [split]

    def bundled(self, pieces: Sequence[Split]) -> Sequence[Split]:
        """The same records in the same order, with small neighbours joined into one piece."""
        return pieces

    def is_small(self, piece: Split) -> bool:
        """Whether all of a piece's records may be held at once."""
        return True

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        """Pieces spread evenly over the input."""
        return splits

    @abstractmethod
    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        """Count MAP_INPUT_RECORDS in `tally`, too."""

    def feed(self, piece: Split, tally: Tally, threads: int = 1) -> Feed:
        """What a worker's loop reads. Its rows, once through `operators`, are those of `read`."""
        return BatchFeed(self.read(piece, tally, threads))

    def operators(self, tally: Tally) -> list[Operator]:
        """New ones, for one thread."""
        return []

    def confirm_start(self, piece: Split) -> None:  # noqa: B027
        """Raise WrongGuess if a failure may have come from starting inside a record."""

    def settled(self, splits: Sequence[Split]) -> Reader:
        """A reader that knows, instead of guessing, where the pieces of these splits begin."""
        return self


class Source(ABC):
    """An opened input."""

    paths: Sequence[str] = ()
    bad_rows_path: str | None = None  # Where to save the rows that are skipped.
    held = 0  # The bytes of it that an earlier stage has left in memory.
    has_hadoop_order = False  # Whether Hadoop has a twin for it, and so an order for its values.
    # The columns of a mapper function's two arguments. With no `value_columns`, it gets a dict.
    key_columns: Sequence[ColumnRef | None] = (None,)
    value_columns: Sequence[ColumnRef] | None = None
    json_column: ColumnRef | None = None  # The value as JSON text, which compiled code can parse.

    @property
    def is_untyped(self) -> bool:
        """Whether some of its columns may be text that a use gives a type to."""
        return self.has_hadoop_order

    @abstractmethod
    def names(self) -> Sequence[str]: ...

    @abstractmethod
    def splits(self) -> list[Split]:
        """One for each map task, in the order of the tasks' numbers."""

    @abstractmethod
    def select(self, wants: Sequence[Want]) -> Reader: ...

    def dialects(self) -> dict[str, dict[str, Any]]:
        """How each file is written, if its format leaves that open."""
        return {}


class Input(ABC):
    @abstractmethod
    def open(self, conf: Conf, scratch: ScratchSpace) -> Source: ...


def position_of(column: ColumnRef, names: Sequence[str]) -> int:
    if isinstance(column, int) and 0 <= column < len(names):
        return column
    if isinstance(column, str) and column in names:
        return names.index(column)
    label = f'named "{clipped(column)}"' if isinstance(column, str) else f"at position {column}"
    raise InputError(f"the input has no column {label}", columns_hint(names))
