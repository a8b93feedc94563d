"""The reducer lab, against one job that reads the same input."""

from benchmarks import inputs
from benchmarks.model import (
    COMMAND,
    over,
    row,
)

TITLE = "The reducer lab, as whole processes"
AGGREGATE = COMMAND.but("one aggregate", work="group")
ONE_RUN = COMMAND.but("one run", work="item_revenue")

# fmt: off
ROWS = [
    row("sweep.orders", "loads for 1 to 256 reducers, 6 keys", inputs.ORDERS, "sweep",
        over(1 / 1.2, AGGREGATE), rounds=2),
    row("sweep.wide", "loads for 1 to 256 reducers, 2 million keys", inputs.WIDE, "sweep",
        over(1 / 1.3, AGGREGATE), rounds=2),
    row("check", "every trial of `check` on a Python job", inputs.ORDERS_10M, "check",
        over(None, ONE_RUN), rounds=1),
]
# fmt: on
