"""Pickling users' steps so that tracebacks and debuggers can still find their source."""

from __future__ import annotations

import io
import marshal
from types import CodeType

import cloudpickle


def pickled(steps: object) -> bytes:
    stream = io.BytesIO()
    _KeepingFileNames(stream).dump(steps)
    return stream.getvalue()


class _KeepingFileNames(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle itself renames the file of all code in a script or notebook `<dynamic-code>`."""

    def reducer_override(self, given: object) -> object:
        if isinstance(given, CodeType):
            return marshal.loads, (marshal.dumps(given),)
        return super().reducer_override(given)
