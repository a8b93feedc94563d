"""The README's chart: seconds for each tool, with a panel for each piece of work."""

import matplotlib
from matplotlib.figure import Figure

from benchmarks.model import PEERS

COLOURS = {"fastmr": "#0b6bcb"} | {peer.name: "#9aa4b1" for peer in PEERS}
STYLE = {"font.size": 10, "svg.fonttype": "none", "svg.hashsalt": "fastmr"}


@matplotlib.rc_context(STYLE)
def draw(outcomes, path):
    figure = Figure(figsize=(7.5, 1.35 * len(outcomes) + 0.4), layout="constrained")
    figure.suptitle("Seconds for the whole process; shorter is faster", fontweight="bold")
    panels = figure.subplots(len(outcomes), squeeze=False)[:, 0]
    for axes, outcome in zip(panels, outcomes, strict=True):
        seconds = [outcome.runs[name]["seconds"] for name in COLOURS]
        bars = axes.barh(list(COLOURS), seconds, color=list(COLOURS.values()))
        axes.bar_label(bars, fmt="%.2f", padding=4)
        megabytes = outcome.ours["input_bytes"] / 10**6
        title = f"{outcome.row.name}: {outcome.row.about} ({megabytes:,.0f} MB)"
        axes.set_title(title, loc="left", fontsize="medium", pad=3)
        axes.set(xticks=[], xlim=(0, 1.1 * max(seconds)))
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.savefig(path, metadata={"Date": None})
