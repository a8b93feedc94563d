"""Loops over the runs of many partitions at once, so that a small run costs no Python object.

Runs are described as in a run set's index: run `i` is of `partitions[i]`, and holds the records
from `starts[i]` up to `starts[i + 1]`.
"""

from array import array
from typing import final

from fastmr._core import Batch, Column

def add_run_sizes(
    partitions: array[int],
    starts: array[int],
    record_size: int,
    first: int,
    sizes: array[int],
    counts: array[int],
) -> None:
    """Add each run's bytes to `sizes`, and 1 to `counts`. Both begin with partition `first`."""

def add_hadoop_sizes(
    key_sizes: Column,
    bounds: Column,
    value_sizes: Column,
    starts: array[int],
    sizes: array[int],
) -> None:
    """Add to the size in Hadoop of each of a batch's runs."""

@final
class RunPile:
    """Copies of small runs, end to end."""

    def extend(self, batch: Batch, start: int, stop: int) -> None:
        """Copy some records of a batch, which must be all those of their keys."""
    def batch(self) -> Batch:
        """The records as they were added."""
    def end_runs(
        self, partitions: array[int], starts: array[int], hadoop_sizes: array[int]
    ) -> None:
        """Say which runs the records since the last call make up."""
    def merge(self, first: int, stable: bool, key_starts: array[int]) -> Batch:
        """Merge each partition's runs as `Merge` would, with the smallest in Hadoop entering first.

        This uses the runs up. `key_starts` is filled with where the keys of each partition from
        `first` begin in the batch, and then with their end.
        """
