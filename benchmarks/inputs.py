"""Seeded inputs, each written on first use and kept in a cache folder."""

import gzip
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from fastmr.lab import generate

SCALE = float(os.environ.get("FASTMR_BENCH_SCALE", 1))
CACHE = Path(os.environ.get("FASTMR_BENCH_DATA", "build/bench-data")).absolute()
LATIN = "abcdefghijklmnopqrstuvwxyz"
DEVANAGARI = "कखगघचछजझटठडढतथदधनपफबभमयरलवशसह"
BLOCK_ROWS = 1_000_000
SMALL_ROWS = 20_000


@dataclass(frozen=True)
class Input:
    name: str
    rows: int
    write: Callable[[Path, int], None]

    def small(self):
        if self.rows <= SMALL_ROWS:
            return self
        return replace(self, name=f"small-{self.name}", rows=SMALL_ROWS)

    def path(self):
        path = (CACHE if SCALE == 1 else CACHE / f"x{SCALE:g}") / self.name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_name(f".{os.getpid()}-{self.name}")
            self.write(unfinished, self.scaled_rows())
            unfinished.rename(path)
            os.sync()  # Otherwise the write-back would slow whichever tool runs first.
        return path

    def scaled_rows(self):
        return max(round(self.rows * SCALE), 1000)

    def files(self):
        return sorted(self.path().iterdir()) if self.path().is_dir() else [self.path()]

    def describe(self):
        size = sum(file.stat().st_size for file in self.files())
        return {"input_rows": self.scaled_rows(), "input_bytes": size}

    def cache(self):
        """Read the input once, so that the first tool to run does not pay for the disk."""
        for file in self.files():
            with open(file, "rb", buffering=0) as stream:
                while stream.read(1 << 18):
                    pass


