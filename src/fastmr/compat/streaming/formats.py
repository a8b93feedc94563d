"""The input and output formats that a streaming job names by their Java classes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Literal, TypeVar

from fastmr import _core, java
from fastmr._core import Column, Kind
from fastmr.conf import Conf, java_class_error
from fastmr.errors import JobError
from fastmr.formats.source import Input, Source
from fastmr.formats.splits import files_of
from fastmr.formats.text.lines import KeyValueLines, Lines
from fastmr.storage.files import ScratchSpace

T = TypeVar("T")

_RECORD_SIZE = "fixedlengthinputformat.record.length"
_OUTPUTS: Mapping[str, Literal["text", "sequence"]] = {
    "TextOutputFormat": "text",
    "SequenceFileOutputFormat": "sequence",
}


def input_for(paths: Sequence[str], conf: Conf, feeds_command: bool) -> Input:
    inputs: Mapping[str, Callable[[], Input]] = {
        "TextInputFormat": partial(Lines, paths),
        "KeyValueTextInputFormat": partial(KeyValueLines, paths),
        "SequenceFileInputFormat": partial(_Sequences, paths, _piped if feeds_command else None),
        "SequenceFileAsTextInputFormat": partial(_Sequences, paths, _as_java_text),
        "NLineInputFormat": partial(_n_lines, paths, conf),
        "FixedLengthInputFormat": partial(_fixed_length, paths, conf),
    }
    return _named(conf, "mapred.input.format.class", inputs)()


def output_format(conf: Conf) -> Literal["text", "sequence"]:
    return _named(conf, "mapred.output.format.class", _OUTPUTS)


def _named(conf: Conf, name: str, known: Mapping[str, T]) -> T:
    """What the property's class stands for; by default, the first."""
    package, _, simple = conf.get(name, next(iter(known))).rpartition(".")
    if simple not in known or package.removesuffix(".lib") not in ("", "org.apache.hadoop.mapred"):
        raise java_class_error(conf[name], name, f"of Hadoop's own it has {', '.join(known)}")
    return known[simple]


def _n_lines(paths: Sequence[str], conf: Conf) -> Input:
    from fastmr.formats.text.nlines import NLines

    return NLines(paths, conf.integer("mapreduce.input.lineinputformat.linespermap", 1))


def _fixed_length(paths: Sequence[str], conf: Conf) -> Input:
    from fastmr.formats.fixed import FixedLength

    if _RECORD_SIZE not in conf:
        raise JobError("the size of a record is not set", f"add -D {_RECORD_SIZE}=BYTES")
    return FixedLength(paths, conf.integer(_RECORD_SIZE, 0))


class _Sequences(Input):
    def __init__(self, paths: Sequence[str], as_text: Callable[[Column], Column] | None) -> None:
        self.paths = paths
        self._as_text = as_text

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        from fastmr.formats.sequence.input import SequenceSource

        return SequenceSource(files_of(self.paths, conf, scratch), conf, self._as_text)


def _piped(column: Column) -> Column:
    """A command gets Text and BytesWritable as their bytes, and the rest as Java prints them."""
    return column.viewed_as(Kind.TEXT) if column.kind <= Kind.BINARY else _as_java_text(column)


def _as_java_text(column: Column) -> Column:
    if column.kind == Kind.NOTHING:
        return Column.of(Kind.TEXT, ["(null)"] * len(column))
    text = _core.as_text([column])
    return (
        text if _core.holds_utf8(text) else Column.of(Kind.TEXT, map(java.decode, text.to_list()))
    )
