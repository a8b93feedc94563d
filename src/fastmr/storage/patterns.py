"""Path patterns, on any storage: `*`, `?`, `[a-z]`, `[^a-z]`, `{this,that}` and `**`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from fastmr import storage
from fastmr.storage import Entry
from fastmr.storage.inputs import Inputs, is_hidden, matches


def is_pattern(path: str) -> bool:
    return any(mark in storage.split_query(path)[0] for mark in "*?[{")


def fixed_folder(pattern: str) -> str:
    """The folder above the first name that is a pattern.

    >>> fixed_folder("sales/year=*/{jan,feb}.csv")
    'sales'
    """
    return re.split(r"[*?[{]", storage.split_query(pattern)[0])[0].rpartition("/")[0]


def expand(pattern: str, inputs: Inputs, recursive: bool) -> list[Entry]:
    """What matches `pattern`, each once, by name. With `**`, only files match."""
    location, query = storage.split_query(pattern)
    found: set[Entry] = set()
    hidden: set[Entry] = set()
    for choice in _choices(location):
        names = choice.rstrip("/").split("/")
        fixed = next((i for i, name in enumerate(names) if is_pattern(name)), len(names) - 1)
        root = "".join(f"{name}/" for name in names[:fixed]) + query
        inputs.add_search(root, names[fixed:], recursive)
        found.update(
            entry
            for entry in _matches(root, names[fixed:], hidden)
            # A folder's files match too, and would otherwise be read twice.
            if not (entry.kind == "folder" and "**" in names)
        )
    hidden.update(entry for entry in found if is_hidden(storage.base_name(entry.path)))
    for entry in sorted(hidden):
        inputs.pass_over(entry)
    return sorted(found - hidden)


def _choices(pattern: str) -> Iterator[str]:
    """Spell out braces.

    >>> list(_choices("{jan,feb}.csv"))
    ['jan.csv', 'feb.csv']
    """
    group = re.search(r"\{([^{}]*)\}", pattern)
    if group is None:
        yield pattern
        return
    for choice in group[1].split(","):
        yield from _choices(pattern[: group.start()] + choice + pattern[group.end() :])


def _matches(folder: str, names: list[str], hidden: set[Entry]) -> Iterator[Entry]:
    name, *rest = names
    if name == "**":
        yield from _matches(folder, rest or ["*"], hidden)
        name, rest = "*", names
    for entry, is_literal in _matches_in(folder, name):
        if rest and entry.kind != "folder":
            continue
        if is_hidden(storage.base_name(entry.path)) and not is_literal:
            hidden.add(entry)
        elif rest:
            yield from _matches(entry.path, rest, hidden)
        else:
            yield entry


def _matches_in(folder: str, pattern: str) -> list[tuple[Entry, bool]]:
    """The entries, and whether each has the pattern itself as its name."""
    if literal := storage.status(storage.join(folder, pattern)):
        return [(literal, True)]
    if not is_pattern(pattern) or not storage.status(folder or "."):
        return []
    return [
        # A broken link is kept, so that reading it fails aloud.
        (entry or Entry(storage.join(folder, name), "file", 0), False)
        for name, entry in storage.children(folder).items()
        if matches(name, pattern)
    ]
