"""fastmr: MapReduce for Python that writes Hadoop's exact bytes.

Names are imported when they are first used, so that a small job starts in milliseconds.
"""

__version__ = "0.1.0"

# __init__.pyi lists the same names for editors and type checkers.
_MODULES = {
    "_core": "Values",
    "conf": "Conf",
    "errors": "FastMRError InputError JobError OutputError",
    "inputs.csv": "Csv",
    "inputs.lines": "KeyValueLines Lines",
    "inputs.parquet": "Parquet",
    "job": "Job aggregate",
    "lab.bench": "bench",
    "lab.loads": "Loads",
    "lab.partitioning": "partition_of",
    "lab.profile": "Profile profile",
    "lab.rules": "Advice advise",
    "lab.salting": "salted",
    "lab.sweep": "Sweep",
    "lab.timings": "Timings",
    "lab.check": "check",
    "records.types": (
        "BytesWritable DoubleWritable FloatWritable IntWritable LongWritable NullWritable Text"
    ),
    "result": "Result",
    "steps.command": "Command",
    "steps.balanced": "Balanced",
    "steps.batch": "batch",
    "steps.dates": "Day Month",
    "steps.functions": "Mapper Reducer stateless",
    "steps.mappers": "Columns Words",
    "steps.metrics": "Count Max Mean Metric Min Sum",
    "steps.numeric": "numeric",
    "steps.partitioners": "ByFields ByRanges TotalOrder",
    "steps.statistics": "CountDistinct Largest Median Quantile Std",
    "steps.task": "current_task",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in ("java", "kernels"):
        return import_module(f"fastmr.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastmr' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastmr.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
