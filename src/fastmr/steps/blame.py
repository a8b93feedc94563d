"""Reporting a fault in a user's code with the record that it was working on."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fastmr._core import BadOutput
from fastmr.errors import FastMRError, JobError, clipped
from fastmr.records.shape import Place

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_CALLS = {
    "mapper": "it is called as mapper(key, value), or for lines as mapper(offset, line)",
    "combiner": "it is called as combiner(key, values)",
    "reducer": "it is called as reducer(key, values)",
    "partitioner": "it is called as partitioner(key, value, num_reducers)",
}


@contextmanager
def blaming(role: str, locate: Callable[[], Place]) -> Iterator[None]:
    """Turn a fault in a user's step into a JobError that names the record, caused by that fault."""
    try:
        yield
    except FastMRError:
        raise
    except BadOutput as error:
        where, line = locate()
        hint = _hint_about_values(error) or error.args[1]
        raise JobError(f"{where}: the {role} {error.args[0]}", hint, line) from None
    except (Exception, SystemExit) as error:
        import traceback

        where, line = locate()
        frames = traceback.extract_tb(error.__traceback__)
        own = [
            f for f in frames if not f.filename.startswith(_PACKAGE) and ".pyx" not in f.filename
        ]
        message = f"{where}: the {role} raised {type(error).__name__}: {clipped(str(error), 300)}"
        is_bad_call = isinstance(error, TypeError) and not own
        failure = JobError(
            message, _CALLS.get(role) if is_bad_call else _hint_about_values(error), line
        )
        failure.traceback = "".join(traceback.format_list(own))
        raise failure from error


def _hint_about_values(error: BaseException) -> str | None:
    if "fastmr._core.Values" in str(error):
        return (
            "values can be read only once, in order, since they may not fit in memory: count "
            "them as you go, or keep them with values = list(values)"
        )
    return None
