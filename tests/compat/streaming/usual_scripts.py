"""Streaming scripts in the styles that tutorials and courses teach, each with its input."""

WORDS = "".join(
    f"the quick Brown fox {i % 7} jumps, naïve über-{i % 13} dog's\n" + "\n" * (i % 50 == 0)
    for i in range(400)
)
COUNTS = "".join(f"{word}\t{i % 5}\n" for word in ("a", "b", "thé", "z") for i in range(90))
DIRTY_COUNTS = COUNTS.replace("b\t3", "b\tmany")
PURCHASES = "date\ttime\n" + "".join(
    f"2012-01-01\t09:{i % 60:02}\tStore {i // 70}\tToys\t{i * 7 % 500}.{i % 100:02}\tVisa\n"
    for i in range(300)
)
SALES = "".join(f"Store {i // 70}\t{i * 7 % 500}.{i % 100:02}\n" for i in range(300))
TABLE = "id,name,amount\n" + "".join(f'{i},"tea, {i % 3}",{i * 3}\n' for i in range(200))
SIDE_FILES = {
    "stop.txt": "the\r\nfox\n",
    "names.csv": "tea,Tea\nmilk,Milk\n",
    "rates.json": '{"a": 2, "b": 3}',
}

# Each is run with the arguments `stop.txt 3` if it mentions argv.
USUAL = {
    "classic mapper": (WORDS, r'''#!/usr/bin/env python
"""mapper.py"""
import sys
for line in sys.stdin:
    line = line.strip()
    words = line.split()
    for word in words:
        print('%s\t%s' % (word, 1))
'''),
    "classic reducer": (DIRTY_COUNTS, r'''
from operator import itemgetter
import sys
current_word = None
current_count = 0
word = None
for line in sys.stdin:
    line = line.strip()
    word, count = line.split('\t', 1)
    try:
        count = int(count)
    except ValueError:
        continue
    if current_word == word:
        current_count += count
    else:
        if current_word:
            print('%s\t%s' % (current_word, current_count))
        current_count = count
        current_word = word
if current_word == word:
    print('%s\t%s' % (current_word, current_count))
'''),
    "generator mapper": (WORDS, r'''
import sys
def read_input(file):
    for line in file:
        yield line.split()
def main(separator='\t'):
    data = read_input(sys.stdin)
    for words in data:
        for word in words:
            print('%s%s%d' % (word, separator, 1))
if __name__ == "__main__":
    main()
'''),
    "groupby reducer": (DIRTY_COUNTS, r'''
from itertools import groupby
from operator import itemgetter
import sys
def read_mapper_output(file, separator='\t'):
    for line in file:
        yield line.rstrip().split(separator, 1)
def main(separator='\t'):
    data = read_mapper_output(sys.stdin, separator=separator)
    for current_word, group in groupby(data, itemgetter(0)):
        try:
            total_count = sum(int(count) for current_word, count in group)
            print("%s%s%d" % (current_word, separator, total_count))
        except ValueError:
            pass
if __name__ == "__main__":
    main()
'''),
    "groupby with a lambda": (COUNTS, r'''
import itertools, sys
pairs = (line.rstrip("\n").split("\t") for line in sys.stdin)
for key, group in itertools.groupby(pairs, key=lambda pair: pair[0]):
    values = [int(value) for _, value in group]
    print(key, min(values), max(values), round(sum(values) / len(values), 2), sep="\t")
'''),
    "purchases mapper": (PURCHASES, r'''
import sys
for line in sys.stdin:
    data = line.strip().split("\t")
    if len(data) == 6:
        date, time, store, item, cost, payment = data
        print("{0}\t{1}".format(store, cost))
'''),
    "purchases reducer": (SALES, r'''
import sys
salesTotal = 0
oldKey = None
for line in sys.stdin:
    data_mapped = line.strip().split("\t")
    if len(data_mapped) != 2:
        continue
    thisKey, thisSale = data_mapped
    if oldKey and oldKey != thisKey:
        print(oldKey, "\t", salesTotal)
        oldKey = thisKey;
        salesTotal = 0
    oldKey = thisKey
    salesTotal += float(thisSale)
if oldKey != None:
    print(oldKey, "\t", salesTotal)
'''),
    "regex": (WORDS, r'''
import re, sys
WORD = re.compile(r"[a-z']+", re.I)
def main(argv):
    for line in sys.stdin:
        for word in WORD.findall(line.lower()):
            sys.stdout.write(f"{word}\t1\n")
    return 0
if __name__ == "__main__":
    sys.exit(main(sys.argv))
'''),
    "readline": (WORDS, r'''
import sys, re
def main(argv):
    line = sys.stdin.readline()
    pattern = re.compile("[a-zA-Z][a-zA-Z0-9]*")
    try:
        while line:
            for word in pattern.findall(line):
                print("LongValueSum:" + word.lower() + "\t" + "1")
            line = sys.stdin.readline()
    except EOFError:
        return None
main(sys.argv)
'''),
    "input": (COUNTS, r'''
while True:
    try:
        line = input()
    except EOFError:
        break
    print(line.upper())
'''),
    "fileinput": (WORDS, r'''
import fileinput, string
table = str.maketrans("", "", string.punctuation)
with fileinput.input() as lines:
    for line in lines:
        for word in line.translate(table).split():
            print(word, 1, sep="\t")
'''),
    "iter and star": (COUNTS, r'''
import sys
for line in iter(sys.stdin.readline, ""):
    print(len(line), *line.split(), sep="\t")
'''),
    "readlines": (TABLE, r'''
import sys
lines = sys.stdin.readlines()
for line in lines[1:]:
    print(line.split(",")[0], len(lines))
'''),
    "read": (WORDS, r'''
from sys import stdin
from collections import Counter
for word, count in Counter(stdin.read().split()).most_common(5):
    print(f"{word}\t{count}")
'''),
    "csv": (TABLE, r'''
import csv, sys
reader = csv.reader(sys.stdin)
next(reader, None)
for row in reader:
    print(f"{row[1]}\t{float(row[2]):.2f}")
'''),
    "csv writer": (TABLE, r'''
import sys, csv
def mapper():
    reader = csv.reader(sys.stdin, delimiter=',')
    writer = csv.writer(sys.stdout, delimiter='\t', quotechar='"', quoting=csv.QUOTE_ALL)
    plain = csv.writer(sys.stdout, lineterminator="\n")
    for line in reader:
        writer.writerow(line)
        plain.writerow([line[1], 'a "b"', 1.5, None, len(line), ""])
        plain.writerow([""])
mapper()
'''),
    "dict reader": (TABLE, r'''
import csv, sys
for row in csv.DictReader(sys.stdin):
    print(row["name"], row["amount"], sep="\t")
'''),
    "skipped header": (TABLE, r'''
import sys
header = next(sys.stdin)
for number, line in enumerate(sys.stdin):
    if number % 2:
        print(header.split(",")[0], line, end="")
'''),
    "counters": (WORDS, r'''
import sys
for line in sys.stdin:
    if not line.strip():
        sys.stderr.write("reporter:counter:lines,empty,1\n")
        print("an empty line", file=sys.stderr)
        continue
    print("reporter:counter:lines,%d,2" % len(line), file=sys.stderr)
    print(line.split()[4])
print("reporter:status:done", file=sys.stderr)
'''),
    "side files": (WORDS, r'''
import csv, json, os, sys
with open(sys.argv[1]) as f:
    stop = set(word.strip() for word in f)
least = int(sys.argv[2]) if len(sys.argv) > 2 else 0
names = {row[0]: row[1] for row in csv.reader(open("names.csv", newline=""))}
rates = json.load(open("rates.json", encoding="utf-8"))
source = os.path.basename(os.environ.get("mapreduce_map_input_file", "none"))
for line in sys.stdin:
    for word in line.split():
        if word not in stop and len(word) >= least:
            print(word, source, names["tea"], rates["a"], os.getenv("UNSET"), sep="\t")
'''),
    "in-mapper totals": (WORDS, r'''
import sys
from collections import defaultdict
counts = defaultdict(int)
seen = 0
def add(word):
    global seen
    seen += 1
    counts[word] += 1
for line in sys.stdin:
    for word in line.split():
        add(word)
for word in sorted(counts, key=lambda w: (-counts[w], w)):
    print("{}\t{}\t{}".format(word, counts[word], seen))
'''),
    "lists for each key": (COUNTS, r'''
import sys
last, values = None, []
def emit():
    print(last + "\t" + ",".join(sorted(set(values))), len(values))
for line in sys.stdin:
    key, value = line.rstrip().split("\t")
    if key != last and last is not None:
        emit()
        values = []
    last = key
    values.append(value)
emit()
'''),
    "named tuples": (COUNTS, r'''
from __future__ import print_function
import sys
from collections import namedtuple
Pair = namedtuple("Pair", "word count")
best = None
for line in sys.stdin:
    try:
        pair = Pair(line.split()[0], int(line.split()[1]))
    except Exception as error:
        sys.stderr.write(str(error))
        continue
    if best is None or pair.count >= best.count:
        best = pair
print(best.word, best.count)
'''),
    "wrapped input": (WORDS, r'''
import io, sys
from math import *
for line in io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8"):
    print(floor(sqrt(len(line))), line[-8:].strip())
'''),
    "replaced streams": (WORDS, r'''
import io
import sys
sys.stdin = io.TextIOWrapper(sys.stdin.buffer, encoding="UTF8", errors="ignore")
sys.stdout = io.TextIOWrapper(sys.stdout.buffer, "utf-8")
line = sys.stdin.readline()
try:
    while line:
        print(line.upper().strip())
        line = sys.stdin.readline()
except "end of file":
    pass
'''),
}  # fmt: skip
