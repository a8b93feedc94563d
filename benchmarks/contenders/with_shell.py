"""GNU sort, alone or between the two scripts of a streaming job."""

import os
import shlex

from benchmarks.jobs import streaming_steps

SORT = ["env", "LC_ALL=C", "sort", f"--parallel={os.cpu_count()}", "--field-separator=\t"]


def sort(source, output, numeric=False, ranges=1, memory="2GB"):
    key = "--key=1,1n" if numeric else "--key=1,1"
    return [*SORT, key, f"--buffer-size={memory.removesuffix('B')}", f"--output={output}", source]


def streaming(source, output, job=""):
    mapper, reducer = streaming_steps(job)
    by_key = shlex.join([*SORT, "--key=1,1", "--stable", "--buffer-size=2G"])
    pipeline = f'{mapper} < "$0" | {by_key} | {reducer} > "$1"'
    return ["bash", "-o", "pipefail", "-c", pipeline, source, output]
