"""Keeping pyarrow from importing pandas for a batch mapper that does not use it.

The first time that pyarrow converts any Python value, such as the 3 in `pc.multiply(prices, 3)`,
it imports pandas to ask whether the value is a Series. That takes longer than many jobs do.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow as pa

_is_hidden = False


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def hide() -> None:
    """pyarrow then acts as if pandas were absent, so only a process that is ours may call this."""
    global _is_hidden
    if "pandas" not in sys.modules:
        sys.meta_path.insert(0, refusal := _NoPandas())
        try:
            pa.scalar(0)
        finally:
            sys.meta_path.remove(refusal)
        _is_hidden = True


def call(function: Callable[[Any], Any], batch: Any) -> Any:
    """A call that failed or imported pandas while that was hidden is made again, with it."""
    global _is_hidden
    if _is_hidden:
        with suppress(Exception):
            returned = function(batch)
            if "pandas" not in sys.modules:
                return returned
        with suppress(ImportError):
            pa.nulls(0).to_pandas()  # This makes pyarrow look for pandas again.
        _is_hidden = False
    return function(batch)
