"""Writing one part in some format, and the usual format: Hadoop's text, compressed or not."""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, Literal, Protocol, TypeAlias

from fastmr import _core
from fastmr.conf import Conf
from fastmr.records.shape import Records, Reduced, Shape, made
from fastmr.storage import attempt_path
from fastmr.storage.compression import codec_of, compress, output_codec_class
from fastmr.storage.writer import PartWriter, UrlWriter, part_writer
from fastmr.threads import ordered_map
from fastmr.tuples import NamedTuple

FormatName: TypeAlias = Literal["text", "csv", "jsonl", "parquet", "sequence", "raw"]
# Makes some calls where the job's tasks run, and gives their results in order.
Each = Callable[[Sequence[Callable[[], Any]]], list[Any]]


class Part(NamedTuple):
    name: str
    path: str | None  # Of the attempt's file, in the staging folder.
    records: int
    size: int
    kept: list[Records] | None  # None if there were too many to keep.
    note: Any = None  # What its format has to remember until `finish`.


class Format(Protocol):
    suffix: str

    def encode(self, records: Records) -> Any:
        """The part of writing that threads can do at once."""

    def write(self, chunks: Iterator[Any], write: Callable[[Any], int], shape: Shape | None) -> Any:
        """Return the part's note. `shape` is that of the records, if it is known beforehand."""

    def finish(self, parts: Sequence[Part], each: Each) -> Sequence[Part]:
        """Whatever must wait until every part has been written."""


class TextFormat:
    def __init__(self, conf: Conf) -> None:
        self.separator = conf.separator("mapreduce.output.textoutputformat.separator")
        self._codec = codec_of(output_codec_class(conf))
        self.suffix = f".{self._codec}" if self._codec else ""

    def encode(self, records: Records) -> Any:
        return _core.format_lines(
            records.keys, records.values, self.separator, records.shape.quoted
        )

    def write(
        self, chunks: Iterator[Any], write: Callable[[Any], object], shape: Shape | None
    ) -> None:
        for chunk in compress(chunks, self._codec) if self._codec else chunks:
            write(chunk)

    def finish(self, parts: Sequence[Part], each: Each) -> Sequence[Part]:
        return parts


def part_name(conf: Conf, is_map: bool, number: int) -> str:
    if not conf.flag("mapred.mapper.new-api", True):
        return f"part-{number:05}"
    return f"{conf.get('mapreduce.output.basename', 'part')}-{'m' if is_map else 'r'}-{number:05}"


class Destination(NamedTuple):
    """A sink that writes each part to a file."""

    folder: str
    format: Format
    durable: bool
    keep: int  # The bytes of records that each part may keep as well.
    parts: int = 1

    def shared_by(self, parts: int) -> Destination:
        return self._replace(keep=self.keep // max(1, parts), parts=max(1, parts))

    def new_file(self) -> PartWriter | UrlWriter:
        return part_writer(attempt_path(self.folder, "part"), self.durable, self.parts)

    def write(
        self,
        name: str,
        outputs: Iterable[Reduced],
        threads: int,
        shape: Shape | None,
        cancel: threading.Event | None = None,
    ) -> Part:
        """`cancel` is set if this is interrupted, so that outputs still being made can stop."""
        count, room = 0, self.keep
        kept: list[Records] | None = []

        def prepare(output: Reduced) -> tuple[Records, Any]:
            records = made(output)
            records = records if kept is None else records.detached()
            return records, self.format.encode(records)

        def chunks() -> Generator[Any, None, None]:
            nonlocal count, room, kept
            with closing(ordered_map(prepare, outputs, threads, cancel=cancel)) as prepared:
                for records, chunk in prepared:
                    count += records.size
                    if kept is not None and records.size:
                        kept.append(records)
                        room -= records.nbytes
                        kept = None if room < 0 else kept
                    yield chunk

        with closing(chunks()) as encoded, self.new_file() as file:
            note = self.format.write(encoded, file.write, shape)
        return Part(name + self.format.suffix, file.path, count, file.size, kept, note)
