"""Cut each user's clicks into sessions at pauses of half an hour, with a secondary sort."""

import fastmr as mr

PAUSE = 30 * 60


def seconds(timestamp):
    day = int(timestamp[8:10])
    hours, minutes, secs = map(int, timestamp[11:19].split(":"))
    return ((day * 24 + hours) * 60 + minutes) * 60 + secs


def mapper(offset, line):
    user, timestamp, page = line.split("\t")
    moment = seconds(timestamp)
    yield (user, moment), (moment, page)


def reducer(key, clicks):
    sessions, longest = 0, 0
    start = previous = None
    for moment, _page in clicks:
        if previous is None or moment - previous > PAUSE:
            sessions += 1
            start = moment
        longest = max(longest, moment - start)
        previous = moment
    minutes, secs = divmod(longest, 60)
    yield key[0], f"{sessions} sessions, the longest {minutes:d}:{secs:02d}"


job = mr.Job(mapper, reducer, group_fields=[0], partitioner=mr.ByFields(0))
