"""Text files cut into splits of so many lines, as Hadoop's NLineInputFormat cuts them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise

from fastmr._core import Scan
from fastmr.conf import Conf
from fastmr.errors import InputError, JobError
from fastmr.formats.source import Input, Source, Split
from fastmr.formats.splits import MAX_SPLITS, files_of
from fastmr.formats.text.blocks import ANYWHERE, TextFile
from fastmr.formats.text.lines import LONGEST_LINE, LineSource
from fastmr.storage.files import InputFile, Paths, ScratchSpace


class NLines(Input):
    """Text files with a map task for every `n` lines. A mapper gets an offset and a line."""

    def __init__(self, paths: Paths, n: int = 1) -> None:
        if not isinstance(n, int) or n < 1:
            raise JobError(f"the lines for each map task must be 1 or more, not {n!r:.40}")
        self.paths = paths
        self.n = n

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return _NLineSource(files_of(self.paths, conf, scratch), conf, self.n)


class _NLineSource(LineSource):
    def __init__(self, files: list[InputFile], conf: Conf, n: int) -> None:
        super().__init__(files, conf)
        self._n = n

    def splits(self) -> list[Split]:
        found = (s for number, file in enumerate(self.files) for s in self._cut(number, file))
        splits = list(islice(found, MAX_SPLITS + 1))
        if len(splits) > MAX_SPLITS:
            raise JobError(
                f"a task for every {self._n:,} lines would make over {MAX_SPLITS:,} map tasks",
                "give each more lines",
            )
        return sorted(splits, key=lambda split: -split.length)

    def _cut(self, number: int, file: InputFile) -> Iterator[Split]:
        if file.codec:  # Hadoop counts the line ends among its compressed bytes, and loses lines.
            raise InputError(
                f"{file.name}: is compressed, so it cannot be cut after a number of lines",
                "decompress it, or read it with Lines",
            )
        # A split reads the lines that begin after its start, so each starts a byte early.
        for start, stop in pairwise(self._edges(file)):
            first = max(0, start - 1)
            yield Split(number, first, stop - 1 - first, file)

    def _edges(self, file: InputFile) -> Iterator[int]:
        """Where every nth line begins, and then the file's end."""
        skip = 0
        with TextFile(file, None, LONGEST_LINE) as text:
            for block in text.blocks(0, ANYWHERE, Scan):
                yield from block.scan.offsets(block.offset).values[skip :: self._n]
                skip = (skip - block.scan.rows) % self._n
        yield file.size