def scramble(ids, salt):
    """SplitMix64's finaliser: 64 random-looking bits that depend on the id alone."""
    bits = ids.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15 * (salt + 1) % 2**64)
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def spell(ids, shortest=8, longest=14, alphabet=LATIN):
    """A random word for each id, always the same one, so that no vocabulary is held."""
    letters = np.frombuffer(alphabet.encode(), f"V{len(alphabet[0].encode())}")
    draws = np.stack([scramble(ids, salt) for salt in range(1, longest // 8 + 2)], axis=1)
    lengths = (shortest + scramble(ids, 0) % (longest - shortest + 1)).astype(np.int64)
    used = draws.view(np.uint8)[:, :longest][np.arange(longest) < lengths[:, None]]
    text = np.resize(letters, 256).take(used).view(np.uint8)
    offsets = np.append(0, lengths.cumsum()) * letters.itemsize
    array = pa.LargeStringArray.from_buffers(len(ids), pa.py_buffer(offsets), pa.py_buffer(text))
    return pl.Series(array)


class Block:
    """Some rows of a file of `total` rows, with the random draws that columns are made from."""

    def __init__(self, start, total):
        self.total = total
        self.ids = np.arange(start, min(start + BLOCK_ROWS, total))
        self.random = np.random.default_rng([7, start])

    def integers(self, low, high):
        return self.random.integers(low, high, len(self.ids))

    def words(self, count, *spelling):
        ids = self.integers(0, count)
        if count < len(ids):  # It is quicker to spell each word once.
            return spell(np.arange(count), *spelling).gather(ids)
        return spell(ids, *spelling)

    def orders(self, item, **others):
        amounts = self.integers(1, 1000)
        return pl.DataFrame({"order_id": self.ids + 1, "item": item, "amount": amounts} | others)


def blocks(columns, **options):
    """A writer of the text file whose rows `columns` makes, a block at a time."""

    def write(path, rows):
        with open(path, "wb") as file:
            for start in range(0, rows, BLOCK_ROWS):
                settings = {"include_header": start == 0} | options
                columns(Block(start, rows)).write_csv(file, **settings)

    return write


lines = partial(blocks, include_header=False, separator="\t", quote_style="never")


def keyed(rows_per_key):
    return lambda block: block.orders(block.words(block.total // rows_per_key))


def few_thousand(*spelling):
    return lambda block: block.orders(block.words(5000, *spelling))


def prose(block):
    """Ten words a line, with the frequencies of Zipf's law."""
    cumulative = np.cumsum(1 / np.arange(1, 500_001))
    ranks = np.searchsorted(cumulative, block.random.random(10 * len(block.ids)) * cumulative[-1])
    words = spell(np.arange(len(cumulative)), 4, 9)
    columns = [words.gather(ranks[i::10]).alias(str(i)) for i in range(10)]
    return pl.DataFrame(columns).select(pl.concat_str(pl.all(), separator=" "))


def sort_records(block):
    payload = pl.Series(block.ids).cast(pl.String).str.pad_start(88, "x")
    return pl.DataFrame({"key": spell(block.ids, 10, 10), "value": payload})


def noise_records(block):
    """The same size as `sort_records`, but with values that LZ4 cannot shrink."""
    return sort_records(block).with_columns(value=spell(block.ids + block.total, 88, 88))


def number_records(block):
    numbers = scramble(block.ids, 0).view(np.int64) >> 8
    return pl.DataFrame({"key": numbers, "value": block.words(5000)})


def quoted(block):
    """Keys hold a comma; notes hold nothing special, a quote, a comma or a line break."""
    notes = pl.Series(["none", 'a 5" plate', "hot, no sugar", "table 4\nupstairs"])
    item = block.words(5000, 4, 9) + ", large"
    return block.orders(item, note=notes.gather(block.integers(0, 4)))


def many_columns(count):
    def columns(block):
        numbers, words = block.integers(0, 10_000), block.words(5000, 3, 8)
        frame = block.orders(
            block.words(5000), **{f"c{i}": (numbers, words)[i % 2] for i in range(count - 3)}
        )
        return frame.select(np.roll(frame.columns, count // 2))  # The used ones in the middle.

    return columns


def decimals(block):
    return block.orders(block.words(5000), amount=block.integers(1, 100_000) / 100)


def json_events(path, rows):
    with open(path, "wb") as file:
        for start in range(0, rows, BLOCK_ROWS):
            page = pl.struct(url="/shop/" + pl.col("city"), ms=pl.col("shop") * 7)
            events = visits(Block(start, rows)).with_columns(page=page).drop("city", "shop")
            events.write_ndjson(file)


def visits(block):
    """Orders with a city, a shop number and a time in one year."""
    times = pl.Series(1_704_067_200_000 + 1000 * block.integers(0, 366 * 86_400))
    return block.orders(
        block.words(1000),
        city=block.words(50, 4, 12),
        shop=block.integers(0, 100),
        time=times.cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%d %H:%M:%S"),
    )


def hot_key(block):
    return block.orders(spell(block.integers(0, block.total // 10) * (block.integers(0, 10) == 0)))


def in_order(block):
    return block.orders("key" + pl.Series(block.ids // 10).cast(pl.String).str.zfill(9))


def urls(block):
    pages = block.integers(0, block.total // 20)
    sections = spell(pages % 40, 4, 10)
    return block.orders("https://www.example.com/shop/" + sections + "/" + spell(pages, 10, 40))


def integer_keys(block):
    return block.orders(scramble(block.integers(0, block.total // 10), 0) % 10**9)


def sales(block):
    """A shop's sales. Some products sell far more than others."""
    stores, customers = block.integers(0, 200), block.integers(0, block.total // 10)
    products = (5000 * block.random.random(len(block.ids)) ** 2).astype(np.int64)
    return pl.DataFrame(
        {
            "order_id": block.ids + 1,
            "day": pl.Series(19_723 + block.ids * 366 // block.total).cast(pl.Date),
            "region": spell(stores % 5, 4, 7),
            "store_id": stores + 100,
            "product": spell(products, 6, 24),
            "customer": spell(customers),
            "customer_id": (scramble(customers, 0) % 10**9).astype(np.int64),
            "quantity": block.integers(1, 20),
            "amount": block.integers(50, 100_000) / 100,
        }
    )


def many_files(rows_per_file, suffix):
    def write(path, rows):
        path.mkdir()
        frames = (few_thousand()(Block(start, rows)) for start in range(0, rows, BLOCK_ROWS))
        for number, frame in enumerate(pl.concat(frames).iter_slices(rows_per_file)):
            getattr(frame, f"write_{suffix}")(path / f"{number:05}.{suffix}")

    return write


def converted(plain, suffix, convert):
    """The rows of the input `plain` in another format."""

    def write(path, rows):
        convert((plain if rows == plain.scaled_rows() else plain.small()).path(), path)

    return Input(plain.name.removesuffix(".csv") + suffix, plain.rows, write)


def to_gzip(plain, path):
    with open(plain, "rb") as source, gzip.open(path, "wb", compresslevel=6) as target:
        shutil.copyfileobj(source, target)


def to_parquet(plain, path):
    pq.write_table(pyarrow.csv.read_csv(plain), path)


CANTEEN = Input("canteen.csv", 300_000, generate.canteen)
ORDERS_3M = Input("orders-3m.csv", 3_000_000, generate.canteen)
ORDERS_10M = Input("orders-10m.csv", 10_000_000, generate.canteen)
ORDERS = Input("orders.csv", 30_000_000, generate.canteen)
WIDE = Input("wide.csv", 20_000_000, blocks(keyed(10)))
WORDS = Input("words.txt", 4_000_000, lines(prose))
SORT = Input("sort.txt", 5_000_000, lines(sort_records))

SALES = Input("sales.csv", 3_000_000, blocks(sales, float_precision=2))
SALES_PARQUET = converted(SALES, ".parquet", to_parquet)

TWENTY_A_KEY = Input("twenty-a-key.csv", 2_000_000, blocks(keyed(20)))
ORDERS_PARQUET = converted(ORDERS_10M, ".parquet", to_parquet)
WIDE_5M = Input("wide-5m.csv", 5_000_000, WIDE.write)
WIDE_PARQUET = converted(WIDE_5M, ".parquet", to_parquet)
PARQUET_FILES = Input("parquet-files", 3_000_000, many_files(10_000, "parquet"))
THOUSAND_ROWS = Input("thousand-rows.csv", 1000, generate.canteen)

PLAIN = Input("plain.csv", 4_000_000, blocks(few_thousand()))
QUOTED = Input("quoted.csv", 3_000_000, blocks(quoted))
ALL_QUOTED = Input("all-quoted.csv", 4_000_000, blocks(few_thousand(), quote_style="always"))
COLUMNS_20 = Input("columns-20.csv", 1_500_000, blocks(many_columns(20)))
COLUMNS_100 = Input("columns-100.csv", 300_000, blocks(many_columns(100)))
DECIMALS = Input("decimals.csv", 4_000_000, blocks(decimals, float_precision=2))
LONG_KEYS = Input("long-keys.csv", 3_000_000, blocks(few_thousand(40, 40)))
HINDI = Input("devanagari.csv", 3_000_000, blocks(few_thousand(3, 9, DEVANAGARI)))
VISITS = Input("visits.csv", 2_000_000, blocks(visits))
JSON_LINES = Input("events.jsonl", 20_000_000, json_events)
FEWER_VISITS = Input("fewer-visits.csv", 500_000, blocks(visits))
HOT_KEY = Input("hot-key.csv", 4_000_000, blocks(hot_key))
DISTINCT = Input("distinct.csv", 1_500_000, blocks(lambda block: block.orders(spell(block.ids))))
SORTED = Input("sorted.csv", 4_000_000, blocks(in_order))
URLS = Input("urls.csv", 2_000_000, blocks(urls))
INTEGER_KEYS = Input("integer-keys.csv", 3_000_000, blocks(integer_keys))
GZIP = converted(Input("half-plain.csv", 2_000_000, PLAIN.write), ".csv.gz", to_gzip)
MANY_FILES = Input("many-files", 3_000_000, many_files(1000, "csv"))
MANY_KEYS = Input("many-keys.csv", 2_000_000, blocks(keyed(2)))
PROSE = Input("prose.txt", 300_000, lines(prose))
RECORDS = Input("records.txt", 1_000_000, lines(sort_records))
NUMBERS = Input("numbers.txt", 2_000_000, lines(number_records))

HUGE = Input("huge.csv", 200_000_000, blocks(keyed(4)))
HUGE_HALF = Input("huge-half.csv", 100_000_000, blocks(keyed(4)))
HUGE_TENTH = Input("huge-tenth.csv", 20_000_000, blocks(keyed(4)))
HUGE_SORT = Input("huge-sort.txt", 50_000_000, lines(sort_records))
HUGE_NOISE = Input("huge-noise.txt", 50_000_000, lines(noise_records))
HUGE_DISTINCT = Input("huge-distinct.csv", 30_000_000, DISTINCT.write)
ONE_KEY = Input("one-key.csv", 100_000_000, blocks(lambda block: block.orders("chai")))
