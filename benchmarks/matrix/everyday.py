"""Jobs as people write them, compiled and interpreted."""

import ast
from functools import partial

from benchmarks.inputs import Input
from benchmarks.jobs.everyday import FOLDER, INPUT_OF, samples
from benchmarks.model import INTERPRETED, over, row

TITLE = "Everyday Python jobs against the interpreter, as whole processes"
MEDIAN_TARGET = 6
LINES = {"documents": 300_000, "english": 600_000, "hindi": 600_000, "links": 600_000}
USUAL_LINES = 1_500_000


def job(name, kind):
    about = ast.get_docstring(ast.parse((FOLDER / f"{name}.py").read_text(encoding="utf-8")))
    source = Input(f"{kind}.txt", LINES.get(kind, USUAL_LINES), partial(samples.write, kind))
    speed = over(0.9, INTERPRETED)
    return row(name, about, source, "everyday", speed, options={"job": name})


ROWS = [job(name, kind) for name, kind in INPUT_OF.items()]
