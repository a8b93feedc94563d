"""Hadoop's own examples, its binary formats, and a pipeline under a memory limit."""

import numpy as np
import polars as pl

import fastmr as mr
from benchmarks import inputs
from benchmarks.model import HADOOP, LIBRARY, call, heavy, over, row

TITLE = "Hadoop's examples and formats"


def tera_records(path, rows):
    """As TeraGen's: a key of 10 random bytes, and then 90 of text."""
    with open(path, "wb") as file:
        for start in range(0, rows, inputs.BLOCK_ROWS):
            block = inputs.Block(start, rows)
            records = np.repeat(block.integers(65, 91).astype(np.uint8)[:, None], 100, axis=1)
            records[:, :10] = block.random.integers(0, 256, (len(records), 10), np.uint8)
            file.write(records)


def articles(block):
    """Ten lines make an article."""
    name = "article" + pl.Series(block.ids // 10).cast(pl.String)
    return inputs.prose(block).insert_column(0, name.alias("name"))


def to_sequence(plain, path):
    mr.Job(num_reducers=0, output_format="sequence").run(mr.KeyValueLines(plain), path)
    (path / "_SUCCESS").unlink()


TERA = inputs.Input("tera.bin", 10_000_000, tera_records)
PAIRS = inputs.Input(
    "pairs.txt",
    10_000_000,
    inputs.lines(lambda b: pl.DataFrame([b.words(5000), b.words(900).alias("v")])),
)
SEQUENCES = inputs.converted(PAIRS, ".seq", to_sequence)
ARTICLES = inputs.Input("articles.txt", 23_000_000, inputs.lines(articles))
AS_TEXT = LIBRARY.but("the same as text", source=PAIRS)

# fmt: off
ROWS = [
    row("terasort", "Hadoop's terasort, with 4 reducers", TERA, "tera_sort", over(10, HADOOP)),
    row("grep", "Hadoop's grep", inputs.WORDS, "grep", over(10, HADOOP)),
    call("sequence", "count the keys of a SequenceFile", SEQUENCES, "count_keys", over(1, AS_TEXT)),
    heavy("tf-idf", "TF-IDF in three jobs", ARTICLES, "tf_idf", options={"memory": "512MB"},
          memory=512),
]
# fmt: on
