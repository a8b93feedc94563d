"""A profile's loads over several reducer counts, in every form that the lab reports."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fastmr.lab.advice.counts import advise_on, counts_to_consider
from fastmr.lab.advice.rules import Advice
from fastmr.lab.loads import Loads
from fastmr.lab.report import terminal

if TYPE_CHECKING:
    import pyarrow as pa

    from fastmr.lab.profile.profile import Profile


class Sweep:
    """The `Loads` of each count, rising. It prints as bars, and is a page in a notebook."""

    def __init__(self, profile: Profile, loads: list[Loads], slots: int | None = None) -> None:
        self.profile = profile
        self.slots = slots
        self._loads = loads

    def __len__(self) -> int:
        return len(self._loads)

    def __iter__(self) -> Iterator[Loads]:
        return iter(self._loads)

    def __getitem__(self, position: int) -> Loads:
        return self._loads[position]

    def __repr__(self) -> str:
        return terminal.sweep_text(self)

    @property
    def counts(self) -> list[int]:
        return [loads.reducers for loads in self]

    @cached_property
    def advice(self) -> Advice:
        considered = counts_to_consider(self.profile, self.counts, self.slots)
        return advise_on(self.profile, self.counts, self.profile.loads_of(considered), self.slots)

    @property
    def focus(self) -> Loads | None:
        """The loads to show in full: the only count's, or else the advised count's."""
        count = self[0].reducers if len(self) == 1 else self.advice.reducers
        loads = self.profile.loads(count) if count else None
        return None if loads is None or loads.rejected else loads

    def to_dict(self) -> dict[str, Any]:
        """What `fastmr skew --json` prints."""
        profile = self.profile
        return {
            "basis": profile.basis,
            "keys": profile.num_keys,
            "records": profile.records,
            "bytes": profile.bytes,
            "floor": profile.floor,
            "hottest": [
                {"key": key.text, "records": key.records, "bytes": key.bytes}
                for key in profile.hottest()
            ],
            "sweep": [
                loads.to_dict() | {"hottest_parts": profile.parts_of_hottest(loads.reducers)}
                for loads in self
            ],
            "advice": self.advice._asdict(),
        }

    def to_arrow(self) -> pa.Table:
        """A row for each reducer of each count: reducers, part, keys, records, bytes."""
        import pyarrow as pa

        return pa.concat_tables([loads.to_arrow() for loads in self])

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """A page that needs no other file and no network. It is also written to `path`."""
        from fastmr.lab.report import page

        return page.save(page.sweep_page(self), path, self.profile.inputs)

    def _repr_html_(self) -> str:
        from fastmr.lab.report import page

        return page.framed(self.to_html())
