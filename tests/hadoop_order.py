"""The order that Hadoop's spills, sort and merges leave among equal keys: part of `reference`."""

from itertools import groupby


def prefix_size(length):
    """The bytes that a variable-length integer takes."""
    return 1 if length < 128 else 1 + (length.bit_length() + 7) // 8


def run_size(sizes):
    """The size of a run whose records have these serialized (key, value) sizes."""
    return 2 + sum(key + value + prefix_size(key) + prefix_size(value) for key, value in sizes)


def spill_cuts(sizes, ring, limit):
    """The [start, end) of each spill, for records of these serialized (key, value) sizes."""
    cuts = []
    start = origin = held = total = 0
    for n, (key, value) in enumerate(sizes):
        used = origin % 16 + 16 * (n - start + 1) + held
        if used >= limit and n > start:
            cuts.append((start, n))
            free = ring - used
            gap = max(31, min(free // 2, free // (16 + total // n) * 16))
            start, origin, held = n, (origin + held + gap) % ring, 0
        room = ring - (origin + held) % ring
        held += key + value + (room if key > room else 0)  # A key never straddles the ring's end.
        total += key + value
    return [*cuts, (start, len(sizes))] if sizes else []


def sort_spill(keys):
    """The positions of `keys`, given in order of emission, as Hadoop's quicksort arranges them."""
    ranks = [0] * len(keys)
    ascending = sorted(range(len(keys)), key=keys.__getitem__)
    for rank, (_, equals) in enumerate(groupby(ascending, keys.__getitem__)):
        for position in equals:
            ranks[position] = rank
    order = list(reversed(range(len(keys))))
    pending = [(0, len(keys), 4 * (len(keys) - 1).bit_length())]
    while pending:
        lo, hi, budget = pending.pop()
        if hi - lo <= 12:
            order[lo:hi] = sorted(order[lo:hi], key=ranks.__getitem__)
        elif budget == 0:
            order[lo:hi] = _heap_sorted(order[lo:hi], ranks)
        else:
            equal_from, equal_to = _partition(order, ranks, lo, hi)
            pending += [(lo, equal_from, budget - 1), (equal_to, hi, budget - 1)]
    return order


def _exchange(items, a, b):
    items[a], items[b] = items[b], items[a]


def _partition(order, ranks, lo, hi):
    mid = (lo + hi) // 2
    for a, b in (mid, lo), (mid, hi - 1), (lo, hi - 1):
        if ranks[order[a]] > ranks[order[b]]:
            _exchange(order, a, b)
    pivot = ranks[order[lo]]
    up, down, parked_left, parked_right = lo, hi, 1, 0
    while True:
        while (up := up + 1) < down and ranks[order[up]] <= pivot:
            if ranks[order[up]] == pivot:
                _exchange(order, up, lo + parked_left)
                parked_left += 1
        while (down := down - 1) > up and ranks[order[down]] >= pivot:
            if ranks[order[down]] == pivot:
                parked_right += 1
                _exchange(order, down, hi - parked_right)
        if up >= down:
            break
        _exchange(order, up, down)
    for t in range(parked_left):
        _exchange(order, lo + parked_left - 1 - t, up - 1 - t)
    for t in range(parked_right):
        _exchange(order, hi - parked_right + t, up + t)
    return up - parked_left, up + parked_right


def _sink(heap, at, size, above):
    """Sink an entry of a heap numbered from 1, while a child belongs strictly `above` it."""
    while (child := 2 * at) <= size:
        if child < size and above(heap[child + 1], heap[child]):
            child += 1
        if not above(heap[child], heap[at]):
            return
        _exchange(heap, at, child)
        at = child


def _heap_sorted(positions, ranks):
    def greater(a, b):
        return ranks[a] > ranks[b]

    heap = [None, *positions]
    for at in range(len(positions) // 2, 0, -1):
        _sink(heap, at, len(positions), greater)
    for last in range(len(positions), 1, -1):
        _exchange(heap, 1, last)
        _sink(heap, 1, last - 1, greater)
    return heap[1:]


def merge(runs, key=lambda record: record):
    """Merge sorted runs through a binary heap, entered in this order, that a tie never moves."""

    def less(a, b):
        return key(a[-1]) < key(b[-1])

    heap = [None]
    for run in filter(None, runs):
        heap.append(run[::-1])
        at = len(heap) - 1
        while at > 1 and less(heap[at], heap[at // 2]):
            _exchange(heap, at, at // 2)
            at //= 2
    merged = []
    while len(heap) > 1:
        merged.append(heap[1].pop())
        if not heap[1]:
            _exchange(heap, 1, -1)
            heap.pop()
        _sink(heap, 1, len(heap) - 1, less)
    return merged


def merge_in_passes(runs, factor, key, size):
    """Merge one partition's run from every spill of a map, at most `factor` at a time."""
    if len(runs) <= factor:
        return merge(runs, key)
    width = (len(runs) - 2) % (factor - 1) + 2
    waiting = sorted(((size(run), run) for run in runs if run), key=lambda sized: sized[0])
    while len(waiting) > width:
        merged = merge([run for _, run in waiting[:width]], key)
        waiting, width, merged_size = waiting[width:], factor, size(merged)
        low, high = 0, len(waiting) - 1
        while low <= high:
            probe = (low + high) // 2
            if waiting[probe][0] == merged_size:
                low = probe
                break
            low, high = (probe + 1, high) if waiting[probe][0] < merged_size else (low, probe - 1)
        waiting.insert(low, (merged_size, merged))
    return merge([run for _, run in waiting], key)
