"""Jobs on a Dask cluster."""

from benchmarks import inputs
from benchmarks.model import (
    DASK,
    LIBRARY,
    call,
    over,
)

TITLE = "A Dask cluster on the same cores, its start left out"
LOCAL = LIBRARY.but("no cluster", cluster=None)

# fmt: off
ROWS = [
    call("wide", "count and sum, 2 million keys", inputs.WIDE, "group",
         over(6, DASK), over(1 / 1.3, LOCAL), options={"cluster": True}, rounds=6),
]
# fmt: on
