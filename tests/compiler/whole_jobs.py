"""Running a job compiled and interpreted, and requiring the same of both."""

from typing import NamedTuple
from unittest import mock

import fastmr as mr
from fastmr.steps.python.compiled.life import Life


class Ran(NamedTuple):
    outcome: object  # The pairs and counters, or the error.
    plan: str | None
    fell_back: int  # Records and groups that CPython ran, in this process.


def ran(job, given, **options):
    fell_back, leave = [], Life.leave

    def counting(life, count):
        fell_back.append(count * (life.task.temp_folder() is not None))  # Not in a trial.
        leave(life, count)

    with mock.patch.object(Life, "leave", counting):
        try:
            result = job.run(given, **options)
        except mr.JobError as error:
            return Ran((str(error), error.traceback), None, sum(fell_back))
    return Ran((ascii(list(result)), result.counters), result.plan, sum(fell_back))


def agree(job, given, fell_back=0, **options):
    """`fell_back` is how often CPython may be needed, or None for any number of times."""
    native, plain = (ran(job, given, compile=choice, **options) for choice in (True, False))
    assert native.outcome == plain.outcome, f"{native.outcome!s:.2000}\n{plain.outcome!s:.2000}"
    assert fell_back is None or native.fell_back == fell_back, native.fell_back
    return native


def mapped(mapper, values, fell_back=0):
    """The outcome of a job that only maps."""
    return agree(mr.Job(mapper, num_reducers=0), list(enumerate(values)), fell_back).outcome


def written(folder, lines, name="input.txt"):
    path = folder / name
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
    return path
