"""The records that a task's steps write to named outputs, gathered by name."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from fastmr._core import Collector, Column, Emitter, Kind
from fastmr.errors import JobError, clipped
from fastmr.records.kept import Kept
from fastmr.records.shape import Records, Shape, joined_records, side_of
from fastmr.thresholds import THRESHOLDS

MOST_NAMES = 100_000

_KEPT_BYTES = 16 << 10  # When the task has ended. There may be very many tasks.
_ANYTHING = Shape(side_of("key", [Kind.OBJECT]), side_of("value", [Kind.OBJECT]))
_LONGEST_NAME = 200  # In bytes, of a folder or a file before its number.

Spill = Callable[[Sequence[Records]], Sequence[Kept]]


class NamedRecords:
    """They stay in the order of writing. With a `spill`, only a few megabytes are in memory."""

    def __init__(self, spill: Spill | None = None) -> None:
        self._spill = spill
        self._emitter = Emitter(Collector("key", [Kind.OBJECT]), Collector("value", [Kind.OBJECT]))
        self._rows: dict[str, list[int]] = {}  # Of those that the emitter has.
        self._held: dict[str, list[Records]] = {}
        self._held_bytes = 0
        self._spilled: dict[str, list[Kept]] = {}  # It has every name.

    def add(self, name: str, key: object, value: object) -> None:
        if not isinstance(name, str) or name not in self._spilled:
            self._admit(name)
        row = self._emitter.count
        is_full = list(self._emitter.emit_all([(key, value)]))
        self._rows.setdefault(name, []).append(row)
        if is_full:
            self._sort_out()

    def extend(self, name: str, batches: Sequence[Records]) -> None:
        """Add whole batches, such as those that a piece of the task wrote."""
        if self._rows:
            self._sort_out()
        self._hold(name, batches)

    def finish(self) -> dict[str, list[Kept]]:
        self._sort_out()
        self._spill_above(_KEPT_BYTES)
        return {name: [*kept, *self._held.get(name, ())] for name, kept in self._spilled.items()}

    def _admit(self, name: str) -> None:
        require_output_name(name)
        if len(self._spilled) >= MOST_NAMES:
            raise JobError(
                f"a task may write to at most {MOST_NAMES:,} named outputs",
                "use fewer names, and keep the rest of the name in the key",
            )
        self._spilled[name] = []

    def _sort_out(self) -> None:
        keys, values, _ = self._emitter.take()
        by_name, self._rows = self._rows, {}
        for name, listed in by_name.items():
            rows = Column.of(Kind.INDEX, listed)
            own = Records(_ANYTHING, [keys[0].take(rows)], [values[0].take(rows)], len(rows))
            self._hold(name, [own.detached()])

    def _hold(self, name: str, batches: Sequence[Records]) -> None:
        if name not in self._spilled:
            self._admit(name)
        self._held.setdefault(name, []).extend(batches)
        self._held_bytes += sum(records.nbytes + 1024 for records in batches)
        self._spill_above(THRESHOLDS.named_output_bytes)

    def _spill_above(self, size: int) -> None:
        if self._spill and self._held_bytes > size:
            held = [(name, joined_records(own)) for name, own in self._held.items()]
            for (name, _), kept in zip(held, self._spill([own for _, own in held]), strict=True):
                self._spilled[name].append(kept)
            self._held, self._held_bytes = {}, 0


def require_output_name(name: object) -> None:
    """A name is a path below the output folder. The task's number is added to its last part."""
    if not isinstance(name, str):
        raise JobError(f"the name of an output must be text, not {name!r:.60}")
    *folders, base = name.split("/")
    for is_wrong, problem in (
        (name in ("", "part"), "that is the name of the job's own parts"),
        ({"", ".", ".."} & set(folders), "it must be a path below the output folder"),
        (not name.isprintable() or "\\" in name, "it has a backslash or a control character"),
        (name.startswith(("_SUCCESS/", "_temporary")), "Hadoop keeps that name for itself"),
        (
            any(len(part.encode(errors="replace")) > _LONGEST_NAME for part in (*folders, base)),
            f"a part of it has over {_LONGEST_NAME} bytes",
        ),
    ):
        if is_wrong:
            raise JobError(
                f'an output cannot be named "{clipped(name, 100)}": {problem}',
                'use a name such as "rejects", or "by/Goa/part" to make folders',
            )
