"""Turns the JSON of a run into tables, and with --publish into docs/performance.md and a chart."""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.matrix import SECTIONS
from benchmarks.model import Row

DOCS = Path(__file__).parent.parent / "docs"
MARKER = "<!-- benchmarks/report.py writes all that follows. -->\n"


class Ratio(NamedTuple):
    """How many times as long as fastmr the fastest peer of one target took."""

    times: float
    peer: str
    target: float | None

    @property
    def short(self):
        return self.target is not None and self.times < self.target

    def __str__(self):
        return bold(f"{factor(self.times)} {self.peer}", self.short)


class Outcome(NamedTuple):
    name: str
    row: Row
    runs: dict  # By contender.

    @property
    def ours(self):
        return self.runs["fastmr"]

    def ratios(self):
        for speed in self.row.speeds:
            if peers := [self.runs[peer.name] for peer in speed.peers if peer.name in self.runs]:
                best = min(peers, key=lambda run: run["seconds"])
                yield Ratio(best["seconds"] / self.ours["seconds"], best["contender"], speed.times)

    def over_memory(self):
        limit = self.row.memory
        if isinstance(limit, str):
            return limit in self.runs and self.ours["peak_bytes"] >= self.runs[limit]["peak_bytes"]
        return limit is not None and self.ours["peak_bytes"] > limit * 2**20

    def over_time(self):
        return self.row.seconds is not None and self.ours["seconds"] >= self.row.seconds

    def flaws(self):
        absent = [peer.name for peer in self.row.contenders if peer.name not in self.runs]
        flaws = [f"no result from {name}" for name in absent]
        if not all(run.get("agrees", True) for run in self.runs.values()):
            flaws.append("**the rows differ**")
        return flaws

    def targets(self):
        targets = [factor(speed.times) if speed.times else "none" for speed in self.row.speeds]
        if self.row.seconds:
            targets.append(f"under {duration(self.row.seconds)}")
        if isinstance(self.row.memory, str):
            targets.append(f"less memory than {self.row.memory}")
        elif self.row.memory:
            targets.append(f"under {self.row.memory} MB")
        return "; ".join(targets)


def bold(text, wanted):
    return f"**{text}**" if wanted else text


def factor(times):
    return f"{times:.2f}x" if times < 3 else f"{times:.1f}x"


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"


def cost(run):
    peak = f", {run['peak_bytes'] / 2**20:,.0f} MB" if "peak_bytes" in run else ""
    return duration(run["seconds"]) + peak


def size(run):
    return f"{run['input_rows']:,} rows, {run['input_bytes'] / 10**6:,.1f} MB"


def table(header, lines):
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def full_table(outcomes):
    def line(outcome):
        ours = bold(cost(outcome.ours), outcome.over_memory() or outcome.over_time())
        if outcome.ours.get("first_call_seconds", 0) > 0.2:
            ours += f" (first call: {duration(outcome.ours['first_call_seconds'])})"
        peers = [f"{name} {cost(run)}" for name, run in outcome.runs.items() if name != "fastmr"]
        ratios = "; ".join([*map(str, outcome.ratios()), *outcome.flaws()])
        work = f"`{outcome.row.name}`: {outcome.row.about}"
        return [work, size(outcome.ours), ours, "; ".join(peers), ratios, outcome.targets()]

    return table(["Work", "Input", "fastmr", "Peers", "Ratio", "Target"], map(line, outcomes))


def grid(outcomes, forms):
    """A line for each piece of work, and a column for each of its `forms`."""
    works = defaultdict(dict)
    for outcome in outcomes:
        work, form = outcome.row.name.split(".", 1)
        works[work][form] = outcome

    def cell(outcome):
        return "; ".join([cost(outcome.ours), *map(str, outcome.ratios()), *outcome.flaws()])

    def line(work, found):
        largest = max(found.values(), key=lambda outcome: outcome.ours["input_rows"])
        cells = [cell(found[form]) if form in found else "" for form in forms]
        return [f"`{work}`: {largest.row.about}", size(largest.ours), *cells, largest.targets()]

    header = ["Work", "Largest input", *forms.values(), "Target"]
    return table(header, (line(*work) for work in works.items()))


def median_and_worst(outcomes, target):
    ratios = [(ratio, outcome.row.name) for outcome in outcomes for ratio in outcome.ratios()]
    if not ratios:
        return ""
    median = statistics.median(ratio.times for ratio, _ in ratios)
    worst, name = min(ratios)
    return (
        f"\n\nThe median of these {len(ratios)} ratios is {bold(factor(median), median < target)}, "
        f"against a target of {factor(target)}. The worst is {worst}, in `{name}`."
    )


def section_text(section, outcomes):
    text = grid(outcomes, section.FORMS) if hasattr(section, "FORMS") else full_table(outcomes)
    if hasattr(section, "MEDIAN_TARGET"):
        text += median_and_worst(outcomes, section.MEDIAN_TARGET)
    return text


def shortfalls(outcomes, most):
    ratios = [(o.name, ratio) for o in outcomes for ratio in o.ratios() if ratio.target]
    short = [(name, ratio) for name, ratio in ratios if ratio.short]
    summary = f"{len(ratios) - len(short)} of {len(ratios)} speed targets are met."
    if not short:
        return summary
    short.sort(key=lambda entry: entry[1].times / entry[1].target)
    lines = [[f"`{name}`", str(ratio), factor(ratio.target)] for name, ratio in short[:most]]
    return f"{summary} The furthest short:\n\n{table(['Row', 'Ratio', 'Target'], lines)}"


def load(paths):
    """The runs in some JSON files, by row and contender, and the last file's machine."""
    runs = {}
    for path in paths:
        record = json.loads(path.read_text())
        runs |= record["runs"]
    return runs, record["machine"]


def outcomes_of(section, runs):
    named = ((f"{section}.{row.name}", row) for row in SECTIONS[section].ROWS)
    return [Outcome(name, row, runs[name]) for name, row in named if "fastmr" in runs.get(name, ())]


def page(runs, machine, most=10):
    parts = {"Machine": machine} if machine else {}
    everything = []
    for name, section in SECTIONS.items():
        if outcomes := outcomes_of(name, runs):
            parts[section.TITLE] = section_text(section, outcomes)
            everything += outcomes
    parts["Against the targets"] = shortfalls(everything, most)
    return "".join(f"\n## {title}\n\n{text}\n" for title, text in parts.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="files that --json wrote")
    parser.add_argument("--worst", type=int, default=10, help="how many shortfalls to list")
    parser.add_argument("--publish", action="store_true", help="write to docs/")
    arguments = parser.parse_args()
    runs, machine = load(arguments.results)
    text = page(runs, machine, arguments.worst)
    print(text)
    if arguments.publish:
        from benchmarks.chart import draw

        target = DOCS / "performance.md"
        target.write_text(target.read_text().partition(MARKER)[0] + MARKER + text)
        draw(outcomes_of("yardstick", runs), DOCS / "yardstick.svg")


if __name__ == "__main__":
    main()
