"""The records between two jobs of a pipeline, and dropping a stage's files once they are read."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from fastmr import storage
from fastmr._core import Column
from fastmr.formats.output import Part
from fastmr.formats.pairs import PairSource
from fastmr.formats.source import Source
from fastmr.records.shape import Records, Reduced, Shape, made
from fastmr.runtime.text_between import TemporaryLines
from fastmr.shuffle.run_set import RunSet
from fastmr.shuffle.spilled import files_of
from fastmr.shuffle.stored import RecordStore
from fastmr.threads import ordered_map


class LayoutStore(NamedTuple):
    """A sink that stores each part, and notes how it would lie in a SequenceFile."""

    store: RecordStore

    def shared_by(self, parts: int) -> LayoutStore:
        return LayoutStore(self.store.shared_by(parts))

    def write(
        self,
        name: str,
        outputs: Iterable[Reduced],
        threads: int,
        shape: Shape | None,
        cancel: threading.Event | None = None,
    ) -> Part:
        from fastmr.formats.sequence.unwritten import Layout

        layout = Layout()

        def placed() -> Iterator[Records]:
            with closing(ordered_map(_sized, outputs, threads, cancel=cancel)) as batches:
                for records, key_sizes, value_sizes in batches:
                    layout.add(records, key_sizes, value_sizes)
                    yield records

        return self.store.write(name, placed(), threads, shape, cancel)._replace(note=layout)


def _sized(output: Reduced) -> tuple[Records, Column, Column]:
    records = made(output).detached()
    shape, keys, values, size, _ = records
    return records, shape.key.sizes(keys, size), shape.value.sizes(values, size)


def discard(run_sets: Sequence[RunSet], sources: Sequence[Source]) -> None:
    """Remove the files of a finished stage's runs, and those of the stages that it read."""
    paths = {run_set.blocks for run_set in run_sets if isinstance(run_set.blocks, str)}
    for source in sources:
        if isinstance(source, PairSource):
            paths.update(files_of(source.batches.kept))
        elif isinstance(source, TemporaryLines):
            paths.update(file.path for file in source.files)
    for path in paths:
        with suppress(OSError):  # It then goes with the job's folder.
            storage.remove(path)
