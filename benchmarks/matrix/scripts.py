"""Jobs whose steps are Python functions or other programs."""

from benchmarks import inputs
from benchmarks.model import (
    COMMAND,
    DEBIAN_LOOP,
    HADOOP,
    INTERPRETED,
    PIPELINE,
    PYPY,
    PYSPARK,
    heavy,
    over,
    row,
)

TITLE = "Python and streaming jobs, as whole processes"
BUILT_IN = COMMAND.but("fastmr, built-in steps", work="group")


# fmt: off
ROWS = [
    row("python.canteen", "Python mapper and reducer", inputs.CANTEEN, "item_revenue",
        over(8, HADOOP), over(2, INTERPRETED)),
    row("python.3m", "Python mapper and reducer", inputs.ORDERS_3M, "item_revenue",
        over(4, DEBIAN_LOOP)),
    heavy("python.orders", "Python mapper and reducer", inputs.ORDERS, "item_revenue",
          over(15, DEBIAN_LOOP), over(4, PYPY), over(0.7, BUILT_IN), over(None, INTERPRETED)),
    heavy("python.in-order", "a Python reducer that sees the order of values", inputs.ORDERS,
          "float_revenue", over(7, DEBIAN_LOOP)),
    heavy("python.cluster-tools", "Python mapper and reducer", inputs.ORDERS, "item_revenue",
          over(30, HADOOP), over(3.8, PYSPARK)),
    row("streaming.canteen", "streaming scripts", inputs.CANTEEN, "streaming", over(5, HADOOP)),
    row("streaming.3m", "streaming scripts", inputs.ORDERS_3M, "streaming",
        over(4, PIPELINE)),
    row("streaming.words", "streaming word count with a regex", inputs.PROSE, "streaming",
        over(5, PIPELINE), options={"job": "word_"}),
    heavy("streaming.orders", "streaming scripts", inputs.ORDERS, "streaming",
          over(2, HADOOP), over(8, PIPELINE)),
]
# fmt: on
