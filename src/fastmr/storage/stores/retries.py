"""The one place where a failed request to a store is tried again."""

from __future__ import annotations

import logging
import random
import time
from collections.abc import Callable
from typing import Literal, TypeAlias, TypeVar

from fastmr.threads import pause

T = TypeVar("T")

# A store that has never answered is more often mistyped than down, so that fault is "doubtful".
Fault: TypeAlias = Literal["passing", "doubtful", "lasting"]


class BackOff:
    """In seconds. Each wait is up to twice as long as the one before."""

    first_wait = 0.1
    longest_wait = 20.0
    patience = 300.0
    short_patience = 15.0  # For doubtful faults, and for tidying up.
    silence = 10.0  # After so long, a warning says what the job is waiting for.


BACK_OFF = BackOff()

_dice = random.SystemRandom()  # A job may seed the usual one, and all tasks would retry in step.
_warned = float("-inf")


def retried(
    request: Callable[[], T], judge: Callable[[Exception], Fault], is_tidying: bool = False
) -> T:
    """Make a request that is safe to repeat, until it succeeds or patience runs out.

    Tidying goes on even in a task that has been cancelled.
    """
    first_failure, wait, tries = None, BACK_OFF.first_wait, 0
    while True:
        tries += 1
        try:
            return request()
        except Exception as error:
            if (fault := judge(error)) == "lasting":
                raise
            first_failure = first_failure or time.monotonic()
            waited = time.monotonic() - first_failure
            is_short = is_tidying or fault == "doubtful"
            if waited >= (BACK_OFF.short_patience if is_short else BACK_OFF.patience):
                raise OSError(f"gave up after {tries} tries in {waited:.0f} s: {error}") from None
            if waited >= BACK_OFF.silence and not is_short:
                _warn(error)
        (time.sleep if is_tidying else pause)(_dice.uniform(wait / 2, wait))
        wait = min(2 * wait, BACK_OFF.longest_wait)


def _warn(error: Exception) -> None:
    """Only the error's kind is shown, since its text may hold credentials."""
    global _warned
    if time.monotonic() - _warned > BACK_OFF.patience / 5:
        _warned = time.monotonic()
        logging.getLogger("fastmr").warning(
            "fastmr: remote storage keeps failing (%s); each request is tried for up to %d s",
            type(error).__name__,
            BACK_OFF.patience,
        )
