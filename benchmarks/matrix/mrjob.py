"""Unchanged mrjob scripts, beside mrjob's own local runners."""

from benchmarks import inputs
from benchmarks.model import Contender, Row, over

TITLE = "mrjob scripts, as whole processes"
OURS = Contender("fastmr", "with_mrjob", program=True)
RUNNERS = [OURS.but(f"mrjob -r {runner}", runner=runner) for runner in ("local", "inline")]


def script(name, about, file, source, times, heavy=False):
    speeds, options = (over(times, *RUNNERS),), {"name": file}
    rounds = 1 if heavy else 2
    return Row(
        name,
        about,
        source,
        "script",
        speeds,
        options,
        OURS,
        rounds=rounds,
        ordered=False,
        heavy=heavy,
    )


ROWS = [
    script("mrjob.words", "word count", "word_count", inputs.PROSE, 30),
    script("mrjob.two-steps", "a job of two steps", "commonest_words", inputs.PROSE, 30),
    script("mrjob.many-words", "word count", "word_count", inputs.WORDS, 30, heavy=True),
]
