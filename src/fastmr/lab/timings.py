"""What `bench` measured, and what follows from it for a cluster."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmr.errors import clipped, counted
from fastmr.lab.figures import paragraph, seconds_text, times
from fastmr.lab.loads import imbalance_of
from fastmr.lab.report import terminal
from fastmr.lab.report.timeline import schedule
from fastmr.lab.timed_run import Run
from fastmr.sizes import size_text

if TYPE_CHECKING:
    import pyarrow as pa

    from fastmr.lab.profile.sweep import Sweep


class Spread(NamedTuple):
    low: float
    median: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> Spread:
        ordered, last = sorted(values), len(values) - 1
        return cls(ordered[0], (ordered[last // 2] + ordered[(last + 1) // 2]) / 2, ordered[last])

    def text(self, show: Callable[[float], str]) -> str:
        """The median, and the distance from it to the furthest run."""
        if not self.high:
            return "-"
        furthest = max(self.high - self.median, self.median - self.low) / (self.median or 1)
        return show(self.median) + (f" ±{furthest:.0%}" if self.low < self.high else "")


class Timing(NamedTuple):
    """The runs of one reducer count with one cure. If there are none, `rejected` says why."""

    reducers: int
    cure: str
    runs: list[Run]
    rejected: str | None = None

    @property
    def label(self) -> str:
        return counted(self.reducers, "reducer") + (
            "" if self.cure == "none" else f" ({self.cure})"
        )

    @property
    def typical(self) -> Run:
        """The run of median wall time."""
        return sorted(self.runs, key=lambda run: run.seconds)[(len(self.runs) - 1) // 2]

    @property
    def records(self) -> list[int]:
        """Each reducer's input records, as counted in the run."""
        return [task.records for task in self.typical.reducers]

    def spread(self, measure: str) -> Spread:
        """`measure` is "seconds", "slowest_reducer", "peak_memory" or the name of a phase."""
        return Spread.of(
            [
                getattr(run, measure) if hasattr(run, measure) else run.phases.get(measure, 0.0)
                for run in self.runs
            ]
        )

    def to_dict(self) -> dict[str, Any]:
        measures = ("seconds", "slowest_reducer", "peak_memory")
        return {
            "reducers": self.reducers,
            "cure": self.cure,
            **{measure: self.spread(measure)._asdict() for measure in measures},
            "phases": {name: self.spread(name)._asdict() for name in self.typical.phases},
            "repeats": [run.seconds for run in self.runs],
            "records": self.records,
            "reducer_seconds": [task.seconds for task in self.typical.reducers],
        }

    def projected(self, slots: int) -> float:
        """Seconds until the last reducer would end on `slots` machines like this one.

        Threads share a large reducer here, which hides its size, so each reducer is given its
        records' share of all the time that was measured in reducers.
        """
        records = self.records
        work = Spread.of([sum(task.seconds for task in run.reducers) for run in self.runs])
        last = max((span.end for span in schedule(records, slots)), default=0)
        return work.median * last / (sum(records) or 1) + self.spread("recombine").median


