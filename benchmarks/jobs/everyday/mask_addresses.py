"""Hide the hosts and the query strings of an access log, with no reducer."""

import re

import fastmr as mr

ADDRESS = re.compile(r"\b(\d{1,3})\.(\d{1,3})\.\d{1,3}\.\d{1,3}\b")


def mapper(offset, line):
    if " 200 " in line:
        line = ADDRESS.sub(r"\1.\2.x.x", line, count=1)
        yield None, re.sub(r"\?\S*", "", line)


job = mr.Job(mapper, num_reducers=0)
