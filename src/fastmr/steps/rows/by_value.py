"""Writing rows to a folder for each value of some columns, named as Hive names them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import pairwise

from fastmr.records.columns import printed
from fastmr.records.kept import sliced
from fastmr.records.schema import Schema
from fastmr.records.shape import Records, Reduced
from fastmr.steps.base import Shuffled, Stretch
from fastmr.steps.rows.packed import Unpacking, unpacked
from fastmr.steps.task import Task
from fastmr.threads import ordered_map

_MISSING = "__HIVE_DEFAULT_PARTITION__"
_RESERVED = frozenset("\"#%'*/:=?\\[]^{")


def folder_name(column: str, value: str | bytes | None) -> str:
    """
    >>> folder_name("time", "9:30"), folder_name("region", "")
    ('time=9%3A30', 'region=__HIVE_DEFAULT_PARTITION__')
    """
    text = value.decode("utf-8", "surrogateescape") if isinstance(value, bytes) else value
    return f"{_escaped(column)}={_escaped(text) if text else _MISSING}"


def _escaped(text: str) -> str:
    def codes(character: str) -> str:
        return "".join(f"%{byte:02X}" for byte in character.encode("utf-8", "surrogateescape"))

    return "".join(c if c.isprintable() and c not in _RESERVED else codes(c) for c in text)


class ByValue(Unpacking):
    """Each group goes to a named output, and nothing to the job's own."""

    def reduce(
        self, stretches: Iterator[Stretch], shuffled: Shuffled | None, task: Task
    ) -> Iterator[Reduced]:
        assert shuffled is not None
        named = partial(_named_rows, shuffled.schema)
        with closing(ordered_map(named, stretches, shuffled.threads)) as each:
            for groups in each:
                for name, records in groups:
                    task.write_records(name, records)
        yield from ()


def _named_rows(schema: Schema, stretch: Stretch) -> Sequence[tuple[str, Records]]:
    keys, batch = schema.by_group(stretch.gather())
    rows = unpacked(batch.values[-1], schema.shape.value.fields[-1])
    names = [field.name for field in schema.shape.key.fields]
    texts = [printed(key).with_validity(key.validity).to_list() for key in keys]
    folders = ("/".join(map(folder_name, names, values)) for values in zip(*texts, strict=True))
    spans = pairwise(batch.bounds.to_list())
    return [
        (f"{folder}/part", sliced(rows, *span).detached())
        for folder, span in zip(folders, spans, strict=True)
    ]
