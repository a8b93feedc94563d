import fastmr as mr


def mapper(offset, line):
    for word in line.split():
        yield word, 1


def add(word, counts):
    yield word, sum(counts)


job = mr.Job(mapper, add, combiner=add)
