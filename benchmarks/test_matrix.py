"""Times each contender of each row, and checks that they all gave the same rows."""

import shutil
import time
from importlib import import_module

import pytest

from benchmarks import measure
from benchmarks.matrix import SECTIONS
from benchmarks.model import LIBRARY

CASES = [
    pytest.param(
        f"{section}.{row.name}",
        row,
        contender,
        id=f"{section}.{row.name}:{contender.name.replace(' ', '_')}",
        marks=[pytest.mark.heavy] * row.heavy,
    )
    for section, rows in SECTIONS.items()
    for row in rows
    for contender in row.contenders
]


@pytest.mark.parametrize(("name", "row", "contender"), CASES)
def test(name, row, contender, benchmark, request, folder, answers):
    module = import_module(f"benchmarks.contenders.{contender.module}")
    work, source = contender.work or row.work, contender.source or row.source
    function = getattr(module, work)
    options = {k: v for k, v in (row.options | contender.options).items() if v is not None}
    if options.get("cluster"):
        options["cluster"] = request.getfixturevalue("cluster")
    benchmark.group = name
    benchmark.extra_info.update(contender=contender.name, **source.describe())

    if row.ours is LIBRARY:
        prepare = getattr(module, "from_arrow", lambda table: table) if row.in_memory else None
        rows = time_calls(benchmark, row, source, prepare, function, options)
    else:
        output = folder / "work" / "output"
        arguments = str(source.path()), str(output)
        if contender.program:
            argv = function(*arguments, **options)
        else:
            argv = measure.python_command(function, *arguments, **options)
        time_processes(benchmark, row, source, measure.Process(argv, folder), output.parent)
        rows = measure.rows_in(output) if work != "sweep" else None

    if rows is not None:
        answer = measure.fingerprint(rows, ordered=row.ordered, rounded=row.rounded)
        first, expected = answers.setdefault((name, work, source.name), (contender.name, answer))
        benchmark.extra_info["agrees"] = answer == expected
        assert answer == expected, f"{contender.name} and {first} gave different rows"


def time_calls(benchmark, row, source, prepare, function, options):
    def load(source):
        return prepare(measure.arrow_table(source.path())) if prepare else str(source.path())

    sample, data = load(source.small()), load(source)
    start = time.perf_counter()
    function(sample, None, **options)  # Imports and compiles.
    benchmark.extra_info["first_call_seconds"] = time.perf_counter() - start
    source.cache()
    return measure.rows_of(benchmark.pedantic(function, (data, None), options, rounds=row.rounds))


def time_processes(benchmark, row, source, process, work_folder):
    def empty_work_folder():
        shutil.rmtree(work_folder, ignore_errors=True)
        work_folder.mkdir()

    source.cache()
    benchmark.pedantic(process, setup=empty_work_folder, rounds=row.rounds)
    benchmark.extra_info["peak_bytes"] = process.peak_bytes
