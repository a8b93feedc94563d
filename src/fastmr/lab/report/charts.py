"""Charts as inline SVG, so that a page needs no library. Colours come from page.css."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from html import escape
from itertools import pairwise

from fastmr.lab.report.timeline import Span

_WIDTH = 1000  # Marks are stretched from this to the page's width. Text keeps its size.
_TOP, _BOTTOM = 16, 42
_TICKS_ON_A_PHONE = 6
_MAX_BARS = 64  # More bars than this are drawn as one outline, without tooltips.


def short(number: float) -> str:
    """
    >>> short(950), short(1500), short(2e6), short(0.25)
    ('950', '1.5k', '2M', '0.25')
    """
    for size, suffix in (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if number >= size:
            return f"{number / size:.4g}{suffix}"
    return f"{number:.4g}"


class Axis:
    """A range of values with round ticks. `whole` keeps the ticks on integers."""

    def __init__(
        self,
        title: str,
        low: float,
        high: float,
        *,
        log: bool = False,
        whole: bool = True,
        ticks: int = 5,
        label: Callable[[float], str] = short,
    ) -> None:
        high = high if high > low else low + 1
        self.title, self.label, self.low, self.high = title, label, low, high
        self._warp: Callable[[float], float] = math.log10 if log else float
        if log and high > 10 * low:
            steps = (1,) if high > 300 * low else (1, 2, 5)
            marks: list[float] = [step * 10**power for power in range(19) for step in steps]
        else:
            rough = max((high - low) / ticks, 1 if whole else 0)
            unit = 10 ** math.floor(math.log10(rough))
            step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
            marks = [step * n for n in range(math.ceil(low / step), int(high / step) + 1)]
        self.ticks = [mark for mark in marks if low <= mark <= high]

    def fraction(self, value: float) -> float:
        return (self._warp(value) - self._warp(self.low)) / (
            self._warp(self.high) - self._warp(self.low)
        )


class Chart:
    """Marks on two axes. Every text is escaped here."""

    def __init__(self, x: Axis, y: Axis, height: int = 250) -> None:
        self._x_axis, self._y_axis, self._height = x, y, height
        self._marks = [f'<path class="grid" d="{self._across(tick)}"/>' for tick in y.ticks]
        self._texts: list[str] = []
        self._legend: list[str] = []
        for tick in y.ticks:
            self._text(0, self._y(tick) + 4, y.label(tick), "end", 'dx="-8"')
        step = -(-len(x.ticks) // _TICKS_ON_A_PHONE)
        for at, tick in enumerate(x.ticks):
            style = "middle minor" if at % step else "middle"
            self._text(self._x(tick), height - _BOTTOM + 17, x.label(tick), style)
        self._text(_WIDTH / 2, height - 6, x.title, "middle")
        middle = (height - _BOTTOM + _TOP) / 2
        self._text(0, 0, y.title, "middle", f'transform="translate(-47 {middle}) rotate(-90)"')

    def bars(self, values: Sequence[float], tip: Callable[[int], str]) -> None:
        """A bar at 0, 1, 2 and so on. The tallest stands out."""
        tallest = max(range(len(values)), key=values.__getitem__)
        if len(values) <= _MAX_BARS:
            for at, value in enumerate(values):
                style = "hot" if at == tallest else "main"
                self._box(at - 0.42, at + 0.42, 0, value, f'class="{style}"', tip(at))
            return
        # Where bars outnumber pixels, a column shows its tallest, so that no spike is lost.
        step = -(-len(values) // _WIDTH)
        outline = "".join(
            f"V{self._y(max(values[at : at + step])):.0f}"
            f"H{self._x(min(at + step, len(values)) - 0.5):g}"
            for at in range(0, len(values), step)
        )
        ground = self._y(0)
        self._marks.append(f'<path class="main" d="M0 {ground}{outline}V{ground}Z"/>')
        self._box(tallest - 0.5, tallest + 0.5, 0, values[tallest], 'class="hot"', tip(tallest), 3)

    def line(
        self, points: Sequence[tuple[float, float]], style: str, name: str, longest_step: float = 0
    ) -> None:
        """Points that are further apart than `longest_step`, if that is given, are not joined."""
        spots = [f"{self._x(x)} {self._y(y)}" for x, y in points]
        joins = ["M" if 0 < longest_step < b[0] - a[0] else "L" for a, b in pairwise(points)]
        path = "".join(map(str.__add__, ["M", *joins], spots))
        self._marks.append(f'<path class="line {style}" d="{path}"/>')
        if (len(spots) <= _MAX_BARS or "M" in joins) and style != "limit":
            self._marks.append(f'<path class="line dots {style}" d="M{"h0M".join(spots)}h0"/>')
        self._name(style, name)

    def whisker(self, x: float, low: float, high: float, style: str) -> None:
        path = f"M{self._x(x) - 9} {self._y(low)}h18m-9 0V{self._y(high)}m-9 0h18"
        self._marks.append(f'<path class="line thin {style}" d="{path}"/>')

    def level(self, y: float, style: str, name: str) -> None:
        self._marks.append(f'<path class="line {style}" d="{self._across(y)}"/>')
        self._name(style, name)

    def note(self, x: float, y: float, text: str, *, is_minor: bool) -> None:
        """A minor note is left out on a narrow screen."""
        self._text(self._x(x), self._y(y) - 5, text, "middle note" + " minor" * is_minor)

    def picker(self, count: int, left: float, right: float, tip: str) -> None:
        """A strip that shows `count` in the page's explorer when clicked."""
        low, high = self._y_axis.low, self._y_axis.high
        self._box(left, right, low, high, f'class="pick" data-count="{count}"', tip)

    def spans(self, spans: Sequence[Span], style: str, name: str, tips: Sequence[str]) -> None:
        """Tasks as boxes, with lane 0 at the top of an axis that runs from minus the lanes to 0."""
        for span, tip in zip(spans, tips, strict=True):
            top = -span.lane - 0.08
            self._box(span.start, span.end, top - 0.84, top, f'class="task {style}"', tip, 1)
        if spans:
            self._name(style, name)

    def figure(self, title: str, caption: str = "") -> str:
        return (
            f"<figure><h3>{escape(title)}</h3><p class=legend>{''.join(self._legend)}</p>"
            f'<svg height="{self._height}" role="img" aria-label="{escape(title)}">'
            f'<svg viewBox="0 0 {_WIDTH} {self._height}" preserveAspectRatio="none">'
            f"{''.join(self._marks)}</svg>{''.join(self._texts)}</svg>"
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )

    def _x(self, value: float) -> float:
        return round(self._x_axis.fraction(value) * _WIDTH, 1)

    def _y(self, value: float) -> float:
        ground = self._height - _BOTTOM
        return round(ground - self._y_axis.fraction(value) * (ground - _TOP), 1)

    def _across(self, y: float) -> str:
        return f"M0 {self._y(y)}H{_WIDTH}"

    def _name(self, style: str, name: str) -> None:
        self._legend.append(f'<span><i class="{style}"></i>{escape(name)}</span>')

    def _text(self, x: float, y: float, text: str, style: str, attributes: str = "") -> None:
        place = f'x="{100 * x / _WIDTH:g}%" y="{y:g}" {attributes}'
        self._texts.append(f'<text {place} class="{style}">{escape(text)}</text>')

    def _box(
        self,
        left: float,
        right: float,
        low: float,
        high: float,
        attributes: str,
        tip: str,
        least_width: float = 0,
    ) -> None:
        x, y = self._x(left), self._y(high)
        width = max(self._x(right) - x, least_width)
        self._marks.append(
            f'<rect {attributes} x="{x}" y="{y}" width="{width:.1f}" '
            f'height="{self._y(low) - y:.1f}"><title>{escape(tip)}</title></rect>'
        )
