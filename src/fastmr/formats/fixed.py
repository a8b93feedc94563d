"""Records of one size with nothing between them: as an input, and as raw parts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fastmr import _binary, _core
from fastmr._core import Buffer, Column, Kind
from fastmr.conf import Conf
from fastmr.errors import InputError, JobError
from fastmr.formats.output import TextFormat
from fastmr.formats.plain import as_wanted, wanted_field
from fastmr.formats.source import Input, Reader, Rows, Source, Split, Tally, Want, position_of
from fastmr.formats.splits import cut_into_pieces, files_of, plan_splits, spread_samples
from fastmr.records.shape import Field, Place, Records
from fastmr.sizes import size_text
from fastmr.storage.files import InputFile, Paths, ScratchSpace, open_stream
from fastmr.storage.streams import Stored
from fastmr.thresholds import THRESHOLDS

_BLOCK_BYTES = 480 << 10


class FixedLength(Input):
    """Binary files of records that have `size` bytes each. A mapper gets an offset and the bytes.

    With `key_size`, it gets each record's first bytes as the key and the rest as the value. Both
    then sort and hash as Hadoop's Text, which is how TeraSort reads its input.
    """

    def __init__(self, paths: Paths, size: int, *, key_size: int | None = None) -> None:
        largest = THRESHOLDS.largest_binary_record
        if not isinstance(size, int) or not 0 < size <= largest:
            raise JobError(
                f"a record's size must be from 1 byte to {size_text(largest)}, not {size!r:.40}"
            )
        if key_size is not None and (not isinstance(key_size, int) or not 0 <= key_size <= size):
            raise JobError(f"key_size must be from 0 to {size}, not {key_size!r:.40}")
        self.paths = paths
        self.size = size
        self.key_size = key_size

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return _FixedSource(files_of(self.paths, conf, scratch), conf, self.size, self.key_size)


class _FixedSource(Source):
    has_hadoop_order = True
    key_columns = (0,)
    value_columns = (1,)

    def __init__(self, files: list[InputFile], conf: Conf, size: int, key_size: int | None) -> None:
        for file in files:
            if not file.codec and file.size % size:
                raise _short_record(file, file.size, size)
        self.paths = [file.path for file in files]
        self._files, self._conf, self._size, self._key_size = files, conf, size, key_size
        self._fields = (
            (Field("offset", Kind.INT64), Field("record", Kind.BINARY))
            if key_size is None
            else (Field("key", Kind.RAW), Field("value", Kind.RAW))
        )

    def names(self) -> Sequence[str]:
        return [field.name for field in self._fields]

    def splits(self) -> list[Split]:
        return plan_splits(self._files, self._conf)

    def select(self, wants: Sequence[Want]) -> Reader:
        positions = [position_of(want.column or 0, self.names()) for want in wants]
        reader = _FixedReader(self._size, self._key_size, positions)
        reader.fields = tuple(map(wanted_field, [self._fields[i] for i in positions], wants))
        return reader


class _FixedReader(Reader):
    def __init__(self, size: int, key_size: int | None, positions: Sequence[int]) -> None:
        self._size, self._key_size, self._positions = size, key_size, positions

    def pieces(self, split: Split) -> Sequence[Split]:
        return cut_into_pieces(split) if self.is_small(split) else [split]

    def is_small(self, piece: Split) -> bool:
        return piece.file is not None and not piece.file.codec

    def samples(self, splits: Sequence[Split]) -> Sequence[Split]:
        return spread_samples(splits) if all(map(self.is_small, splits)) else splits

    def read(self, piece: Split, tally: Tally, threads: int = 1) -> Iterator[Rows]:
        """A record belongs to the piece that holds its first byte."""
        file, size = piece.file, self._size
        assert file is not None
        offset = -(-piece.start // size) * size
        stop = 1 << 62 if file.codec else -(-(piece.start + piece.length) // size) * size
        with open_stream(file) as stream:
            if isinstance(stream, Stored):
                stream.seek(offset)
            while offset < stop:
                data = Buffer(min(max(1, _BLOCK_BYTES // size) * size, stop - offset))
                data.size = stream.readinto(memoryview(data))
                if not data.size:
                    return
                if data.size % size:
                    raise _short_record(file, offset + data.size, size)
                tally.counters["MAP_INPUT_RECORDS"] += data.size // size
                yield self._rows(data, offset, partial(self._place, file, offset))
                offset += data.size

    def _rows(self, data: Buffer, offset: int, locate: Callable[[int], Place]) -> Rows:
        size, cut, count = self._size, self._key_size, data.size // self._size
        field = partial(_binary.fixed_field, data, size)
        if cut is None:
            own = Column.counting(count, offset, size), field(0, size, Kind.BINARY)
        else:
            own = field(0, cut, Kind.RAW), field(cut, size, Kind.RAW)
        wanted = zip(self._positions, self.fields, strict=True)
        return Rows([as_wanted(own[i], f, locate) for i, f in wanted], count, locate)

    def _place(self, file: InputFile, offset: int, row: int) -> Place:
        return Place(f"{file.name}, record at byte {offset + row * self._size:,}")


def _short_record(file: InputFile, end: int, size: int) -> InputError:
    return InputError(
        f"{file.name}: its last record has {end % size:,} bytes, not {size:,}",
        "check the size of a record, and that the file is complete",
    )


class RawFormat(TextFormat):
    """Each record's key and then its value, as their bytes alone. None takes no bytes."""

    def encode(self, records: Records) -> Buffer:
        keys, values = (_bytes_of(side, records) for side in (records.keys, records.values))
        return _binary.interleave(keys, values)


def _bytes_of(side: Sequence[Column], records: Records) -> Column:
    if len(side) == 1 and side[0].kind <= Kind.BINARY:
        return side[0]
    values = _core.Fields(side)
    try:
        found = (values[row] for row in range(records.size))
        return Column.of(Kind.RAW, (b"" if value is None else value for value in found))
    except TypeError as error:
        raise JobError(
            f"raw output takes only bytes, text or None as keys and values, but {error}",
            "convert it in the last step, as with struct.pack",
        ) from None
