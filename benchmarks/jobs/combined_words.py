import fastmr as mr


@mr.stateless
def mapper(offset, line):
    for word in line.split():
        yield word, 1


@mr.stateless
def add(word, counts):
    yield word, sum(counts)


job = mr.Job(mapper, add, combiner=add)
