"""What a run gives back."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from fastmr.conf import Conf
from fastmr.errors import OutputError, counted, printable
from fastmr.formats.passed_over import passed_over
from fastmr.formats.source import Input, Source
from fastmr.records.kept import Batches, fewer
from fastmr.records.shape import Records, made, no_records
from fastmr.runtime.execute import Outcome
from fastmr.runtime.reports import overall_counters
from fastmr.storage import base_name
from fastmr.storage.files import ScratchSpace
from fastmr.threads import ordered_map

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

_ROWS_PER_THREAD = 100_000  # Fewer are converted sooner than a thread could start.


class Result(Input):
    """A finished run. Iterating gives its (key, value) pairs, part by part, as often as you like.

    It can be the input of another job.
    """

    def __init__(self, outcome: Outcome) -> None:
        last = outcome.stages[-1]
        self.steps = outcome.stages
        """For each job of a pipeline, its own `counters`, `tasks`, `seconds` and `plan`."""
        self.counters = overall_counters(outcome.stages)
        """Hadoop's counters, by Hadoop's names, and the job's own as `group/name`.

        For a pipeline, Hadoop's are those of its last job, and the others are added up.
        """
        self.named = {name: Result(own) for name, own in outcome.named.items()}
        """What the steps wrote to each named output."""
        self.passed_over = passed_over(self.counters, outcome.inputs.hidden)
        """Whatever in the input was left out, or read as missing, and how much of it."""
        self.notes = [note for stage in outcome.stages for note in stage.notes]
        """If the run was long, why any of its Python steps was not compiled."""
        self.parts = outcome.parts
        """The paths of the part files, if the run had an output folder."""
        self.tasks = last.tasks
        """A report on each task."""
        self.seconds = last.seconds
        """How long each phase took."""
        self.plan = last.plan
        """How the job was run: "fold" or "sort"."""
        self._is_typed = outcome.output_format in ("parquet", "sequence")
        self._size = outcome.records
        self._shape = outcome.shape
        self._kept = outcome.batches
        self._inputs = outcome.inputs
        self._threads = min(outcome.workers, outcome.records // _ROWS_PER_THREAD)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return (pair for records in self.as_batches() for pair in records.pairs())

    def __repr__(self) -> str:
        from fastmr.display import Grid

        return "\n".join([*Grid.preview(self._previewed()).lines(), f"[{self._caption()}]"])

    def _repr_html_(self) -> str:
        from fastmr.display import Grid

        return Grid.preview(self._previewed()).html(self._caption())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pa.Table:
        """A table with a typed column for each key field and each value."""
        from fastmr.records import arrow_tables

        if self._kept is None and self.parts and base_name(self.parts[0]).endswith(".parquet"):
            import pyarrow.parquet as pq

            from fastmr.storage.remote import open_file

            return arrow_tables.joined([pq.read_table(open_file(path)) for path in self.parts])
        batches = self.as_batches()
        kept = fewer(batches.kept if isinstance(batches, Batches) else batches)
        tables = ordered_map(lambda batch: arrow_tables.table_of(made(batch)), kept, self._threads)
        return arrow_tables.joined(list(tables))

    def to_pandas(self, *, decimals: bool = False) -> pd.DataFrame:
        """Exact decimals become floats, unless `decimals` asks for `Decimal` objects."""
        from fastmr.records.arrow_tables import to_pandas

        frame: pd.DataFrame = to_pandas(self.to_arrow(), decimals)
        return frame

    def to_polars(self) -> pl.DataFrame:
        """Decimals of over 38 digits, which Polars lacks, become floats."""
        import polars as pl
        import pyarrow as pa

        from fastmr.records.arrow_tables import with_floats_for

        return pl.DataFrame(with_floats_for(pa.types.is_decimal256, self.to_arrow()))

    def to_csv(self, path: str | os.PathLike[str], *, bom: bool = False, raw: bool = False) -> None:
        """Write one UTF-8 file with a header, which replaces any but an input, whole or not at all.

        Text that a spreadsheet would run as a formula gets an apostrophe in front, with a warning,
        unless `raw`. With `bom`, the file starts with the mark by which Excel knows UTF-8.
        """
        import warnings

        from fastmr.formats.spreadsheet import require_csv_name, write_csv
        from fastmr.storage.guard import check_output

        require_csv_name(path := os.fspath(path))
        check_output(path, self._inputs, overwrite=True)
        if note := write_csv(path, self.as_batches(), bom, raw):
            warnings.warn(note, stacklevel=2)

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        from fastmr.formats.pairs import PairSource

        return PairSource(self.as_batches(), self._shape)

    def as_batches(self) -> Sequence[Records]:
        """The records in the engine's own form. With none, one empty batch shows their shape."""
        if self._kept is None and self._is_typed:
            from fastmr.formats.saved import Saved
            from fastmr.runtime.execute import read_whole

            self._kept = read_whole(Saved(self.parts))
        if self._kept is None:
            raise OutputError(
                "this result was written out, and was too large to be kept in memory as well",
                "read its files, as with KeyValueLines(result.parts); to keep the types, run the "
                'job with no output, with output_format="sequence", or in a Pipeline',
            )
        return self._kept or ([no_records(self._shape)] if self._shape else [])

    def _previewed(self) -> Sequence[Records]:
        return [] if self._kept is None else self.as_batches()

    def _caption(self) -> str:
        parts = len(self.parts)
        place = f" in {counted(parts, 'part')}" if parts else ""
        rows = f"{counted(len(self), 'row')}{place}"
        return "; ".join([rows, *(printable(str(each)) for each in self.passed_over)])
