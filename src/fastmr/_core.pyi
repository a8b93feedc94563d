"""The kernels' contracts. Loops over rows release the GIL unless they make Python objects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import Any, Generic, Never, Self, TypeAlias, TypeVar, final, type_check_only

from typing_extensions import Buffer as _Buffer
from typing_extensions import disjoint_base

__pyx_capi__: dict[str, object]  # What _core.pxd offers the other extensions.

_T = TypeVar("_T")
_Bytes: TypeAlias = _Buffer | Any  # ndarray is typed as a Buffer only from Python 3.12
_Run: TypeAlias = Iterable[Batch] | list[_Run]

class Box(IntEnum):
    """The tag that each value in an OBJECT column starts with."""

    BOX_NONE = 0
    BOX_FALSE = 1
    BOX_TRUE = 2
    BOX_INT = 3
    BOX_FLOAT = 4
    BOX_DECIMAL = 5
    BOX_STR = 6
    BOX_BYTES = 7
    BOX_PICKLE = 8
    BOX_TUPLE = 9
    BOX_LIST = 10

class Kind(IntEnum):
    """What a column holds. _core.pxd says how each is stored."""

    TEXT = 0
    RAW = 1
    BINARY = 2
    OBJECT = 3
    INT32 = 4
    INT64 = 5
    BOOL = 6
    DATE = 7
    TIMESTAMP = 8
    INSTANT = 9
    TIMESTAMP_NS = 10
    INSTANT_NS = 11
    NOTHING = 12
    FLOAT32 = 13
    FLOAT64 = 14
    NUMBER = 15
    INDEX = 16

@final
class Buffer:
    """Writable, uninitialised bytes with padding after them. `size` may be lowered."""

    size: int
    def __init__(self, size: int = 0) -> None: ...
    def __len__(self) -> int: ...
    @type_check_only  # Python 3.11 has the protocol, but no name for it.
    def __buffer__(self, flags: int, /) -> memoryview: ...
    @staticmethod
    def copy_of(data: _Bytes) -> Buffer: ...

def keep_freed_memory(limit: int) -> None:
    """From now on, keep up to so many bytes of large freed buffers, to be used again."""

def limit_wait_for_huge_pages(seconds: float) -> None:
    """If the process's first huge page takes longer, its job gets small ones. 0 sets no limit."""

def offer_freed_memory() -> None:
    """Let the system take what is kept, if it runs short. Doing so at each release is slow."""

def return_freed_memory() -> None:
    """Give back to the system the freed blocks that malloc keeps for the threads that made them."""

@final
class Column:
    """Values of one kind, some of which may be missing.

    Wherever a NUMBER column is promised, it is an OBJECT column of ints and Decimals instead if
    one of its numbers has more than 35 digits.
    """

    def __init__(self, *args: Never, **kwargs: Never) -> None: ...
    @staticmethod
    def of(kind: Kind, values: Iterable[object]) -> Column:
        """Convert Python values, raising TypeError or OverflowError for one that does not fit."""
    @staticmethod
    def wrap(kind: Kind, data: _Bytes, valid: _Bytes | None = None) -> Column:
        """View fixed-width values without a copy. `valid` has a byte a row, 0 where missing."""
    @staticmethod
    def from_offsets(
        kind: Kind, data: _Bytes, offsets: _Bytes, valid: _Bytes | None = None
    ) -> Column:
        """Copy text whose value `i` is `data[offsets[i]:offsets[i + 1]]`, as in Arrow."""
    @staticmethod
    def counting(rows: int, start: int = 0, step: int = 1, kind: Kind = ...) -> Column: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def values(self) -> memoryview[Any]:
        """The values' own memory; for text, which must be packed, the bytes that `offsets` cut."""
    @property
    def offsets(self) -> memoryview: ...
    @property
    def validity(self) -> memoryview | None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, row: int, /) -> Any: ...
    def to_list(self) -> list[Any]: ...
    def with_validity(self, valid: _Bytes | None) -> Column: ...
    def viewed_as(self, kind: Kind) -> Column: ...
    def slice(self, start: int, stop: int) -> Column: ...
    def packed(self) -> Column:
        """The same values, lying end to end."""
    def take(self, rows: Column) -> Column:
        """The values at these INDEX rows. Taking from a dictionary lets tables skip hashing."""

