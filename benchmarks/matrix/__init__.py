"""Every benchmark and its target, with a module for each section of the report.

A section has a `TITLE` and `ROWS`. With `FORMS`, rows named `work.form` are laid out as a grid.
With `MEDIAN_TARGET`, the report adds the median and the worst of the section's ratios.
"""

from importlib import import_module

NAMES = [
    "yardstick",
    "sales",
    "reports",
    "rows",
    "scripts",
    "mrjob",
    "everyday",
    "pipelines",
    "tables",
    "scaling",
    "lab",
    "cluster",
    "memory",
    "features",
]
SECTIONS = {name: import_module(f"{__name__}.{name}") for name in NAMES}
