"""The lab's findings as one HTML page that needs no other file and no network."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from fastmr.errors import clipped, counted
from fastmr.lab.figures import share, times
from fastmr.lab.loads import Loads
from fastmr.lab.report import plots
from fastmr.lab.report.terminal import why_no_loads
from fastmr.sizes import size_text
from fastmr.storage import base_name, name_of
from fastmr.storage.guard import check_output
from fastmr.storage.inputs import Inputs
from fastmr.storage.whole_file import whole_file

if TYPE_CHECKING:
    from fastmr.lab.profile.profile import Profile
    from fastmr.lab.profile.sweep import Sweep
    from fastmr.lab.timings import Timings

OPENING = '<!doctype html><html lang="en"><meta name="generator" content="fastmr">'

_ADDED_COUNTS = 32
_MAX_PANELS = 256
_MAX_PANEL_BARS = 100_000


def sweep_page(sweep: Sweep) -> str:
    profile = sweep.profile
    timelines = plots.measured_timelines({"Measured: the map pass behind this page": profile.tasks})
    if sweep.focus and profile.records:
        timelines = plots.projected_timeline(sweep.focus, sweep.slots) + timelines
    return _document(
        f"Reducer loads for {_input_name(profile.inputs)}",
        [
            _advice(sweep.advice.reasons),
            _overview(profile),
            *_loads(sweep),
            _section("Task timeline", timelines),
        ],
    )


def bench_page(timings: Timings) -> str:
    runs = {f"Measured: {timing.label}": timing.typical.tasks for timing in timings.highlights()}
    measured = _remark(timings.basis) + plots.wall_times(timings) + _table(timings.columns())
    projected = ""
    if timings.slots:
        projected = _remark(timings.projection_basis) + _table(timings.projected_columns())
    return _document(
        f"Reducer timings for {_input_name(timings.profile.inputs)}",
        [
            _advice([timings.verdict, *timings.advice.reasons[1:]]),
            _overview(timings.profile),
            _section("Timings", measured),
            _section("Projected, not measured", projected),
            _section("Task timeline", plots.measured_timelines(runs)),
            *_loads(timings.sweep),
        ],
    )


def save(page: str, path: str | os.PathLike[str] | None, inputs: Inputs) -> str:
    if path is not None:
        check_output(os.fspath(path), inputs, overwrite=True)
        with whole_file(path) as file:
            file.write(page.encode())
    return page


def framed(page: str) -> str:
    """The page for a notebook, in a frame so that neither one's styles reach the other."""
    return (
        f'<iframe sandbox="allow-scripts" srcdoc="{escape(page)}" '
        'style="width:100%;height:900px;border:0"></iframe>'
    )


def _document(title: str, sections: Sequence[str]) -> str:
    style, script = _asset("page.css"), _asset("page.js")
    return (
        f'{OPENING}<meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{style}</style>"
        f"<body><h1>{escape(title)}</h1>{''.join(sections)}<script>{script}</script></body></html>\n"
    )


def _asset(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


def _input_name(inputs: Inputs) -> str:
    """Only a file's own name is given, since the page may be shared."""
    if not inputs.paths:
        return "data in memory"
    first, *others = inputs.paths
    name = "standard input" if first == "-" else clipped(base_name(name_of(first)))
    return f"{name} and {counted(len(others), 'more file')}" if others else name


def _remark(text: str) -> str:
    return f"<p class=basis>{escape(text)}</p>"


def _section(title: str, body: str) -> str:
    return f"<h2>{title}</h2>{body}\n" if body else ""


def _tiles(figures: Mapping[str, str]) -> str:
    tiles = (f"<div><dt>{name}</dt><dd>{escape(text)}</dd></div>" for name, text in figures.items())
    return f"<dl>{''.join(tiles)}</dl>"


def _table(columns: Mapping[str, Sequence[str]]) -> str:
    rows = (
        "<tr>" + "".join(f"<td>{escape(cell)}" for cell in row)
        for row in zip(*columns.values(), strict=True)
    )
    header = "".join(f"<th>{escape(name)}" for name in columns)
    return f"<div class=wide><table><tr>{header}{''.join(rows)}</table></div>"


def _overview(profile: Profile) -> str:
    figures = {
        "Records": f"{profile.records:,}",
        "Distinct keys": f"{profile.num_keys:,}",
        "Map output": size_text(profile.bytes),
    }
    if profile.floor:
        figures["Floor: the largest key"] = f"{profile.floor:,}"
    return _remark(profile.basis) + _tiles(figures)


def _advice(reasons: Sequence[str]) -> str:
    lead, stop, why = reasons[0].partition(". ")
    rest = "".join(f"<p>{escape(reason)}</p>" for reason in [why, *reasons[1:]])
    return f"<div class=advice><strong>{escape(lead + stop)}</strong>{rest}</div>"


def _loads(sweep: Sweep) -> list[str]:
    profile, focus = sweep.profile, sweep.focus
    without_loads = "".join(
        _remark(f"{counted(loads.reducers, 'reducer')}: {why_no_loads(profile, loads)}")
        for loads in sweep
        if not loads.records
    )
    if not focus or not profile.records:
        return [without_loads]
    counts = {*sweep.counts, focus.reducers, sweep.advice.reducers or focus.reducers}
    if len(sweep) == 1 and profile.one_pass:  # A curve needs more counts than one.
        last = max(2 * focus.reducers, 16)
        step = -(-last // _ADDED_COUNTS)
        counts.update(range(step, last + 1, step))
    usable = [loads for loads in profile.loads_of(counts) if loads.records]
    step = -(-max(len(usable) * _MAX_PANEL_BARS // _MAX_PANELS, sum(counts)) // _MAX_PANEL_BARS)
    shown = [loads for at, loads in enumerate(usable) if at % step == 0 or loads == focus]
    explorer = "".join(_panel(profile, loads, hidden=loads != focus) for loads in shown)
    if len(shown) > 1:
        slider = f'<input type="range" min="0" max="{len(shown) - 1}">'
        explorer = f"<label>Reducers {slider}</label>{explorer}"
    curves = plots.count_curves(profile, usable, [loads.reducers for loads in shown])
    hottest = profile.hottest()
    keys = _table(
        {
            "Hottest keys": [key.quoted for key in hottest],
            "Records": [f"{key.records:,}" for key in hottest],
            "Share": [share(key.records, profile.records) for key in hottest],
            "Bytes": [size_text(key.bytes) for key in hottest],
        }
    )
    return [
        _section("Load per reducer", explorer),
        _section(
            "Imbalance against reducer count", f"<div class=pair>{curves}</div>{without_loads}"
        ),
        _section(
            "Key distribution", f"<div class=pair>{plots.key_distribution(profile)}{keys}</div>"
        ),
    ]


def _panel(profile: Profile, loads: Loads, *, hidden: bool) -> str:
    tiles = _tiles(
        {
            "Reducers": f"{loads.reducers:,}",
            "Heaviest load": f"{loads.heaviest:,}",
            "Against the mean": times(loads.imbalance),
            "Empty parts": f"{loads.empty:,}",
        }
    )
    return (
        f'<section data-count="{loads.reducers}"{" hidden" if hidden else ""}>'
        f"{tiles}{plots.reducer_loads(profile, loads)}</section>\n"
    )