@final
class Batch:
    """Sorted records: key `i` has the values from `bounds[i]` up to `bounds[i + 1]`."""

    def __init__(self, keys: Column, bounds: Column, values: Iterable[Column]) -> None: ...
    @property
    def keys(self) -> Column: ...
    @property
    def bounds(self) -> Column: ...
    @property
    def values(self) -> tuple[Column, ...]: ...
    @property
    def records(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    def __len__(self) -> int:
        """The number of keys."""
    def slice(self, start: int, stop: int) -> Batch: ...
    def largest_group(self) -> int: ...
    def key_of_each_record(self) -> Column: ...
    def coalesced(self) -> Batch:
        """Make one key of each stretch of equal ones."""
    def pack(self) -> Buffer: ...
    @staticmethod
    def unpack(packed: Buffer) -> Batch: ...

def concatenate(columns: Sequence[Column]) -> Column: ...
def join_batches(batches: Iterable[Batch]) -> Batch:
    """Lay batches end to end; a key that ends one and starts the next becomes one."""

def kind_of(value: object) -> Kind: ...
def cast(column: Column, kind: Kind) -> Column:
    """Convert between kinds of number, or to OBJECT. Raises OverflowError rather than lose."""

def parse_numbers(
    text: Column, kind: Kind, point: int = ..., thousands: int = 0
) -> tuple[Column, list[int]]:
    """Return the numbers, with blanks missing, and the rows that hold no such number."""

@final
class NumberFormat:
    """How a column writes its numbers. The `missing` words match in any case.

    If `dressed`, brackets and U+2212 are minus signs. The other flags make a cell malformed: one
    without the unit, unless it is zero; one like 1.234; and one like 007.
    """

    def __init__(
        self,
        point: int = ...,
        thousands: int = 0,
        unit: bytes = b"",
        missing: Iterable[bytes] = (),
        *,
        dressed: bool = False,
        needs_unit: bool = False,
        doubts_point: bool = False,
        refuses_zeros: bool = False,
    ) -> None: ...
    def parse(self, text: Column, kind: Kind) -> tuple[Column, list[int], int]:
        """As `parse_numbers`, and also how many cells were missing words."""
    def without_missing(self, text: Column) -> tuple[Column, int]:
        """The text with blanks and missing words marked missing, and how many were such words."""

def first_figure(text: Column) -> int:
    """The first row that has a digit and no letter, as a number or a date has; or -1."""

@final
class RowWatch:
    """Picks out the rows that start with two of a header's `names`, or with a label of totals."""

    def __init__(
        self, names: Iterable[bytes], labels: Iterable[bytes], delimiter: int, quote: int
    ) -> None: ...

def unbox_numbers(objects: Column) -> tuple[Column | None, int]:
    """Return NUMBERs and -1, or None and the first row that holds no number."""

def unbox_alike(objects: Column) -> Column | None:
    """A plain column if all but None are str, or all int, or all float."""

def tuple_length(objects: Column) -> int:
    """The length of each value if all are tuples of one length, and otherwise 0."""

def tuple_item(tuples: Column, position: int) -> tuple[Column | None, int]:
    """Return one item of each tuple and -1, or None and the first row that lacks it."""

def largest_scale(numbers: Column) -> int:
    """The most digits after the point; 254 if any number is a double."""

def divide(sums: Column, counts: Column) -> Column:
    """Exact quotients, each rounded once to a double; missing where the count is 0."""

def format_lines(
    keys: Iterable[Column],
    values: Iterable[Column],
    separator: bytes = b"\t",
    quoted: bool = False,
) -> Buffer:
    """Print records as TextOutputFormat does. `quoted` quotes text with a tab or line break."""

def as_text(columns: Iterable[Column]) -> Column:
    """Each row as it would print, with tabs between the fields."""

@disjoint_base
class Feed:
    """Gives a loop the chunks of a piece of the input."""

    def close(self) -> None: ...

@final
class BatchFeed(Feed):
    """Rows that Python reads. It serves for one piece."""

    def __init__(self, batches: Iterable[tuple[Sequence[Column], int, Any]]) -> None: ...

@disjoint_base
class Operator:
    """One step of a worker's loop. `_kernels/loop/operator.pyx` has the contract."""

    following: Operator
    def send(
        self, columns: Iterable[Column], rows: int, locate: Callable[[int], Any] | None = None
    ) -> None:
        """Push rows that Python has made through this operator and those that follow it."""
    def receive(self, columns: list[Column], rows: int, locate: Any) -> None:
        """Take a chunk in Python. The arguments may be kept."""
    def finish(self) -> None:
        """Called on each operator, from first to last, after the last chunk."""
    def abort(self) -> None:
        """Called on each operator if the loop is closed before all have finished."""

def chained(operators: Sequence[Operator]) -> Operator:
    """Make each follow the one before it, and return the first."""

def finish_all(step: Operator) -> None: ...

@final
class Pieces:
    """Splits that the loops of several threads take in turn."""

    is_stopped: bool  # Set it, and no more are handed out.
    def __init__(self, splits: Iterable[Any]) -> None: ...
    @property
    def splits(self) -> tuple[Any, ...]: ...
    @property
    def are_all_taken(self) -> bool:
        """Whether no more will be handed out."""

@final
class Loop:
    """Runs without the GIL until an operator puts something in `ready`, and yields that.

    `report` is given the length of the pieces done since its last call, and whether the loop has
    ended because the pieces were stopped. It may raise.
    """

    def __init__(
        self,
        pieces: Pieces,
        open_feed: Callable[[Any], Feed],
        operators: Sequence[Operator],
        ready: list[Any],
        report: Callable[[int, bool], object] | None = None,
    ) -> None: ...
    @property
    def position(self) -> int:
        """Of the piece that it took last, or -1."""
    def __iter__(self) -> Self: ...
    def __next__(self) -> Any: ...
    def close(self) -> None: ...

@disjoint_base
class WordCutter(Operator):
    """Passes on each word with the count 1. Text that Java would decode first goes to `receive`."""

    def __init__(self, on_non_word: bool, count_kind: Kind) -> None: ...

@final
class ByteCounter(Operator):
    """Passes records on as they are, and counts what they would take in Hadoop."""

    def __init__(
        self, key_count: int, key_as_text: bool = False, value_as_text: bool = False
    ) -> None: ...
    @property
    def records(self) -> int: ...
    @property
    def hadoop_bytes(self) -> int: ...

@final
class Scan:
    """The whole records of `text` that begin from `start` up to and including `last_start`.

    With no delimiter they are lines. With one they are CSV rows: blank ones are dropped, and those
    without `width` well-quoted fields are set aside. `final` says that the input ends with `text`.
    With `trims`, spaces around a field are dropped, and a quote may open after them.
    With `keeps_blanks`, a blank row that has `width` fields is a row like any other.
    """

    def __init__(
        self,
        text: Buffer,
        start: int,
        last_start: int,
        final: bool,
        *,
        delimiter: int = -1,
        quote: int = -1,
        width: int = 1,
        terminator: bytes | None = None,
        in_quotes: bool = False,
        trims: bool = False,
        escape: int = ...,
        comment: int = ...,
        watch: RowWatch | None = None,
        keeps_blanks: bool = False,
    ) -> None: ...
    @property
    def text(self) -> Buffer: ...
    @property
    def rows(self) -> int: ...
    @property
    def consumed(self) -> int:
        """Where the next record begins."""
    @property
    def is_ascii(self) -> bool: ...
    @property
    def has_quotes(self) -> bool: ...
    @property
    def ends_in_quotes(self) -> bool: ...
    @property
    def suspects(self) -> list[int]:
        """The rows that `watch` picked out. They are still among the others."""
    @property
    def bad_rows(self) -> list[tuple[int, int, int]]:
        """Each one's start, end and number of fields, which is -1 if text follows a quote."""
    def row_span(self, row: int) -> tuple[int, int]: ...
    def offsets(self, base: int) -> Column: ...
    def field(self, position: int, blank_is_missing: bool = False) -> Column: ...

def use_form(form: int) -> int:
    """Run the kernels in a narrower instruction set: 0 plain, 1 AVX2 or 2 AVX-512.

    Return the one now in use, which is never wider than the CPU allows.
    """

@final
class Blocks:
    """Scans of a TextFile's whole records, each with the offset of its text in the file."""

    def __init__(self, file: Any, scanner: Callable[[Buffer, int, int, bool], Scan]) -> None: ...
    def seek(self, offset: int, last_start: int) -> Self:
        """Next come the records that begin from `offset` up to and including `last_start`."""
    def __iter__(self) -> Self: ...
    def __next__(self) -> tuple[Scan, int]: ...

@final
class FieldReader:
    """Makes a column of one field of each row or, with no position, of the rows' offsets."""

    def __init__(
        self,
        position: int | None,
        kind: Kind,
        blank_is_missing: bool = False,
        style: NumberFormat | None = None,
    ) -> None: ...
    @property
    def missing_words(self) -> int: ...

@disjoint_base
class TextFeed(Feed):
    """Reads the clean blocks of a TextFile natively. With no `readers`, no block is clean.

    A piece that starts at or after `plain_from` begins at the next line, if the `guess_bytes` from
    there are well-formed rows. No record begins at or after `data_end`. With `doubts_quotes`, a
    block that has a quote is not clean.
    """

    def __init__(
        self,
        file: Any,
        scanner: Callable[[Buffer, int, int, bool], Scan],
        readers: Sequence[FieldReader] | None,
        plain_from: int,
        *,
        data_end: int = ...,
        guess_bytes: int = 0,
        doubts_quotes: bool = False,
    ) -> None: ...
    @property
    def rows_read(self) -> int:
        """In clean blocks."""
    def seams(self, source: int) -> list[tuple[int, int, int]]:
        """For each edge of its pieces: `source`, the edge, and where the next record began."""

@final
class LineCutter(Operator):
    """Cuts each line at a separator, and passes on these `halves`: 0 before it, and 1 after."""

    def __init__(self, separator: bytes, halves: Sequence[int], kind: Kind) -> None: ...

class JsonType(IntEnum):
    JSON_STRING = 1
    JSON_NUMBER = 2
    JSON_BOOLEAN = 4
    JSON_ARRAY = 8

@final
class JsonFields:
    """Cuts the named fields out of lines of JSON objects. A nested one is named like `page.ms`.

    If it `is_closed`, a line with a value in any other field is faulty. The names of other fields
    are added to `seen`, if that is given.
    """

    def __init__(
        self, names: Sequence[str], is_closed: bool = False, seen: dict[str, Any] | None = None
    ) -> None: ...
    def cut(self, lines: Column) -> tuple[list[Column], list[int]]:
        """Each field's values as text, with null as missing; and the rows that are faulty."""
    @property
    def types(self) -> list[int]:
        """For each field, the sum of the JsonTypes that it has had."""

@disjoint_base
class JsonReader(Operator):
    """Takes lines, and perhaps their offsets. A chunk with anything wrong goes to `receive`."""

    def __init__(self, fields: JsonFields, readers: Sequence[FieldReader] | None) -> None: ...
    @property
    def fields(self) -> JsonFields: ...

def format_json(columns: Sequence[Column], gaps: Sequence[bytes], are_literal: bytes) -> Buffer:
    """Each row's cells between the gaps: as strings or, if literal and valid JSON, as they are."""

def holds_pickles(objects: Column) -> bool:
    """Whether any value is of a type that has no box of its own, such as a dict."""

@final
class SpillSink(Operator):
    """Fills spills, and adds each to `ready` where the `cutter` says or, with none, at `limit`.

    With a cutter, each spill knows its size in Hadoop, and with `sizes_records` each record's too.
    """

    def __init__(
        self,
        new_spill: Callable[[], Spill],
        limit: int,
        cutter: SpillCutter | None,
        sizes_records: bool = False,
    ) -> None: ...
    @property
    def ready(self) -> list[Spill]: ...
    @property
    def records(self) -> int:
        """That were pushed, as is `hadoop_bytes`."""
    @property
    def hadoop_bytes(self) -> int: ...
    def take(
        self,
        codec: KeyCodec,
        key_as_text: bool,
        value_as_text: bool,
        may_narrow: Iterable[bool] = (),
    ) -> None:
        """Get ready for chunks of such keys, then values.

        `may_narrow` says of each value whether it may be kept as INT64, while it is whole NUMBERs.
        """
    def add(
        self,
        keys: Column,
        values: Iterable[Column],
        key_sizes: Column | None = None,
        value_sizes: Column | None = None,
    ) -> None:
        """Add records whose keys are encoded. A cutter needs their sizes in Hadoop."""

def cut_at(lines: Column, separator: bytes, occurrence: int = 1) -> tuple[Column, Column]:
    """What lies before and after a separator; the whole line and nothing if there is none."""

def split_words(lines: Column, on_non_word: bool = False) -> Column:
    """Tokens as Java's StringTokenizer gives them, or its `split` on runs of non-word bytes."""

def is_utf8(text: Buffer, start: int, end: int) -> bool: ...
def holds_utf8(column: Column) -> bool: ...

@final
class KeyCodec:
    """Encodes keys so that memcmp orders them. A field is (kind, descending, nullable, scale)."""

    def __init__(self, fields: Iterable[tuple[Kind, bool, bool, int]]) -> None: ...
    def encode(self, columns: Iterable[Column]) -> Column: ...
    def decode(self, keys: Column, fields: int | None = None) -> list[Column]: ...
    def prefixes(self, keys: Column, fields: int) -> Column:
        """The part of each key that encodes its first `fields` fields."""

def hadoop_hashes(columns: Iterable[Column]) -> Column:
    """Each row's hashCode, as INDEX. Several fields combine as the items of a Java list do."""

def partitions_of(hashes: Column, num_reducers: int) -> Column: ...
def hadoop_sizes(columns: Iterable[Column], rows: int, joined: bool = False) -> Column:
    """Each row's serialised size, as INDEX. `joined` fields are one Text, with tabs in it."""

def join_files(paths: Column, sizes: Column, head: bytes) -> tuple[Buffer, Column] | None:
    """The files' lines, each file's less `head`, and where each file starts among them.

    Return None if one cannot be read, is shorter than its size, or does not start with `head`.
    """

def total(counts: Column) -> int:
    """The sum of an INT64 or INDEX column."""

def hadoop_bytes(columns: Iterable[Column]) -> int:
    """The sum of `hadoop_sizes`."""

def joined_text_bytes(columns: Iterable[Column]) -> int:
    """`hadoop_bytes([as_text(columns)])`, mostly without making the text."""

@final
class KeyOrder:
    """A stable sort of `keys` by partition, then by unsigned bytes."""

    def __init__(
        self, keys: Column, partitions: Column | None = None, count: int = 1, threads: int = 1
    ) -> None: ...
    @property
    def rows(self) -> Column: ...
    @property
    def firsts(self) -> Column:
        """Where in `rows` each distinct key starts, and then the end."""
    @property
    def partitions(self) -> list[tuple[int, int, int]]:
        """Each partition that has keys, with its start and stop in `firsts`."""

def count_not_above(boundaries: Column, keys: Column, strictly_below: bool = False) -> Column:
    """For each key, how many of the sorted `boundaries` are less than or equal to it."""

@final
class SpillCutter:
    """Follows one map task's records through Hadoop's sort buffer."""

    def __init__(self, ring_size: int, spill_share: float) -> None: ...
    def cuts(self, key_sizes: Column, value_sizes: Column) -> list[int]:
        """The rows, among these next records, that open a new spill."""

@final
class Spill:
    """Records that are added, then sorted, then taken. It takes over a `spent` one's memory.

    After `trial` records, it stops looking for repeats if they are too few to pay for that.
    """

    def __init__(self, spent: Spill | None = None, trial: int = ...) -> None: ...
    def __len__(self) -> int: ...
    @property
    def key_count(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def values(self) -> list[Column]: ...
    def sizes_in_hadoop(self, ranges: list[tuple[int, int, int]]) -> list[int]:
        """Of the runs that `sort` returned, if a SpillSink with a cutter filled it."""
    def add(self, keys: Column, values: Sequence[Column], start: int, stop: int) -> None: ...
    def finish(self) -> Column:
        """Return the keys to be ordered. Each record has one of them; some may be equal."""
    def sort(
        self, keys: Column, order: KeyOrder, as_hadoop: bool, threads: int = 1
    ) -> list[tuple[int, int, int]]:
        """Order a key's values as Hadoop would, or as added. Return each partition's records."""
    def take(self, start: int, stop: int) -> Batch:
        """Long text is not copied, so the batch lasts only until the spill is spent."""
    def take_all(self, spans: Sequence[tuple[int, int]], threads: int) -> list[Batch]:
        """A lasting batch for each start and stop. Nothing can be taken afterwards."""

def of_one_kind(columns: list[Column]) -> list[Column]:
    """Columns of one field, some of whose numbers may have been narrowed or be too wide."""

def tag_keys(keys: Column, partitions: Column) -> Column:
    """Append its partition to each key, for partitioners that may part equal keys."""

def untag_keys(tagged: Column) -> tuple[Column, Column]: ...

@final
class Window:
    @property
    def continues(self) -> bool:
        """Whether its last group goes on in the next window, which then holds no other."""
    def gather(self) -> Batch: ...

@final
class Merge:
    """Merges runs, which are iterables of batches; a list among them is a merge of its own.

    Ties go as in Hadoop's heap or, if `stable`, to the earlier run. A window holds about
    `window_size` bytes, and ends with a group unless that is very large. A group is a key or,
    given their `codec`, the keys that share their first `group_fields` fields.
    """

    def __init__(
        self,
        runs: list[_Run],
        stable: bool,
        window_size: int,
        codec: KeyCodec | None = None,
        group_fields: int = 0,
    ) -> None: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> Window: ...

@final
class MergedLines:
    """Prints a merge's records as TextOutputFormat does, and writes them in order.

    `codec` decodes the keys which, with `key_is_last`, are each record's last value. What cannot be
    written to `descriptor`, which may be -1, is given to `write`.
    """

    def __init__(
        self,
        merge: Merge,
        codec: KeyCodec,
        key_is_last: bool,
        value_count: int,
        separator: bytes,
        quoted: bool,
        ends_lines: bool,
        descriptor: int,
        write: Callable[[memoryview], object],
    ) -> None: ...
    def run(self, enough: int) -> tuple[int, int, int]:
        """Write about `enough` bytes, or the rest. Any number of threads may call this at once.

        Returns how many records and keys that was, and how many bytes went to the descriptor.
        """

class BadOutput(Exception): ...

@final
class Fields:
    """Rows as Python sees them: one value, a tuple, a dict by `names`, or None for no columns.

    `zones` has for each column the time zone in which its instants are given, or None.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        as_tuple: bool = False,
        names: Iterable[str] | None = None,
        zones: Sequence[Any] = (),
    ) -> None: ...
    def __getitem__(self, row: int, /) -> Any: ...

@final
class Collector:
    """Gathers one side of the pairs that a step yields. With no `kinds`, the first decides."""

    def __init__(
        self,
        side: str,
        kinds: Iterable[Kind] | None = None,
        as_tuple: bool = False,
        inferred: bool = False,
        nullable: Iterable[int] = (),
    ) -> None: ...
    @property
    def kinds(self) -> tuple[Kind, ...] | None: ...
    @property
    def zones(self) -> tuple[Any, ...] | None:
        """The tzinfo or None of each field of the first value, if that decided the kinds."""
    @property
    def as_tuple(self) -> bool: ...
    @property
    def inferred(self) -> bool: ...
    @property
    def columns(self) -> list[Column]:
        """Those that it is filling. Compiled code appends to them too."""
    saw_foreign: bool  # Whether any value was of a type that Hadoop has no twin for.
    def assume(self, kinds: Iterable[Kind] | None, as_tuple: bool) -> None:
        """Start again, empty, as if it had been made with these."""

@final
class Emitter:
    """Runs a user's step. Its generators pause whenever there is enough to `take`."""

    def __init__(self, keys: Collector, values: Collector) -> None: ...
    @property
    def keys(self) -> Collector: ...
    @property
    def values(self) -> Collector: ...
    count: int
    @property
    def row(self) -> int: ...
    @property
    def key(self) -> Any: ...
    def take(self) -> tuple[list[Column], list[Column], int]: ...
    def emit_all(self, output: object) -> Iterator[None]: ...
    def map_rows(
        self,
        function: Callable[..., object],
        keys: Fields,
        values: Fields,
        rows: int,
        start: int = 0,
        stop: int | None = None,
    ) -> Iterator[None]: ...
    def reduce_groups(
        self,
        function: Callable[..., object],
        batches: Iterable[tuple[Column, Fields, Column, Fields]],
    ) -> Iterator[None]:
        """A batch is (what keys are grouped by, keys, bounds, values)."""

@final
class Values(Generic[_T]):
    """One key's values: read once, in order, as they come from the merge."""

    def __init__(self, *args: Never, **kwargs: Never) -> None: ...
    def __class_getitem__(cls, item: Any) -> Any: ...
    @property
    def key(self) -> Any:
        """The key of the record last read."""
    def __iter__(self) -> Self: ...
    def __next__(self) -> _T: ...
