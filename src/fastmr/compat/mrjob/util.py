"""`mrjob.util`: the helpers that jobs and their tests use."""

from __future__ import annotations

import os
import shlex
from collections.abc import Hashable, Iterable, Iterator
from typing import IO, Any

_LITERAL_NAMES = {"set": set, "range": range, "xrange": range}

shlex_split = shlex.split


def cmd_line(arguments: Iterable[object]) -> str:
    """The words as one line for a shell."""
    return shlex.join(map(str, arguments))


def expand_path(path: str | None) -> str | None:
    return path and os.path.expanduser(os.path.expandvars(path))


def file_ext(name: str) -> str:
    """All of a file's suffixes.

    >>> file_ext("logs.tar.gz"), file_ext(".profile")
    ('.tar.gz', '')
    """
    _, dot, suffixes = name.lstrip(".").partition(".")
    return dot + suffixes


def random_identifier() -> str:
    return os.urandom(8).hex()


def safeeval(
    expression: str | bytes,
    globals: dict[str, Any] | None = None,
    locals: dict[str, Any] | None = None,
) -> Any:
    """The value that a `repr` stands for. Unless names are given, no code in it is run."""
    if globals or locals:
        return eval(expression, {"__builtins__": _LITERAL_NAMES, **(globals or {})}, locals)
    import ast

    return ast.literal_eval(expression if isinstance(expression, str) else expression.decode())


def to_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cut chunks of bytes into lines. An empty chunk ends a file, and so ends its last line."""
    rest = b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line + b"\n" for line in lines)
        if rest and not chunk:
            yield rest
            rest = b""
    if rest:
        yield rest


def unique(items: Iterable[Hashable]) -> Iterator[Hashable]:
    return iter(dict.fromkeys(items))


def log_to_null(name: str | None = None) -> None:
    import logging

    logging.getLogger(name).addHandler(logging.NullHandler())


def log_to_stream(
    name: str | None = None,
    stream: IO[str] | None = None,
    format: str | None = None,
    level: int | None = None,
    debug: bool = False,
) -> None:
    import logging

    handler, logger = logging.StreamHandler(stream), logging.getLogger(name)
    handler.setFormatter(logging.Formatter(format))
    handler.setLevel(level or (logging.DEBUG if debug else logging.INFO))
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
