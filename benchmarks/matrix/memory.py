"""Inputs far larger than the memory limit."""

from benchmarks import inputs
from benchmarks.model import (
    COMMAND,
    DUCKDB,
    GNU_SORT,
    LOOP,
    heavy,
    over,
)

TITLE = "Under a memory limit, as whole processes"
UNLIMITED = COMMAND.but("no limit", memory=None)
LIMITED = {"options": {"memory": "512MB"}, "memory": 512}

# fmt: off
ROWS = [
    heavy("sort", "sort, with values that are mostly padding", inputs.HUGE_SORT, "sort",
          over(2, DUCKDB), over(3, GNU_SORT), over(None, UNLIMITED),
          over(1 / 15, COMMAND.but("a tenth of the input", source=inputs.SORT)), **LIMITED),
    heavy("noise", "sort, with values of random letters", inputs.HUGE_NOISE, "sort",
          over(2, DUCKDB), over(3, GNU_SORT), **LIMITED),
    heavy("half", "count and sum, 25 million keys", inputs.HUGE_HALF, "group",
          over(4, DUCKDB), **LIMITED),
    heavy("full", "count and sum, 50 million keys", inputs.HUGE, "group", over(None, UNLIMITED),
          over(1 / 15, COMMAND.but("a tenth of the input", source=inputs.HUGE_TENTH)),
          **LIMITED),
    heavy("one-key", "Python reducer over one key", inputs.ONE_KEY, "item_revenue",
          over(None, LOOP.but(LOOP.name, memory=None)), **LIMITED),
    heavy("order-by", "order 30 million keys by their sums", inputs.HUGE_DISTINCT, "group",
          options={"memory": "128MB", "order_by": "sum_amount desc"}, memory=128),
]
# fmt: on
