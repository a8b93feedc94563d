"""The figures on the lab's page: what each one shows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from fastmr.errors import clipped, counted
from fastmr.lab.figures import seconds_text, times
from fastmr.lab.loads import Loads
from fastmr.lab.report.charts import Axis, Chart, short
from fastmr.lab.report.timeline import Span, as_measured, schedule
from fastmr.runtime.reports import TaskReport
from fastmr.sizes import size_text

if TYPE_CHECKING:
    from fastmr.lab.profile.profile import Profile
    from fastmr.lab.timings import Timings

_CURE_STYLES = {"none": "hot", "balanced": "main", "salted": "good"}
_MAX_SPANS = 5000  # A timeline with more shows only the longest.


def reducer_loads(profile: Profile, loads: Loads) -> str:
    count = loads.reducers
    names = profile.hottest_by_part(count)

    def tip(part: int) -> str:
        return (
            f"part {part}: {counted(loads.records[part], 'record')}, "
            f"{counted(loads.keys[part], 'key')}, {size_text(loads.bytes[part])}"
        ) + "".join(f"\n{key.quoted}: {key.records:,}" for key in names.get(part, []))

    parts = Axis("part", -0.5, count - 0.5, ticks=16, label=lambda part: f"{part:.0f}")
    chart = Chart(parts, Axis("records", 0, loads.heaviest * 1.08))
    chart.bars(loads.records, tip)
    chart.level(loads.mean, "limit", f"mean: {loads.mean:,.0f}")
    if profile.floor * 20 > loads.heaviest:
        chart.level(profile.floor, "good thin", f"floor: {profile.floor:,}")
    room = max(140 // count, 12)  # In characters, of which the chart is about 140 wide.
    labelled: list[int] = []
    for part, keys in sorted(names.items(), key=lambda entry: -loads.records[entry[0]]):
        is_clear = all(abs(part - other) * 140 >= room * count for other in labelled)
        if is_clear and sum(key.records for key in keys) * 20 > loads.heaviest:
            labelled.append(part)
            label = ", ".join(key.text for key in keys)
            label = label if len(label) <= room - 2 else keys[0].text
            is_minor = len(labelled) > 1 or len(label) > 20
            chart.note(part, loads.records[part], clipped(label, room - 2), is_minor=is_minor)
    figures = chart.figure(f"Records for each of {counted(count, 'reducer')}")
    if loads.is_skewed_by_bytes:
        chart = Chart(parts, Axis("bytes", 0, max(loads.bytes) * 1.08))
        chart.bars(loads.bytes, tip)
        figures += chart.figure("Bytes for each reducer", "They are less even than the records.")
    return figures


def count_curves(profile: Profile, sweep: Sequence[Loads], choices: Sequence[int]) -> str:
    """The imbalance and the heaviest load at each count, above the best that is possible."""
    counts = [loads.reducers for loads in sweep]
    x = Axis("reducers", counts[0] - 0.5, counts[-1] + 0.5, ticks=8)
    reach = min((b - a for a, b in pairwise(choices)), default=1) / 2
    # The best load follows from the totals, so it is known between the computed counts too.
    every = sorted({*counts, *range(counts[0], counts[-1], counts[-1] // 100 + 1)})
    total = sum(sweep[0].records)
    best = [max(profile.floor, total / count) for count in every]

    def curve(y: Axis, values: list[float], limits: list[float], name: str) -> Chart:
        chart = Chart(x, y)
        chart.line(list(zip(counts, values, strict=True)), "main", name, longest_step=1)
        chart.line(list(zip(every, limits, strict=True)), "limit", "the best possible")
        for count in choices:
            loads = profile.loads(count)
            tip = f"{counted(count, 'reducer')}: {loads.heaviest:,}, {times(loads.imbalance)}"
            chart.picker(count, max(count - reach, x.low), min(count + reach, x.high), tip)
        return chart

    ratios = [loads.imbalance for loads in sweep]
    heaviest: list[float] = [loads.heaviest for loads in sweep]
    imbalance = curve(
        Axis("heaviest / mean", 0, max(ratios) * 1.08, whole=False, label=lambda y: f"{y:g}x"),
        ratios,
        [limit * count / total for limit, count in zip(best, every, strict=True)],
        "imbalance",
    )
    is_steep = max(heaviest) > 10 * min(best)
    y = Axis("records", min(best) / 1.5 if is_steep else 0, max(heaviest) * 1.08, log=is_steep)
    load = curve(y, heaviest, best, "heaviest load")
    return imbalance.figure(
        "Heaviest against the mean",
        "Even loads give 1x. The shaded band is the count shown above; click another to see it.",
    ) + load.figure("Heaviest load", "The job waits for this reducer.")


def key_distribution(profile: Profile) -> str:
    points = profile.distribution()
    most, least = points[0][1], points[-1][1]
    is_long = profile.num_keys > 20
    chart = Chart(
        Axis("keys, largest first", 1, profile.num_keys, log=is_long),
        Axis("records", least, most * 1.5, log=True)
        if most > 20 * least
        else Axis("records", 0, most * 1.15),
    )
    chart.line(points, "main", "records of each key")
    return chart.figure("Key sizes by rank")


def measured_timelines(runs: Mapping[str, Sequence[TaskReport]]) -> str:
    """A figure for each title. They share one time axis, so that they can be compared by eye."""
    laid_out = {title: as_measured(tasks) for title, tasks in runs.items() if tasks}
    end = max((span.end for spans in laid_out.values() for span in spans), default=0)
    seconds = Axis("seconds", 0, end, whole=False, ticks=10)
    return "".join(
        _measured_timeline(runs[title], spans, seconds).figure(title)
        for title, spans in laid_out.items()
    )


def _measured_timeline(tasks: Sequence[TaskReport], spans: list[Span], seconds: Axis) -> Chart:
    chart = _timeline(spans, seconds, "at once")
    for kind, style in ("map", "good"), ("reduce", "main"), ("recombine", "hot"):
        chosen = _longest([span for span in spans if tasks[span.task].phase == kind])
        tips = [
            f"{kind} {task.number}: {seconds_text(task.seconds)}, {counted(task.records, 'record')}"
            for task in (tasks[span.task] for span in chosen)
        ]
        chart.spans(chosen, style, kind, tips)
    return chart


def projected_timeline(loads: Loads, slots: int | None) -> str:
    total = sum(loads.work)
    spans = schedule([100 * work / total for work in loads.work], slots or loads.reducers)
    last = max(spans, key=lambda span: span.end)
    x = Axis("time, where 1 reducer takes 100%", 0, last.end, whole=False, label="{:g}%".format)
    chart = _timeline(spans, x, "slots")
    others = _longest([span for span in spans if span is not last])
    for chosen, style, name in (others, "main", "reduce"), ([last], "hot", "last to finish"):
        tips = [f"part {span.task}: {loads.records[span.task]:,} records" for span in chosen]
        chart.spans(chosen, style, name, tips)
    return chart.figure(
        f"Projected: {counted(loads.reducers, 'reducer')} on "
        f"{counted(slots or loads.reducers, 'slot')}",
        "This is not measured. It assumes that time is proportional to records and bytes.",
    )


def wall_times(timings: Timings) -> str:
    ran = timings.shown
    counts = sorted({timing.reducers for timing in ran})
    if not ran:
        return ""
    x = Axis("reducers", -0.5, len(counts) - 0.5, ticks=16, label=lambda at: short(counts[int(at)]))
    figures = []
    for title, measure in ("Wall time", "seconds"), ("Slowest reducer", "slowest_reducer"):
        spreads = [timing.spread(measure) for timing in ran]
        chart = Chart(x, Axis("seconds", 0, max(s.high for s in spreads) * 1.1, whole=False))
        for cure, style in _CURE_STYLES.items():
            points = []
            for timing, spread in zip(ran, spreads, strict=True):
                if timing.cure == cure:
                    points.append((counts.index(timing.reducers), spread.median))
                    chart.whisker(points[-1][0], spread.low, spread.high, style)
            if points:
                chart.line(points, style, "no cure" if cure == "none" else cure)
        figures.append(chart.figure(title, "A dot is the median, and its bar spans all runs."))
    return f"<div class=pair>{''.join(figures)}</div>"


def _timeline(spans: Sequence[Span], x: Axis, lanes_title: str) -> Chart:
    lanes = max(span.lane for span in spans) + 1
    y = Axis(lanes_title, -lanes, 0, label=lambda lane: short(abs(lane)))
    return Chart(x, y, min(62 + 26 * lanes, 300))


def _longest(spans: list[Span]) -> list[Span]:
    return sorted(spans, key=lambda span: span.start - span.end)[:_MAX_SPANS]
