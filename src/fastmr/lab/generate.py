"""Seeded order files to experiment on, with the columns order_id, item and amount."""

from __future__ import annotations

import os
import random
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from fastmr.errors import JobError, OutputError
from fastmr.storage import is_url, name_of, writing
from fastmr.storage.guard import check_output
from fastmr.storage.inputs import Inputs
from fastmr.storage.whole_file import whole_file
from fastmr.thresholds import THRESHOLDS

if TYPE_CHECKING:
    import pyarrow as pa

MENU = {"chai": 15, "vada pav": 20, "samosa": 18, "poha": 25, "idli": 30, "dosa": 45}
CANTEEN_ROWS = 300_000
MAX_ZIPF_KEYS = 100_000_000  # The table of probabilities takes 8 bytes a key.

_FIRST_ORDER_ID = 1001

# Draws the items and amounts of that many more rows.
_Draw: TypeAlias = "Callable[[int], tuple[pa.Array, pa.Array]]"


def canteen(
    path: str | os.PathLike[str],
    rows: int = CANTEEN_ROWS,
    *,
    seed: int = 7,
    overwrite: bool = False,
) -> None:
    """Write orders for six equally popular items; the defaults give data/canteen_orders.csv.

    Each row's item is the next `random.Random(seed).choice` from the menu.
    """
    import pyarrow as pa

    items, amounts = pa.array(MENU), pa.array(map(str, MENU.values()))
    generator = random.Random(seed)
    top_three_bits = bytes(byte >> 5 for byte in range(256))
    past_the_menu = bytes(range(len(MENU) << 5, 256))
    picks = b""

    def draw(count: int) -> tuple[pa.Array, pa.Array]:
        # `choice` takes the top three bits of a 32-bit word, and draws again on a 6 or a 7.
        # Doing that to a block of words at once gives the same items with no Python loop.
        nonlocal picks
        while len(picks) < count:
            top_bytes = generator.randbytes(4 * count)[3::4]
            picks += top_bytes.translate(top_three_bits, past_the_menu)
        chosen = pa.Array.from_buffers(pa.uint8(), count, [None, pa.py_buffer(picks)])
        picks = picks[count:]
        return items.take(chosen), amounts.take(chosen)

    _write_orders(os.fspath(path), rows, draw, overwrite)


def zipf(
    path: str | os.PathLike[str],
    rows: int = CANTEEN_ROWS,
    *,
    keys: int = 10_000,
    skew: float = 1.0,
    seed: int = 7,
    overwrite: bool = False,
) -> None:
    """Write orders in which `item<k>` is ordered in proportion to `1 / k**skew`.

    A skew of 0 makes all keys equally likely. Amounts are 1 to 100.
    """
    if not 1 <= keys <= MAX_ZIPF_KEYS:
        raise JobError(f"keys must be between 1 and {MAX_ZIPF_KEYS:,}, got {keys}")
    if not 0 <= skew < float("inf"):
        raise JobError(f"skew must be 0 or more, got {skew}", hint="0 is even, 1 is like words")
    if seed < 0:
        raise JobError(f"seed must be 0 or more, got {seed}")
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    cumulative = np.arange(1, keys + 1, dtype=np.float64)
    np.cumsum(np.power(cumulative, -skew, out=cumulative), out=cumulative)
    generator = np.random.default_rng(seed)

    def draw(count: int) -> tuple[pa.Array, pa.Array]:
        uniform = generator.random((count, 2))
        ranks = np.searchsorted(cumulative, uniform[:, 0] * cumulative[-1]) + 1
        items = pc.binary_join_element_wise("item", pa.array(ranks).cast(pa.string()), "")
        return items, pa.array((uniform[:, 1] * 100).astype(np.int64) + 1)

    _write_orders(os.fspath(path), rows, draw, overwrite)


def _write_orders(path: str, rows: int, draw: _Draw, overwrite: bool) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    if rows < 0:
        raise JobError(f"rows must be 0 or more, got {rows}")
    if is_url(path):
        raise OutputError(f"{name_of(path)} is a URL", "give a path on this machine")
    columns = ["order_id", "item", "amount"]
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none", batch_size=8192)
    end = _FIRST_ORDER_ID + rows
    with writing(path):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    check_output(path, Inputs(), overwrite)
    with whole_file(path) as file:
        file.write(",".join(columns).encode() + b"\n")
        for start in range(_FIRST_ORDER_ID, end, THRESHOLDS.generated_block_rows):
            ids = np.arange(start, min(start + THRESHOLDS.generated_block_rows, end))
            pyarrow.csv.write_csv(pa.table([ids, *draw(len(ids))], columns), file, options)