class Timings:
    """A `Timing` for each count and cure. It prints as a table, and is a page in a notebook."""

    def __init__(self, sweep: Sweep, timings: list[Timing], advised: Timing | None) -> None:
        self.sweep, self.profile, self.slots = sweep, sweep.profile, sweep.slots
        self.advice = sweep.advice
        self.advised = advised
        """The timing of the advised count with no cure, whether or not it was asked for."""
        self._timings = timings
        self._asked = [timing for timing in timings if timing.runs]
        unasked = [advised] if advised and advised not in timings else []
        self.shown = sorted(self._asked + unasked, key=lambda timing: timing.reducers)
        self.plan = self.shown[0].typical.plan if self.shown else "sort"
        self._phases = list(dict.fromkeys(name for t in self.shown for name in t.typical.phases))

    def __len__(self) -> int:
        return len(self._timings)

    def __iter__(self) -> Iterator[Timing]:
        return iter(self._timings)

    def __getitem__(self, position: int) -> Timing:
        return self._timings[position]

    def __repr__(self) -> str:
        walls = [timing.spread("seconds").median for timing in self.shown]
        measured = self._with_bars(self.columns(), walls)
        sections = [paragraph(self.verdict), f"{self.basis}\n{measured}"]
        if self.slots:
            ends = [timing.projected(self.slots) for timing in self.shown]
            projected = self._with_bars(self.projected_columns(), ends)
            sections.append(f"Projected, not measured. {self.projection_basis}\n{projected}")
        sections += [f"{t.label}: rejected: {clipped(t.rejected, 200)}" for t in self if t.rejected]
        return "\n\n".join(sections)

    @property
    def verdict(self) -> str:
        """The advice, and how the advised count did here."""
        text = self.advice.reasons[0]
        if self.advised:
            reducing = (timing for timing in self.shown if timing.reducers)
            quickest = min(reducing, key=lambda timing: timing.spread("seconds").median)
            took, least = (
                seconds_text(t.spread("seconds").median) for t in (self.advised, quickest)
            )
            text += f" That advice is for a cluster. On this machine it took {took}"
            text += "." if quickest is self.advised else f", and {quickest.label} took {least}."
        return text

    @property
    def basis(self) -> str:
        repeats = max((len(timing.runs) for timing in self.shown), default=0)
        text = f"Measured on this machine with the {self.plan} plan."
        if repeats > 1:
            text += f" Each figure is the median of {repeats} runs, ± the furthest."
        return text

    @property
    def projection_basis(self) -> str:
        return f"This is the reduce phase on {self.slots:,} slots, at the pace measured here."

    def columns(self) -> dict[str, list[str]]:
        """The measured table, as text."""

        def column(measure: str, show: Callable[[float], str] = seconds_text) -> list[str]:
            return [timing.spread(measure).text(show) for timing in self.shown]

        loads = [timing.records for timing in self.shown]
        return {
            **self._settings(),
            "wall": column("seconds"),
            **{phase: column(phase) for phase in self._phases},
            "slowest reducer": column("slowest_reducer"),
            "skew": [times(imbalance_of(load)) if load else "-" for load in loads],
            "memory": column("peak_memory", size_text),
        }

    def projected_columns(self) -> dict[str, list[str]]:
        slots = self.slots or 1
        return {
            **self._settings(),
            "waves": [f"{-(-timing.reducers // slots):,}" for timing in self.shown],
            "heaviest": [f"{max(timing.records, default=0):,}" for timing in self.shown],
            "reduce phase": [seconds_text(timing.projected(slots)) for timing in self.shown],
        }

    def highlights(self) -> list[Timing]:
        """Each cure at its largest count, where skew shows most."""
        return list({timing.cure: timing for timing in self.shown}.values())

    def to_dict(self) -> dict[str, Any]:
        """What `fastmr bench --json` prints."""
        slots = self.slots
        projected = [
            {"reducers": t.reducers, "cure": t.cure, "reduce_seconds": t.projected(slots)}
            for t in self._asked
            if slots
        ]
        rejected = [
            {"reducers": t.reducers, "cure": t.cure, "reason": t.rejected}
            for t in self
            if t.rejected
        ]
        return {
            "plan": self.plan,
            "slots": slots,
            "advice": self.advice._asdict(),
            "advised": self.advised and self.advised.to_dict(),
            "measured": [timing.to_dict() for timing in self._asked],
            "projected": projected,
            "rejected": rejected,
        }

    def to_arrow(self) -> pa.Table:
        """A row for each measured run."""
        import pyarrow as pa

        return pa.Table.from_pylist(
            [
                {
                    "reducers": timing.reducers,
                    "cure": timing.cure,
                    "repeat": repeat,
                    "seconds": run.seconds,
                    **{f"{name}_seconds": run.phases.get(name) for name in self._phases},
                    "reducer_seconds": [task.seconds for task in run.reducers],
                    "reducer_records": [task.records for task in run.reducers],
                    "peak_memory": run.peak_memory,
                }
                for timing in self._asked
                for repeat, run in enumerate(timing.runs)
            ]
        )

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """A page that needs no other file and no network. It is also written to `path`."""
        from fastmr.lab.report import page

        return page.save(page.bench_page(self), path, self.profile.inputs)

    def _repr_html_(self) -> str:
        from fastmr.lab.report import page

        return page.framed(self.to_html())

    def _settings(self) -> dict[str, list[str]]:
        return {
            "reducers": [f"{timing.reducers:,}" for timing in self.shown],
            "cure": [timing.cure for timing in self.shown],
        }

    def _with_bars(self, columns: dict[str, list[str]], values: list[float]) -> str:
        bars = [
            terminal.bar(value, max(values), 12) + terminal.advised_mark(timing is self.advised)
            for timing, value in zip(self.shown, values, strict=True)
        ]
        return terminal.table({**columns, "": bars})
