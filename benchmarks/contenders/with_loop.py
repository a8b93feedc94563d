"""What a Python programmer would write with no engine: one process, one dict, no calls."""

from collections import Counter, defaultdict


def finish(rows, output):
    if output is None:
        return list(rows)
    with open(output, "w") as file:
        return file.writelines("\t".join(map(str, row)) + "\n" for row in rows)


def item_revenue(source, output, nothing=0):
    totals = defaultdict(lambda: [0, nothing])
    with open(source) as lines:
        next(lines)
        for line in lines:
            _, item, amount = line.split(",")
            total = totals[item]
            total[0] += 1
            total[1] += int(amount)
    return finish(((item, *totals[item]) for item in sorted(totals)), output)


def float_revenue(source, output):
    return item_revenue(source, output, 0.0)


def combined_words(source, output):
    counts = Counter()
    with open(source) as lines:
        for line in lines:
            counts.update(line.split())
    return finish(sorted(counts.items()), output)


def running_peak(source, output):
    visits = defaultdict(list)
    with open(source) as lines:
        next(lines)
        for line in lines:
            _, item, amount, _, _, time = line.split(",")
            visits[item].append((time, int(amount)))
    return finish(((item, count_peaks(visits[item])) for item in sorted(visits)), output)


def count_peaks(visits):
    peaks = highest = 0
    for _, amount in sorted(visits):
        if amount > highest:
            peaks, highest = peaks + 1, amount
    return peaks
