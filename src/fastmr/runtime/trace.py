"""Following the first few records of an input through a job, for someone who is learning."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby, islice
from typing import Any

from fastmr import java
from fastmr._core import Fields, Kind
from fastmr.formats.source import Rows, Split, Tally
from fastmr.plan.plan import Plan
from fastmr.records.schema import Schema
from fastmr.records.shape import Place, Records
from fastmr.runtime.planner import Planned
from fastmr.runtime.runner import sample_of
from fastmr.steps.partition.partitioners import ByHash
from fastmr.steps.task import Task

RECORDS = 5  # Of each input.

_PAIRS_SHOWN = 8  # For each record.
_GROUPS_SHOWN = 12
_LONGEST = 70


class Trace:
    """`records` has what the mapper made of each record, and `groups` what the reducers get."""

    def __init__(self, planned: Planned) -> None:
        self._plan = plan = planned.plans[0]
        self._partitioner = plan.for_task().partitioner.for_task()
        if plan.num_reducers > 1 and self._partitioner.needs_sample:
            self._partitioner = self._partitioner.fitted(sample_of(planned), plan.num_reducers)
        self.records: list[dict[str, Any]] = []
        self._shuffled: list[tuple[int, bytes, bytes, Any, Any]] = []
        for own, splits in zip(planned.plans, planned.splits, strict=True):
            self._follow(own.for_task(), splits)
        self._shuffled.sort(key=lambda record: record[:2])
        self.groups = [
            {"part": part, "key": _shown(listed[0][3]), "values": [_shown(r[4]) for r in listed]}
            for (part, _), alike in groupby(self._shuffled, lambda record: (record[0], record[2]))
            for listed in [list(alike)]
        ]

    def _follow(self, plan: Plan, splits: Sequence[Split]) -> None:
        filled = (split for split in splits if split.length)
        if (first := min(filled, key=lambda split: split[:2], default=None)) is None:
            return

        def one_by_one(blocks: Iterator[Rows]) -> Iterator[Rows]:
            rows = ((block, row) for block in blocks for row in range(block.size))
            for (columns, _, locate), row in islice(rows, RECORDS):
                where, line = place = locate(row)
                read = _shown(Fields(columns)[row]) if line is None else line[: 2 * _LONGEST]
                self.records.append({"where": where, "record": read, "pairs": []})
                yield Rows([c.slice(row, row + 1) for c in columns], 1, partial(_at, place))
            self.records.append({"where": "at the end", "record": None, "pairs": []})

        task = Task(plan.conf, 0, first)
        blocks: Any = plan.reader.read(first, Tally())
        with task.as_current(), closing(blocks):
            for records in plan.mapper.map(one_by_one(blocks), task):
                if not self.records:
                    self.records.append({"where": "at the start", "record": None, "pairs": []})
                self.records[-1]["pairs"] += self._placed(records) if records.size else ()
        self.records = [
            each for each in self.records if each["record"] is not None or each["pairs"]
        ]

    def _placed(self, records: Records) -> list[dict[str, Any]]:
        count, pairs = self._plan.num_reducers, records.pairs()
        shown: list[dict[str, Any]] = [
            {"key": _shown(key), "value": _shown(value)} for key, value in pairs
        ]
        if not count:
            return shown
        schema, parts, hashes = Schema(records.shape, self._plan.ordering), [0] * len(pairs), None
        if count > 1:
            parts = self._partitioner.partitions(records, schema, count).to_list()
        if isinstance(self._partitioner, ByHash):
            hashes = self._partitioner.hashes(records).to_list()
        keys = names = schema.encode(records)[0]
        if not schema.groups_whole_keys:
            names = schema.codec.prefixes(keys, schema.group_fields)
        orders, groups = (column.viewed_as(Kind.RAW).to_list() for column in (keys, names))
        for row, pair in enumerate(pairs):
            self._shuffled.append((parts[row], orders[row], groups[row], *pair))
            signed = hashes and java.to_int(hashes[row])
            shown[row] |= {"hash": signed, "part": parts[row]}
        return shown

    def lines(self) -> Iterator[str]:
        yield from ["", "The mapper, on the first records:"] if self.records else ()
        for where, record, pairs in map(dict.values, self.records):
            yield f"  {where}" + ("" if record is None else f": {record}")
            yield from map(_pair_line, pairs[:_PAIRS_SHOWN])
            if len(pairs) > _PAIRS_SHOWN or not pairs:
                yield f"    and {len(pairs) - _PAIRS_SHOWN:,} more" if pairs else "    no pairs"
        if self.groups:
            combined = ", if there were no combiner" if self._plan.combiner else ""
            yield from ["", f"The groups that the reducers would get from those alone{combined}:"]
        for part, groups in groupby(self.groups, lambda group: group["part"]):
            listed: list[Any] = list(groups)
            yield f"  reducer {part}"
            for group in listed[:_GROUPS_SHOWN]:
                values = ", ".join(group["values"][:_PAIRS_SHOWN])
                more = ", ..." * (len(group["values"]) > _PAIRS_SHOWN)
                yield f"    {group['key']}: [{values}{more}]"
            if len(listed) > _GROUPS_SHOWN:
                yield f"    and {len(listed) - _GROUPS_SHOWN:,} more"
        if self._plan.order == "hadoop" and any(len(g["values"]) > 1 for g in self.groups):
            yield "Values are listed as they were emitted. The sort may change their order."


def _at(place: Place, row: int) -> Place:
    return place


def _pair_line(pair: dict[str, Any]) -> str:
    hashed = "" if pair.get("hash") is None else f"hash {pair['hash']}, so "
    place = f"   {hashed}part {pair['part']}" if "part" in pair else ""
    return f"    -> {pair['key']}, {pair['value']}{place}"


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
