"""Pickling users' steps so that tracebacks and debuggers can still find their source."""

from __future__ import annotations

import io
import marshal
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType

import cloudpickle

from fastmr.errors import FastMRError, JobError, clipped


def pickled(steps: object) -> bytes:
    stream = io.BytesIO()
    StepPickler(stream).dump(steps)
    return stream.getvalue()


@contextmanager
def sending_to(place: str) -> Iterator[None]:
    """Raise a failure to pickle in the block as a fault of the job."""
    try:
        yield
    except FastMRError:
        raise
    except Exception as error:
        raise JobError(
            f"the job cannot be sent to {place}: {clipped(str(error), 200)}",
            "open files, locks and connections inside the step, as in a setup method",
        ) from error


class StepPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """cloudpickle itself renames the file of all code in a script or notebook `<dynamic-code>`."""

    def reducer_override(self, given: object) -> object:
        if isinstance(given, CodeType):
            return marshal.loads, (marshal.dumps(given),)
        return super().reducer_override(given)
