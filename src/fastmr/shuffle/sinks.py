"""Collectors that a worker's native loop can feed."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from fastmr._core import Operator
from fastmr.records.shape import Shape
from fastmr.shuffle.collectors import Collector
from fastmr.shuffle.run_set import Partitioned


class NativeCollector(Collector):
    @abstractmethod
    def sink(self, shape: Shape) -> list[Operator]:
        """The last operators of the loop. The first takes key columns, then value columns."""

    @abstractmethod
    def drain(self, loop: Iterator[Any], threads: int) -> Partitioned:
        """Run the loop to its end. It yields what the last operator adds to its list `ready`."""
