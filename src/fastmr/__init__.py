"""fastmr: MapReduce for Python that writes Hadoop's exact bytes.

Names are imported when they are first used, so that a small job starts in milliseconds.
"""

__version__ = "0.1.0"

# __init__.pyi lists the same names for editors and type checkers.
_MODULES = {
    "_core": "Values",
    "conf": "Conf",
    "errors": "FastMRError InputError JobError OutputError",
    "formats.csv.input": "Csv",
    "formats.json.input": "JsonLines",
    "formats.text.lines": "KeyValueLines Lines",
    "formats.parquet.input": "Parquet",
    "formats.fixed": "FixedLength",
    "formats.saved": "load",
    "formats.sequence.input": "SequenceFiles",
    "formats.text.nlines": "NLines",
    "job": "Job",
    "lab.bench": "bench",
    "lab.loads": "Loads",
    "lab.profile.partitioning": "partition_of",
    "lab.profile.profile": "Profile profile",
    "lab.advice.rules": "Advice advise",
    "lab.cures.salting": "salted",
    "lab.profile.sweep": "Sweep",
    "lab.timings": "Timings",
    "lab.check": "check",
    "pipeline": "Pipeline",
    "queries.aggregate": "aggregate",
    "queries.describe": "describe",
    "queries.join": "Join",
    "queries.select": "select",
    "steps.python.broadcast": "broadcast",
    "records.types": (
        "BytesWritable DoubleWritable FloatWritable IntWritable LongWritable NullWritable Text"
    ),
    "result": "Result",
    "steps.command.step": "Command",
    "steps.partition.balanced": "Balanced",
    "steps.python.batch": "batch",
    "steps.columns.dates": "Day Hour Month Week Year",
    "steps.python.functions": "Mapper Reducer stateless",
    "steps.columns.mappers": "Columns Words",
    "steps.metrics.basic": "Count First Last Max Mean Metric Min Sum",
    "steps.metrics.numeric": "numeric",
    "steps.partition.partitioners": "ByFields ByRanges TotalOrder",
    "steps.metrics.statistics": "CountDistinct Largest Median Quantile Std",
    "steps.task": "current_task",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name in ("java", "kernels", "testing"):
        return import_module(f"fastmr.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastmr' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastmr.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
