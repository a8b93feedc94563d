"""Where a stage's output goes: to files in some format, or to a store of typed records."""

from __future__ import annotations

from typing import TypeAlias

from fastmr.formats.output import Destination
from fastmr.shuffle.stored import RecordStore

Sink: TypeAlias = Destination | RecordStore
