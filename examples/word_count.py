r"""Count the words of some articles, adding up on the map side first.

    fastmr run examples/word_count.py data/articles.tsv

Every step is built in, so no Python runs for a word.
"""

import fastmr as mr

input_format = mr.KeyValueLines

job = mr.Job(
    mr.Words(split=r"\W+"),  # As Java's split: a leading separator gives an empty word.
    mr.Sum(),
    combiner=mr.Sum(),
)
