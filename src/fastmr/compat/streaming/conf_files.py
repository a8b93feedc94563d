"""Hadoop's XML files of properties, and the `${name}` variables in properties' values."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from fastmr.compat.streaming.shipping import local_path
from fastmr.conf import CURRENT_NAMES, Conf
from fastmr.errors import JobError, clipped

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_XINCLUDE = "{http://www.w3.org/2001/XInclude}"
_VARIABLE = r"\$\{([^${} ]+)\}"
_DEEPEST = 20  # Of variables within variables, as in Hadoop; and of files within files.
_LONGEST_VALUE = 1 << 20


def read_files(paths: Sequence[str]) -> dict[str, str]:
    """A later value replaces an earlier one, unless that was marked as final."""
    properties: dict[str, str] = {}
    final: set[str] = set()
    for entry in (entry for path in paths for entry in _entries(path, 0)):
        name, value, is_final = (
            entry.findtext(part) or entry.get(part, "") for part in ("name", "value", "final")
        )
        name = CURRENT_NAMES.get(name.strip(), name.strip())
        if name and value and name not in final:
            properties[name] = value
        if is_final == "true":
            final.add(name)
    return properties


def _entries(path: str, depth: int) -> Iterator[Element]:
    from xml.etree import ElementTree

    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ValueError, LookupError, ElementTree.ParseError) as error:
        raise JobError(f"-conf {clipped(path, 200)}: {clipped(str(error), 200)}") from None
    if depth > _DEEPEST:
        raise JobError(f"-conf {clipped(path, 200)}: includes itself", "remove that xi:include")
    return _entries_in(root, path, depth)


def _entries_in(element: Element, path: str, depth: int) -> Iterator[Element]:
    if element.tag == "property":
        yield element
        return
    if element.tag == f"{_XINCLUDE}include":
        included = os.path.join(os.path.dirname(path), local_path(element.get("href", "")))
        if os.path.isfile(included) or element.find(f"{_XINCLUDE}fallback") is None:
            yield from _entries(included, depth + 1)
            return
    for child in element:
        yield from _entries_in(child, path, depth)


def expanded(conf: Conf) -> Conf:
    """Fill in other properties, `${env.NAME}` and the user's name and folders, where they exist.

    >>> expanded(Conf({"year": 2024, "title": "${year}: ${env.NO_SUCH:-none} ${other}"}))["title"]
    '2024: none ${other}'
    """
    return conf.updated({name: _expanded(name, conf) for name in conf if "${" in conf[name]})


def _expanded(name: str, conf: Conf) -> str:
    value = conf[name]
    for _ in range(_DEEPEST):
        if f"${{{name}}}" in value:
            return conf[name]
        filled = re.sub(_VARIABLE, lambda found: _variable(found[1], conf, found[0]), value)
        if filled == value:
            return value
        if len(value := filled) > _LONGEST_VALUE:
            break
    raise JobError(f"the variables in property {clipped(name)} expand without end")


def _variable(name: str, conf: Conf, unknown: str) -> str:
    if found := re.fullmatch(r"env\.([^:-]+)(?:(:?-)(.*))?", name):
        value = os.environ.get(found[1])
        if value is None or (found[2] == ":-" and not value):
            return found[3] if found[2] else unknown
        return value
    if name in ("user.name", "user.home", "user.dir"):  # Java's own properties.
        import getpass

        folders = {"user.home": os.path.expanduser("~"), "user.dir": os.getcwd()}
        return folders.get(name) or getpass.getuser()
    return conf.get(name, unknown)
