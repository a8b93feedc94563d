import sys

current, total = None, 0
for line in sys.stdin:
    word, count = line.strip().split("\t", 1)
    if word != current:
        if current is not None:
            print(f"{current}\t{total}")
        current, total = word, 0
    total += int(count)
if current is not None:
    print(f"{current}\t{total}")
