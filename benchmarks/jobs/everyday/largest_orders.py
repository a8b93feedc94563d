"""The ten largest orders, with a heap in each mapper."""

import heapq

import fastmr as mr


class Largest(mr.Mapper):
    def setup(self):
        self.heap = []

    def map(self, offset, line):
        order_id, _, customer, *_, quantity, price = line.split(",")
        if not order_id.isdigit():
            return
        heapq.heappush(self.heap, (round(int(quantity) * float(price), 2), order_id, customer))
        if len(self.heap) > 10:
            heapq.heappop(self.heap)

    def cleanup(self):
        for order in self.heap:
            yield "largest", order


def reducer(_, orders):
    for total, order_id, customer in heapq.nlargest(10, orders):
        yield order_id, (customer, total)


job = mr.Job(Largest, reducer)
