import re
import sys

WORD = re.compile(r"[a-z']+")

for line in sys.stdin:
    for word in WORD.findall(line.lower()):
        print(f"{word}\t1")
