"""One partition's sorted records, as a tree of merges that is read in one pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from fastmr._core import Batch, Merge
from fastmr.records.schema import Schema
from fastmr.tuples import NamedTuple

WINDOW_BYTES = 480 << 10


class Run(NamedTuple):
    """Some blocks, which are a tuple if they are in memory, or a merge that is yet to be made."""

    records: int
    hadoop_size: int  # Runs enter Hadoop's heap by this. It is 0 unless the order is Hadoop's.
    blocks: Iterable[Batch] = ()
    merged: Sequence[Run] = ()
    # If no key is in two of its blocks, what lists a call that reads each.
    readers: Callable[[], Sequence[Callable[[], Batch]]] | None = None

    def open_files(self) -> int:
        in_file = not isinstance(self.blocks, tuple)
        return in_file + sum(run.open_files() for run in self.merged)

    def as_one_window(self) -> Batch | None:
        """Its records, if they are one small block in memory and so need no merge."""
        if not isinstance(self.blocks, tuple) or len(self.blocks) != 1:
            return None
        [block] = self.blocks
        if block.nbytes > WINDOW_BYTES:
            return None
        return Batch(block.keys, block.bounds, [column.packed() for column in block.values])


def merged(runs: Sequence[Run]) -> Run:
    if len(runs) == 1:
        return runs[0]
    return Run(sum(r.records for r in runs), sum(r.hadoop_size for r in runs), merged=runs)


def windows(
    run: Run, stable: bool, schema: Schema | None = None, size: int = WINDOW_BYTES
) -> Merge:
    def sources(run: Run) -> Any:
        return [sources(inner) for inner in run.merged] if run.merged else run.blocks

    grouping = () if schema is None else (schema.codec, schema.group_fields)
    return Merge(sources(run) if run.merged else [run.blocks], stable, size, *grouping)
