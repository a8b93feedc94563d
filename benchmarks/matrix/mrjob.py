"""Unchanged mrjob scripts, beside mrjob's own local runners."""

from benchmarks import inputs
from benchmarks.model import Contender, heavy, over, row

TITLE = "mrjob scripts, as whole processes"
OURS = Contender("fastmr", "with_mrjob", program=True)
LOCAL = OURS.but("mrjob -r local", runner="local")
INLINE = OURS.but("mrjob -r inline", runner="inline")  # One core, and all records in memory.
WORD_COUNT = {"ours": OURS, "ordered": False, "options": {"name": "word_count"}}
TWO_STEPS = WORD_COUNT | {"options": {"name": "commonest_words"}}

# fmt: off
ROWS = [
    row("words", "word count", inputs.PROSE, "script", over(30, LOCAL, INLINE), **WORD_COUNT),
    row("two-steps", "a job of two steps", inputs.PROSE, "script", over(30, LOCAL, INLINE),
        **TWO_STEPS),
    heavy("words.large", "word count", inputs.WORDS, "script", over(30, LOCAL), **WORD_COUNT),
    heavy("two-steps.large", "a job of two steps", inputs.WORDS, "script", over(30, LOCAL),
          **TWO_STEPS),
]
# fmt: on
