"""Score each word of each article by TF-IDF, in a pipeline of three jobs.

    fastmr run examples/tf_idf.py data/articles.tsv -D documents=6

A word scores highly in an article if it is frequent there and rare in the others. The jobs count
each word in each article, then the words of each article, and then the articles with each word.
"""

import math
import re

import fastmr as mr

input_format = mr.KeyValueLines

WORD = re.compile(r"\w+")


def words(article, text):
    for word in WORD.findall(text.lower()):
        yield (word, article), 1


def by_article(word_and_article, count):
    word, article = word_and_article
    yield article, (word, count)


def term_frequencies(article, counts):
    counts = list(counts)
    total = sum(count for _, count in counts)
    for word, count in counts:
        yield word, (article, count / total)


def job(conf):
    documents = conf.integer("documents", 1)

    def scores(word, frequencies):
        frequencies = sorted(frequencies)
        rarity = math.log(documents / len(frequencies))
        for article, frequency in frequencies:
            yield (word, article), round(frequency * rarity, 6)

    return [mr.Job(words, mr.Sum()), mr.Job(by_article, term_frequencies), mr.Job(None, scores)]
