"""Runs a job's source in the interpreter and compiled, and tells what each run gave."""

import linecache
import os
import re
import types
from functools import lru_cache
from itertools import count
from typing import NamedTuple
from unittest import mock

import fastmr as mr
from fastmr.compiler import loading, machine
from fastmr.compiler.linking import LinkedCode
from fastmr.compiler.source import texts
from fastmr.steps.python.compiled.life import Life
from fastmr.steps.python.trial import Trial

IMPORTS = """\
import bisect, csv, functools, heapq, io, itertools, json, math, operator, re, statistics, string
from datetime import UTC, date, datetime, timedelta
from collections import Counter, defaultdict, deque
import os
import fastmr as mr
from fastmr import java
"""
_numbers = count()


class Comparison(NamedTuple):
    interpreted: object
    compiled: object
    native_records: int
    other_records: int
    obstacles: set


def outcome(source, input, compile_):
    """Each run has a module of its own, since steps may change their globals."""
    name, text = f"<job {next(_numbers)}>", IMPORTS + source
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    module = types.ModuleType("generated")
    try:
        exec(compile(text, name, "exec"), vars(module))
        result = module.job.run(input, workers=1, compile=compile_)
        counters = {}
        for counter, amount in result.counters.items():  # Tasks' functions may share an address.
            counter = re.sub(" at 0x[0-9a-f]+", "", counter)
            counters[counter] = counters.get(counter, 0) + amount
        return [repr(pair) for pair in result], counters
    except mr.JobError as error:
        return [str(error).replace(name, "<job>")], {}
    finally:
        del linecache.cache[name]
        texts.pop(name, None)


def linked(text, is_brief):
    """The code as a command gets it from LLVM's own process."""
    return LinkedCode(machine.object_file(text, is_brief))


def both_ways(source, input, is_brief=False, is_linked=False):
    lives, close = [], Life.close

    def noting(life):
        lives.append((life.compiled, life.interpreted, life.verdict().obstacles))
        close(life)

    interpreted = outcome(source, input, False)
    with (
        mock.patch.object(Life, "close", noting),
        mock.patch.dict(os.environ, FASTMR_COMPILE_EAGERLY="1"),
        mock.patch.object(Trial, "seconds", 0 if is_brief else float("inf")),
        mock.patch.object(loading, "_made", lru_cache(linked) if is_linked else loading._made),
    ):
        compiled = outcome(source, input, "auto")
    native, others, obstacles = zip(*lives, strict=True) if lives else ((), (), ())
    reasons = {each.reason for listed in obstacles for each in listed}
    return Comparison(interpreted, compiled, sum(native), sum(others), reasons)


def first_difference(comparison):
    """None if there is none."""
    (pairs, counters), (other_pairs, other_counters) = comparison[:2]
    for expected, found in zip([*pairs, None], [*other_pairs, None], strict=False):
        if expected != found:
            return f"CPython gives {expected!s:.600}\nand native code {found!s:.600}"
    return None if counters == other_counters else f"{counters}\n{other_counters}"
