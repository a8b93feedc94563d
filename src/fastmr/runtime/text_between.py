"""Text files between two jobs of a pipeline, as a chain of Hadoop Streaming jobs has them."""

from __future__ import annotations

import os
import weakref
from collections.abc import Sequence

from fastmr.conf import Conf
from fastmr.formats.output import Destination, Part, TextFormat
from fastmr.formats.source import Input, Source
from fastmr.formats.text.lines import LineSource
from fastmr.plan.stage import Stage
from fastmr.storage.files import InputFile, ScratchSpace
from fastmr.storage.scratch import Scratch

TEXT_BETWEEN = "fastmr.pipeline.text"  # True: the next job reads this one's output as lines.


def is_wanted(stage: Stage) -> bool:
    return stage.conf.flag(TEXT_BETWEEN, False)


def destination(scratch: Scratch, stage: Stage) -> Destination:
    return Destination(scratch.folder, TextFormat(stage.conf), False, 0)


class TemporaryLines(LineSource):
    """Its files may go as soon as the stage that reads them has finished."""


class WrittenLines(Input):
    """The parts that a job wrote. If they have an `own` folder, it lasts as long as this does."""

    def __init__(self, parts: Sequence[Part], own: Scratch | None = None) -> None:
        self._files = [
            InputFile(str(part.path), part.name, part.size, _codec_of(part))
            for part in sorted(parts, key=lambda part: part.name)
        ]
        self._is_lasting = bool(own and weakref.finalize(self, own.__exit__))

    def open(self, conf: Conf, scratch: ScratchSpace) -> Source:
        return (LineSource if self._is_lasting else TemporaryLines)(self._files, conf)


def _codec_of(part: Part) -> str | None:
    return os.path.splitext(part.name)[1][1:] or None
