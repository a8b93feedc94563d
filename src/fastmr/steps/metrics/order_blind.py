"""Telling from a function's bytecode that the order of its arrays cannot change its result.

That holds if it only ever asks them for their size, their extremes, their quantiles or a sorted
copy. Any other use, and any instruction that is not known here, is taken to see the order.
"""

from __future__ import annotations

import builtins
import dis
from collections.abc import Sequence
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np

_ATTRIBUTES = ("max", "min", "size", "shape")
_FUNCTIONS = (
    *(len, max, min, np.max, np.min, np.ptp),
    *(np.median, np.percentile, np.quantile, np.sort, np.unique),
)
_GET_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_CONSTANT = ("LOAD_CONST", "LOAD_SMALL_INT")
_NO_EFFECT = ("PRECALL", "PUSH_NULL")


def is_order_blind(function: Any, arrays: int) -> bool:
    """The first `arrays` of its parameters are the arrays."""
    code = function.__code__
    names = set(code.co_varnames[:arrays])
    if arrays > code.co_argcount or names & set(code.co_cellvars):
        return False
    steps = _steps_of(code)
    for at, step in enumerate(steps):
        used = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        if step.opcode not in dis.haslocal or not names.intersection(used):
            continue
        # One instruction may load two names, and only the second meets what follows.
        if not step.opname.startswith("LOAD_FAST") or names.intersection(used[:-1]):
            return False
        following = steps[at + 1]
        if following.opname in _GET_ATTRIBUTE and following.argval in _ATTRIBUTES:
            continue
        called = _called_with(function, steps, at) if len(used) == 1 else None
        if not any(called is each for each in _FUNCTIONS):
            return False
    return True


@lru_cache
def _steps_of(code: CodeType) -> Sequence[dis.Instruction]:
    steps = dis.get_instructions(code)
    return [step for step in steps if step.opname not in _NO_EFFECT or step.is_jump_target]


def _called_with(function: Any, steps: Sequence[dis.Instruction], at: int) -> Any:
    """What `name(array)` or `np.name(array)` calls. A quantile also has a constant."""
    has_constant = steps[at + 1].opname in _CONSTANT
    call, is_attribute = at + 1 + has_constant, steps[at - 1].opname in _GET_ATTRIBUTE
    first = at - 1 - is_attribute
    if (
        (steps[call].opname, steps[call].arg) != ("CALL", 1 + has_constant)
        or steps[first].opname != "LOAD_GLOBAL"
        or any(step.is_jump_target for step in steps[first + 1 : call + 1])
    ):
        return None
    name = steps[first].argval
    found = function.__globals__.get(name, getattr(builtins, name, None))
    if is_attribute:
        found = getattr(np, steps[at - 1].argval, None) if found is np else None
    takes_a_share = found is np.percentile or found is np.quantile
    return found if takes_a_share == has_constant else None
