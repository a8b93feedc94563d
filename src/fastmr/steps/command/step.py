"""A program as a mapper, combiner or reducer, speaking Hadoop Streaming's lines."""

from __future__ import annotations

import copy
import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from itertools import chain
from typing import Literal, Self

from fastmr import _core
from fastmr._command_lines import cut_lines, grouped_lines, lines_as_read
from fastmr._core import Batch, Buffer, Column, Kind
from fastmr.conf import Conf
from fastmr.errors import JobError, clipped
from fastmr.formats.source import Reader, Rows, Source, Want
from fastmr.records.schema import Schema
from fastmr.records.shape import TEXT_KINDS, Records, Shape, side_of
from fastmr.steps.base import BoundMapper, Demand, MapStep, ReduceStep, Shuffled, Stretch
from fastmr.steps.command.launch import History, Program
from fastmr.steps.command.run import CommandRun
from fastmr.steps.task import Task

_TEXT = Shape(side_of("key", [Kind.TEXT]), side_of("value", [Kind.TEXT]))
_KEY_ONLY = _TEXT._replace(value=side_of("value", [Kind.NOTHING]))


class Command(MapStep, ReduceStep):
    """A program that reads lines on its standard input and writes `key<TAB>value` lines.

    It runs once for each task, with no shell, in a folder of its own. That holds links to what is
    in the present folder, and to `files`, which maps names to paths. `env` adds to its environment.
    The job's `stream.*` properties choose separators and key fields, as in Hadoop Streaming.

    >>> from fastmr import Job
    >>> list(Job(Command("tr a-z A-Z"), Command("uniq")).run([("tea", "hot"), ("tea", "hot")]))
    [('TEA', 'HOT')]
    """

    runs = "command"
    stateless = False

    def __init__(
        self,
        command: str,
        *,
        files: Mapping[str, str | os.PathLike[str]] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.command = Program(command, files or {}, env or {})

    def __repr__(self) -> str:
        return f"Command({self.command.command!r})"

    def compiling(self, choice: Literal["auto"] | bool, memory: int) -> Self:
        chosen = copy.copy(self)
        chosen.command = copy.copy(self.command)
        chosen.command.compile, chosen.command.history = choice, History()
        chosen.command.memory = memory
        return chosen

    def bind(self, source: Source, demand: Demand) -> tuple[Reader, BoundMapper]:
        if any(side and side.kinds != (Kind.TEXT,) for side in demand.declared):
            raise JobError(f"{self!r:.200} writes Text, so no other types can be declared for it")
        is_numbered = source.key_columns == (None,) or source.names() == ("offset", "line")
        keys = () if _ignores_key(demand.conf, is_numbered) else source.key_columns
        values = source.names() if source.value_columns is None else source.value_columns
        reader = source.select([Want(column) for column in (*keys, *values)])
        return reader, _CommandMapper(self.command, _Protocol(demand.conf, "map"), len(keys))

    def output_shape(self, shape: Shape) -> Shape:
        return _TEXT

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Records]:
        return self._reduce("reducer", stretches, shuffled and shuffled.schema, task)

    def combine(
        self, stretches: Iterator[Stretch], schema: Schema, task: Task
    ) -> Iterator[Records]:
        if schema.shape.key.kinds not in [(kind,) for kind in TEXT_KINDS]:
            raise JobError(
                f"{self!r:.200} writes keys of Text, so it can combine no others",
                "make the mapper's key one str",
            )
        return self._reduce("combiner", stretches, schema, task)

    def _reduce(
        self, role: str, stretches: Iterator[Stretch], schema: Schema | None, task: Task
    ) -> Iterator[Records]:
        protocol, first = _Protocol(task.conf, "reduce"), next(stretches, None)
        if first is None or schema is None:
            CommandRun(self.command, role, task).with_no_input()
            return

        def lines(given: Iterable[Stretch]) -> Generator[Buffer, None, None]:
            return (protocol.lines_of_batch(stretch.gather(), schema) for stretch in given)

        again = task.read_again if role == "reducer" else None
        run = CommandRun(self.command, role, task, again and (lambda: lines(again())))
        yield from run.records(lines(chain([first], stretches)), protocol.records)


class _CommandMapper(BoundMapper):
    runs = "command"
    stateless = False

    def __init__(self, program: Program, protocol: _Protocol, key_columns: int) -> None:
        self.shape = protocol.shape
        self._program = program
        self._protocol = protocol
        self._key_columns = key_columns

    def map(self, blocks: Iterable[Rows], task: Task) -> Iterator[Records]:
        protocol, cut, again = self._protocol, self._key_columns, task.read_again

        def lines(given: Iterable[Rows]) -> Generator[Buffer, None, None]:
            return (protocol.lines(rows.columns[:cut], rows.columns[cut:]) for rows in given)

        run = CommandRun(self._program, "mapper", task, again and (lambda: lines(again())))
        return run.records(lines(blocks), protocol.records)


class _Protocol:
    """How records become a command's lines, and its lines records. `phase` is map or reduce."""

    def __init__(self, conf: Conf, phase: str) -> None:
        self._input_separator = conf.separator(f"stream.{phase}.input.field.separator")
        self._output_separator = conf.separator(f"stream.{phase}.output.field.separator")
        self._key_fields = max(1, conf.integer(f"stream.num.{phase}.output.key.fields", 1))
        self._sends_keys_only = _is_key_only(conf, f"stream.{phase}.input")
        self.shape = _KEY_ONLY if _is_key_only(conf, f"stream.{phase}.output") else _TEXT

    def lines(self, keys: Iterable[Column], values: Iterable[Column]) -> Buffer:
        sides = keys, () if self._sends_keys_only else values
        keys, values = (  # A command gets the bytes of a BytesWritable, and not their digits.
            [c.viewed_as(Kind.RAW) if c.kind == Kind.BINARY else c for c in side] for side in sides
        )
        as_read = len(values) == 1 and not keys and lines_as_read(values[0])
        return as_read or _core.format_lines(keys, values, self._input_separator)

    def lines_of_batch(self, batch: Batch, schema: Schema) -> Buffer:
        _, keys, bounds, values = schema.groups(batch)
        is_pair = len(keys) == len(values) == 1 and not self._sends_keys_only
        if is_pair and (lines := grouped_lines(keys[0], bounds, values[0], self._input_separator)):
            return lines
        records = schema.records(batch)
        return self.lines(records.keys, records.values)

    def records(self, lines: bytes | Buffer) -> Records:
        is_key_only = self.shape == _KEY_ONLY
        keys, values = cut_lines(
            lines, self._output_separator, 0 if is_key_only else self._key_fields
        )
        if is_key_only:
            values = Column.counting(len(keys), 0, 0, Kind.NOTHING)
        return Records(self.shape, [keys], [values], len(keys))


def check_properties(conf: Conf) -> None:
    """Refuse now the settings that a reducer would otherwise refuse after the whole map phase."""
    _Protocol(conf, "reduce")


def _ignores_key(conf: Conf, default: bool) -> bool:
    wants_key = _is_key_only(conf, "stream.map.input")
    return not wants_key and conf.flag("stream.map.input.ignoreKey", default)


def _is_key_only(conf: Conf, name: str) -> bool:
    kind = conf.get(name, "text").lower()
    if kind not in ("text", "keyonlytext"):
        raise JobError(
            f"fastmr cannot honour {name}={clipped(kind)}",
            "commands read and write lines: use text or keyonlytext",
        )
    return kind == "keyonlytext"
