"""Whether a step can be pickled, as it must be if it turns out to need worker processes."""

from __future__ import annotations

import re
from abc import ABC
from argparse import Namespace
from collections.abc import Iterable
from functools import partial
from types import FunctionType, GetSetDescriptorType, MethodType, ModuleType, NoneType
from typing import Any

_PLAIN = {NoneType, bool, int, float, str, bytes, re.Pattern, GetSetDescriptorType}


def can_be_pickled(step: object) -> bool:
    if _is_plain(step):  # That spares most jobs the import of cloudpickle, which is slow.
        return True
    from fastmr.steps.python.step_pickle import pickled

    try:
        pickled(step)
    except Exception:
        return False
    return True


def _is_plain(step: object) -> bool:
    """Whether all that it can reach is code, constants and containers of them."""
    waiting, seen = [step], {}
    while waiting:
        given = waiting.pop()
        if type(given) not in _PLAIN and id(given) not in seen:
            seen[id(given)] = given
            if (parts := _parts_of(given)) is None:
                return False
            waiting += parts
    return True


def _parts_of(given: Any) -> Iterable[object] | None:
    """What would be pickled with it, or None if that is not known."""
    kind = type(given)
    if kind in (tuple, list, set, frozenset, dict):
        return [*given, *given.values()] if kind is dict else given
    if kind is MethodType:
        return given.__func__, given.__self__
    if kind is partial:
        return given.func, given.args, given.keywords
    if kind is FunctionType:
        own = given.__module__.startswith("fastmr.") if given.__module__ else False
        named = {} if own else given.__globals__
        try:
            cells = [cell.cell_contents for cell in given.__closure__ or ()]
        except ValueError:  # One has no value yet.
            return None
        used = (content for name, content in named.items() if not name.startswith("__"))
        return [*cells, *used, given.__defaults__, given.__kwdefaults__, vars(given)]
    if isinstance(given, type):
        is_imported = given.__module__ != "__main__" and "<locals>" not in given.__qualname__
        return () if is_imported else (*given.__bases__, *vars(given).values())
    if kind is ModuleType:
        return ()
    if kind is Namespace:
        return [*vars(given).values()]
    if _is_ours(kind) and isinstance(given, tuple):
        return kind, *given
    has_only_attributes = kind is not object and all(map(_is_ours, kind.__mro__[:-1]))
    return (kind, given.__getstate__()) if has_only_attributes else None


def _is_ours(kind: type) -> bool:
    return kind is ABC or kind.__module__.partition(".")[0] in ("fastmr", "__main__")
