"""The share of each browser in an access log, counted in the mapper."""

from collections import defaultdict

import fastmr as mr

FAMILIES = [("edg/", "Edge"), ("firefox", "Firefox"), ("chrome", "Chrome"), ("safari", "Safari")]


def family(agent):
    agent = agent.lower()
    if any(sign in agent for sign in ("bot", "spider", "curl")):
        return "Robot"
    for sign, name in FAMILIES:
        if sign in agent:
            return name
    return "Other"


class CountBrowsers(mr.Mapper):
    def setup(self):
        self.counts = defaultdict(int)

    def map(self, offset, line):
        pieces = line.rsplit('"', 2)
        if len(pieces) == 3:
            self.counts[family(pieces[1])] += 1

    def cleanup(self):
        yield from self.counts.items()


job = mr.Job(CountBrowsers, lambda name, counts: [(name, sum(counts))])
