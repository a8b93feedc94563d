"""A record of what a job's input paths stood for, so that no output can take an input's place."""

from __future__ import annotations

import re
from collections.abc import Sequence

from fastmr import storage
from fastmr.tuples import NamedTuple

STAGING_PREFIX = "_temporary-"  # Of the subfolder in which a job works on an output at a URL.

# Hidden files and folders that tools keep beside data, and that nobody means as input.
_BOOKKEEPING = (
    r"_SUCCESS|_(common_)?metadata|_logs|_temporary.*|_(started|committed)_.*|_fastmr.*|__MACOSX"
    r"|__pycache__|_spark_metadata|\._.*|\.~lock\..*|.*\.(crc|sw[a-p])|\.nfs.*|\.fastmr-.*"
    r"|\.(DS_Store|git.*|hg.*|svn|keep|directory|ipynb_checkpoints|(hive|spark)-staging.*)"
)


def is_hidden(name: str) -> bool:
    return name.startswith(("_", ".")) and name not in (".", "..")


def matches(name: str, pattern: str) -> bool:
    from fnmatch import fnmatchcase

    return fnmatchcase(name, pattern.replace("[^", "[!"))


class _Search(NamedTuple):
    """A folder that was searched for input: for what `pattern` matches, or with none, for files."""

    folder: str
    pattern: Sequence[str]  # A name for each level.
    recursive: bool


class Inputs:
    """It is filled in while the inputs are listed."""

    def __init__(self) -> None:
        self.paths: list[str] = []  # Of the files. Standard input is "-".
        self.has_pipe = False
        self._searches: list[_Search] = []
        self.hidden: list[str] = []  # What was passed over, though it may well be data.

    def add_file(self, entry: storage.Entry) -> None:
        self.paths.append("-" if entry.path == "-" else storage.absolute(entry.path))
        self.has_pipe |= entry.kind == "stream"

    def add_search(self, folder: str, pattern: Sequence[str], recursive: bool) -> None:
        self._searches.append(_Search(storage.absolute(folder), pattern, recursive))

    def pass_over(self, entry: storage.Entry) -> None:
        is_empty = entry.kind != "folder" and not entry.size
        if not is_empty and not re.fullmatch(_BOOKKEEPING, storage.base_name(entry.path)):
            self.hidden.append(storage.name_of(entry.path))

    def search_deeper(self) -> None:
        """Note that subfolders would have been read too, had there been any."""
        self._searches = [search._replace(recursive=True) for search in self._searches]

    def would_include(self, path: str) -> bool:
        """Whether the same paths would give a file at `path` too, if there were one."""
        place = storage.resolved(path)
        for folder, pattern, recursive in self._searches:
            start = storage.resolved(folder).rstrip("/") + "/"
            if place.startswith(start) and _finds(
                pattern, place[len(start) :].split("/"), recursive
            ):
                return True
        return False


def _finds(pattern: Sequence[str], names: Sequence[str], recursive: bool) -> bool:
    if not names:
        return not pattern
    if not pattern:
        return (recursive or len(names) == 1) and not any(map(is_hidden, names))
    first, rest = pattern[0], pattern[1:]
    if first == "**":
        return _finds(rest or ["*"], names, recursive) or (
            not is_hidden(names[0]) and _finds(pattern, names[1:], recursive)
        )
    is_match = names[0] == first or (not is_hidden(names[0]) and matches(names[0], first))
    return is_match and _finds(rest, names[1:], recursive)
