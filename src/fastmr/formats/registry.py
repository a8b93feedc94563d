"""The formats that fastmr knows by name or by suffix. A new one is a module, and a line here.

Its module is imported only when a job uses it.
"""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from fastmr.conf import Conf
from fastmr.errors import InputError, JobError
from fastmr.formats.output import Format
from fastmr.storage import base_name
from fastmr.storage.codecs import CODECS
from fastmr.tuples import NamedTuple


class Registered(NamedTuple):
    """A class is named by its module under `fastmr.formats`, a colon and its own name."""

    writer: str | None = None  # A `Format`, made from the job's properties.
    reader: str | None = None  # An `Input`, made from paths, with `over(files, conf)`.
    suffixes: tuple[str, ...] = ()  # Bare paths with these are read as tables by `reader`.
    options: tuple[str, ...] | None = ()  # Those of `Csv` that `reader` takes; None for all.
    has_subfolders: bool = False  # Whether a folder of them is read to any depth.
    can_stream: bool = False  # Whether its parts can be written one after another to one file.
    loads_arrow: bool = False


_PACKED = ("", *(f".{codec}" for codec in CODECS), ".zip")
_ALWAYS_ALLOWED = ("allow_missing_columns", "date_format")  # They do no harm where they are idle.

FORMATS = {
    "text": Registered("output:TextFormat", can_stream=True),
    "csv": Registered("csv.output:CsvFormat", "csv.input:Csv", options=None),
    "jsonl": Registered(
        "json.output:JsonLinesFormat",
        "json.input:JsonLines",
        tuple(f"{name}{packed}" for name in (".jsonl", ".ndjson") for packed in _PACKED),
        ("types", "na", "date_format", "on_bad_rows", "save_bad_rows"),
        can_stream=True,
    ),
    "parquet": Registered(
        "parquet.output:ParquetFormat",
        "parquet.input:Parquet",
        (".parquet", ".parq", ".pq"),
        ("allow_missing_columns",),
        has_subfolders=True,
        loads_arrow=True,
    ),
    "sequence": Registered("sequence.output:SequenceFormat"),
    "raw": Registered("fixed:RawFormat", can_stream=True),
}


def format_of(paths: Iterable[str]) -> Registered:
    """The format that any of the files is named for, or else CSV.

    Reading such a file as CSV could only fail, and less clearly.
    """
    names = [path.lower() for path in paths]
    for each in FORMATS.values():
        if each.suffixes and any(name.endswith(each.suffixes) for name in names):
            return each
    return FORMATS["csv"]


def new_reader(of: Registered, paths: Any, options: dict[str, Any]) -> Any:
    assert of.reader is not None
    if of.options is not None:
        if others := options.keys() - {*of.options, *_ALWAYS_ALLOWED}:
            flag = min(others).replace("_", "-")
            raise InputError(f"{of.suffixes[0]} files take no --{flag}", "leave it out")
        options = {name: value for name, value in options.items() if name in of.options}
    return _loaded(of.reader)(paths, **options)


def part_suffix(path: str) -> str | None:
    """What follows the number in the name of a job's part, less any codec's. None for other files.

    >>> [part_suffix(name) for name in ("out/part-r-00001", "part-00000.csv.gz", "parts.csv")]
    ['', '.csv', None]
    """
    stem, dot, rest = base_name(path).partition(".")
    start, _, number = stem.rpartition("-")
    is_part = start == "part" or start.endswith(("-m", "-r"))  # Or a named output's.
    if not is_part or len(number) < 5 or not number.isdigit():
        return None
    first, _, last = (dot + rest).rpartition(".")
    return first if last in CODECS else dot + rest


def new_writer(name: str, conf: Conf) -> Format:
    writers = {known: each.writer for known, each in FORMATS.items() if each.writer}
    if not isinstance(name, str) or name not in writers:
        *others, last = writers
        raise JobError(f"output_format must be {', '.join(others)} or {last}, not {name!r:.60}")
    writer: Format = _loaded(writers[name])(conf)
    return writer


def _loaded(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(import_module(f"fastmr.formats.{module}"), attribute)
