import sys

current, count, total = None, 0, 0
for line in sys.stdin:
    item, amount = line.split("\t")
    if item != current:
        if current is not None:
            print(current, count, total, sep="\t")
        current, count, total = item, 0, 0
    count += 1
    total += int(amount)
if current is not None:
    print(current, count, total, sep="\t")
