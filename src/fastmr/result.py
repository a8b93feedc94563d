"""What a run gives back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from fastmr.conf import Conf
from fastmr.engine.execute import Outcome
from fastmr.errors import OutputError
from fastmr.inputs.files import ScratchSpace
from fastmr.inputs.source import Input, Source
from fastmr.records.shape import Records


class Result(Input):
    """A finished run. Iterating gives its (key, value) pairs, part by part, as often as you like.

    It can be the input of another job.
    """

    def __init__(self, outcome: Outcome) -> None:
        self.counters = outcome.counters
        """Hadoop's counters, by Hadoop's names, and the job's own as `group/name`."""
        self.parts = outcome.parts
        """The paths of the part files, if the run had an output folder."""
        self.tasks = outcome.tasks
        """A report on each task."""
        self.seconds = outcome.seconds
        """How long each phase took."""
        self.plan = outcome.plan
        """How the job was run: "fold" or "sort"."""
        self._shape = outcome.shape
        self._kept = outcome.batches

    def __len__(self) -> int:
        return self.counters.get("REDUCE_OUTPUT_RECORDS", self.counters["MAP_OUTPUT_RECORDS"])

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return (pair for records in self._batches() for pair in records.pairs())

    def __repr__(self) -> str:
        return f"<Result of {len(self):,} records>"

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        from fastmr.inputs.pairs import PairSource

        return PairSource(self._batches(), self._shape)

    def _batches(self) -> list[Records]:
        if self._kept is None:
            raise OutputError(
                "this result was written out, and was too large to be kept in memory as well",
                "read its files, as with KeyValueLines(result.parts), or run the job with no output",
            )
        return self._kept
