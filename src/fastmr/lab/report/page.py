"""The lab's findings as one HTML page that needs no other file and no network."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING

from fastmr.errors import clipped
from fastmr.lab.figures import counted, share, times
from fastmr.lab.loads import Loads
from fastmr.lab.report import plots
from fastmr.sizes import size_text
from fastmr.storage.guard import check_output
from fastmr.storage.inputs import Inputs
from fastmr.storage.whole_file import whole_file

if TYPE_CHECKING:
    from fastmr.lab.profile.profile import Profile
    from fastmr.lab.profile.sweep import Sweep
    from fastmr.lab.timings import Timings

OPENING = '<!doctype html><html lang="en"><meta name="generator" content="fastmr">'

_COMPANY = 32
_MAX_PANELS = 256
_MAX_PANEL_BARS = 100_000


def sweep_page(sweep: Sweep) -> str:
    profile = sweep.profile
    timelines = plots.measured_timeline(profile.tasks, "Measured: the map pass behind this page")
    if sweep.focus and profile.records:
        timelines = plots.projected_timeline(sweep.focus, sweep.slots) + timelines
    return _document(
        "Reducer loads",
        [_overview(profile), _advice(sweep), *_loads(sweep), _section("Task timeline", timelines)],
    )


def bench_page(timings: Timings, sweep: Sweep) -> str:
    columns = timings.columns()
    timelines = "".join(
        plots.measured_timeline(timing.typical.tasks, f"Measured: {timing.label}")
        for timing in timings.highlights()
    )
    measured = f"<p class=basis>{escape(timings.basis)}</p>{plots.wall_times(timings)}"
    projected = ""
    if timings.slots:
        note = f"<p class=basis>{escape(timings.projection_basis)}</p>"
        projected = _section("Projected, not measured", note + _table(timings.projected_columns()))
    return _document(
        "Reducer timings",
        [
            _overview(sweep.profile),
            _section("Measured on this machine", measured + _table(columns)),
            projected,
            _section("Task timeline", timelines),
            _advice(sweep),
            *_loads(sweep),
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
    style, script = (
        (files("fastmr.lab.report") / name).read_text() for name in ("page.css", "page.js")
    )
    return (
        f'{OPENING}<meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>fastmr: {title.lower()}</title><style>{style}</style>"
        f"<body><h1>{title}</h1>{''.join(sections)}<script>{script}</script></body></html>\n"
    )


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
    return f"<p class=basis>{escape(profile.basis)}</p>{_tiles(figures)}"


def _advice(sweep: Sweep) -> str:
    reasons = "".join(f"<li>{escape(reason)}</li>" for reason in sweep.advice.reasons)
    return _section("Advice", f"<ul>{reasons}</ul>")


def _loads(sweep: Sweep) -> list[str]:
    profile, focus = sweep.profile, sweep.focus
    rejections = "".join(
        f"<p class=basis>{counted(loads.reducers, 'reducer')}: rejected by the partitioner. "
        f"{escape(clipped(loads.rejected, 200))}</p>"
        for loads in sweep
        if loads.rejected
    )
    if not focus or not profile.records:
        return [rejections]
    counts = {*sweep.counts, focus.reducers, sweep.advice.reducers or focus.reducers}
    if len(sweep) == 1 and profile.one_pass:  # One count is no curve, so it is given company.
        last = max(2 * focus.reducers, 16)
        step = -(-last // _COMPANY)
        counts.update(range(step, last + 1, step))
    usable = [loads for loads in profile.loads_of(counts) if not loads.rejected]
    step = -(-max(len(usable) * _MAX_PANEL_BARS // _MAX_PANELS, sum(counts)) // _MAX_PANEL_BARS)
    shown = [loads for at, loads in enumerate(usable) if at % step == 0 or loads is focus]
    explorer = "".join(_panel(profile, loads, hidden=loads is not focus) for loads in shown)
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
        _section("Imbalance against reducer count", f"<div class=pair>{curves}</div>{rejections}"),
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
