"""Many threads, many files and many reducers."""

from benchmarks import inputs
from benchmarks.model import (
    COMMAND,
    call,
    over,
    row,
)

TITLE = "Many threads, files and reducers"
ONE_WORKER = COMMAND.but("one worker", workers=1)
LIKE_TWO_WORKERS = over(1 / 1.1, COMMAND.but("2 workers", workers=2))
THREADS = {"options": {"workers": 64}, "rounds": 2}

# fmt: off
ROWS = [
    row("orders", "count and sum, 6 keys", inputs.ORDERS, "group", over(1.7, ONE_WORKER)),
    row("orders.64", "the same on 64 threads", inputs.ORDERS, "group", LIKE_TWO_WORKERS, **THREADS),
    row("wide.64", "2 million keys on 64 threads", inputs.WIDE, "group", LIKE_TWO_WORKERS,
        **THREADS),
    row("words.64", "word count on 64 threads", inputs.WORDS, "words", LIKE_TWO_WORKERS, **THREADS),
    call("reducers", "one call with 1,000 reducers", inputs.THOUSAND_ROWS, "group",
         options={"reducers": 1000}, seconds=0.015, in_memory="arrow", rounds=20),
    row("files", "a reducer that sees order, 3,000 files and 300 reducers", inputs.MANY_FILES,
        "spread", options={"reducers": 300}, seconds=4, memory=300, rounds=2),
]
# fmt: on
