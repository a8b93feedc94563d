"""A profile's loads over several reducer counts, in every form that the lab reports."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from fastmr.lab.advice.causes import diagnose
from fastmr.lab.advice.counts import Choice, choose
from fastmr.lab.advice.rules import Advice
from fastmr.lab.loads import Loads
from fastmr.lab.report import terminal

if TYPE_CHECKING:
    import pyarrow as pa

    from fastmr.lab.profile.profile import Profile


class Sweep:
    """The `Loads` of each count, in rising order. It prints as bars, or as a notebook's page."""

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
        """The count to use, which is the same for every sweep, and a verdict on `focus`."""
        reducers, sentences = self._choice
        reasons, cause, cure = [sentences], None, None
        judged = self.focus if self.focus and self.focus.reducers > 1 else self._loads_at(reducers)
        if judged and judged.reducers > 1 and self.profile.records:
            verdict, cause, cure = diagnose(self.profile, judged)
            reasons.append(verdict)
        if not self.slots and self.profile.records:
            reasons.append("Give --slots N to fit the count to a cluster that runs N at once.")
        return Advice(reducers, reasons, cause, cure)

    @cached_property
    def focus(self) -> Loads | None:
        """The loads to show in full: those of the count that the user most likely has in mind."""
        if len(self) == 1:
            return self._loads_at(self[0].reducers)
        own, advised = self.profile.job.num_reducers, self._choice.reducers
        wanted = [own if own in self.counts else None, advised]
        for count in wanted:
            if count != 1 and (loads := self._loads_at(count)):
                return loads
        # A single reducer shows no skew, so the largest count tells more.
        return next((loads for loads in reversed(self._loads) if loads.records), None)

    @cached_property
    def _choice(self) -> Choice:
        return choose(self.profile, self.slots)

    def _loads_at(self, count: int | None) -> Loads | None:
        loads = self.profile.loads(count or 0)
        return loads if loads.records else None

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
