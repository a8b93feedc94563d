"""Seeded random cases of the jobs in `twins`: awkward keys, line ends, splits and spills."""

import bz2
import gzip
import random
import zlib
from dataclasses import dataclass

SPLIT_SIZE = "mapreduce.input.fileinputformat.split.maxsize"
LINE_LIMIT = "mapreduce.input.linerecordreader.line.maxlength"
KEY_PIECES = [
    *(piece.encode() for piece in ["a", "b", "ab", "Z", "0", "_", " ", "é", "चाय", "😀", "\uffee"]),
    *[b"\0", b"\x7f", b"a shared prefix that is longer than sixteen bytes/"],
]
BAD_UTF8 = [b"\xff", b"\xc3", b"\xed\xa0\x80", b"\xe2\x82"]
COMPRESSORS = {".gz": gzip.compress, ".deflate": zlib.compress, ".bz2": bz2.compress}


@dataclass
class Case:
    job: str
    reducers: int
    conf: dict
    files: dict  # Name to bytes.
    shows_order: bool

    def write(self, folder):
        folder.mkdir(parents=True)
        for name, data in self.files.items():
            (folder / name).write_bytes(data)
        return [folder / name for name in self.files]

    def __str__(self):
        sizes = {name: len(data) for name, data in self.files.items()}
        return f"{self.job} -r {self.reducers} {self.conf} over {sizes}"


def draw(seed, *, spilling=None, any_digits=True, beyond_model=False):
    """One case. Without `any_digits`, only numbers that Java 17 prints as later Javas do.

    `beyond_model` adds the line reader's rarer settings, which only real Hadoop can judge.
    """
    return _Dice(seed, spilling, any_digits, beyond_model).case()


class _Dice(random.Random):
    """Each method named for a job sets that job's options, and returns a maker of input lines."""

    JOBS = (
        *["list_values"] * 3,
        *["column_metrics"] * 3,
        *["identity_sort", "typed_keys", "number_sum", "word_metrics", "offsets"] * 2,
        *["item_revenue", "sample_orders", "word_count", "token_count", "articles_and_words"],
        *["int_sort", "student_max", "secondary_sort", "join"],
    )

    def __init__(self, seed, spilling, any_digits, beyond_model):
        super().__init__(seed)
        self.spilling = self.chance(0.25) if spilling is None else spilling
        self.any_digits = any_digits
        self.beyond_model = beyond_model
        self.reducers = self.choice([0, 1, 1, 1, 2, 2, 3, 3, 5, 7][self.spilling :])
        self.conf = {}
        self.header = []
        self.shows_order = True
        # Long keys fill a sort buffer with few records, which keeps the model quick.
        self.padding = b"-" * self.choice([60, 130, 300, 900]) if self.spilling else b""

    def case(self):
        job = self.choice(self.JOBS)
        line = getattr(self, job)()
        self.output_settings()
        if self.spilling:
            self.conf["mapreduce.task.io.sort.mb"] = "1"
            self.maybe("mapreduce.task.io.sort.factor", 2, 3, 4)
            self.maybe("mapreduce.map.sort.spill.percent", 0.55, 0.67, 0.9)
            self.maybe("mapreduce.map.combine.minspills", 1, 2, 5)
        files = {}
        for stem in ["left", "right", "left2", "other"][: self.choice([1, 1, 1, 2, 2, 4])]:
            suffix = self.choice(["", "", "", "", "", *COMPRESSORS])
            files[stem + suffix] = COMPRESSORS.get(suffix, bytes)(self.text(line, first=not files))
        # Splitting bzip2, or with a limit on lines, would show a documented difference.
        differs = LINE_LIMIT in self.conf or any(name.endswith(".bz2") for name in files)
        if self.chance(0.35) and not differs:
            longest = max(map(len, files.values()))
            self.conf[SPLIT_SIZE] = str(int(longest / self.uniform(1, 4)) + 1)
            self.maybe(SPLIT_SIZE.replace("max", "min"), longest // 2 + 1)
        return Case(job, self.reducers, self.conf, files, self.shows_order and self.reducers > 0)

    def chance(self, probability):
        return self.random() < probability

    def maybe(self, name, *choices):
        if self.chance(0.5):
            self.conf[name] = str(self.choice(choices))

    def output_settings(self):
        if self.chance(0.15):
            self.maybe("mapreduce.output.textoutputformat.separator", ",", " → ", "")
            self.maybe("mapreduce.output.basename", "result")
            self.maybe("mapreduce.fileoutputcommitter.marksuccessfuljobs", "false")
        if self.chance(0.08):
            self.conf["mapreduce.output.fileoutputformat.compress"] = "true"
            codec = "org.apache.hadoop.io.compress.GzipCodec"
            self.maybe("mapreduce.output.fileoutputformat.compress.codec", codec)

    def text(self, line, first):
        if self.spilling and first:
            lines, left = [], self.randint(800_000, 4_000_000)
            while left > 0:
                lines.append(line())
                left -= (len(lines[-1]) + 20) * int(self.conf.get("list.fanout", 1))
        else:
            lines = [line() for _ in range(self.choice([0, 1, 12, 13, 40, 150, 150, 600, 600]))]
        ends = self.choice([[b"\n"], [b"\n"], [b"\r\n"], [b"\n", b"\r\n", b"\r"]])
        text = b"".join(line + self.choice(ends) for line in self.header + lines)
        mark = b"\xef\xbb\xbf" if self.chance(0.1) else b""
        return mark + (text.rstrip(b"\r\n") if self.chance(0.2) else text)

    def pool(self, make):
        """A function that picks among a few or many made things, some far more often."""
        things = [make() for _ in range(self.choice([1, 3, 10, 60, 400]))]
        skew = self.choice([1, 3])
        return lambda: things[int(self.random() ** skew * len(things))]

    def word(self, valid=False):
        pieces = KEY_PIECES if valid else KEY_PIECES + BAD_UTF8
        return b"".join(self.choices(pieces, k=self.randrange(4)))

    def keys(self, valid=False):
        return self.pool(lambda: self.word(valid) + self.padding)

    def tag(self):
        return b"%x" % self.getrandbits(self.randint(4, 40))

    def number(self, kind):
        if self.chance(0.0002) and not self.spilling and self.conf.get("sum.type"):
            return b"1_0"  # A number to Python but not to Java, so the job must fail.
        if kind in ("int", "long"):
            bits = self.choice([3, 12, 31] if kind == "int" else [3, 33, 63])
            return b"%d" % self.randint(-(2**bits), 2**bits - 1)
        if self.any_digits and self.chance(0.1):
            return b"%.17e" % (self.uniform(-1, 1) * 10.0 ** self.randint(-30, 30))
        return b"%.*f" % (self.randrange(4), self.uniform(-20, 100))

    def pairs(self, key, value):
        separator = b"\t"
        if self.chance(0.1):
            self.conf["mapreduce.input.keyvaluelinerecordreader.key.value.separator"] = "=>"
            separator = b"="
        return lambda: key() + separator + value()

    def prose(self):
        self.shows_order = False
        word = self.pool(lambda: self.word() + self.padding.replace(b"-", b"w"))
        gaps = [b" ", b" ", b", ", b"\t", b"\f", b"\v", "\xa0".encode(), b""]
        return lambda: b"".join(word() + self.choice(gaps) for _ in range(self.randrange(8)))

    def orders(self):
        self.header = [b"order_id,item,amount"]
        item = self.keys()
        tails = [b""] * 20 + [b",", b",,", b",extra"]
        return lambda: b",".join([self.tag(), item(), self.number("int")]) + self.choice(tails)

    def metrics(self, exact):
        names = self.sample(["count", "sum", "min", "max", "mean"], self.randint(1, 5))
        self.conf["metrics"] = ",".join(names)
        if self.chance(0.3):
            self.conf["metrics.combiner"] = self.choice(["sum", "min", "max"])
        self.shows_order = not exact

    def item_revenue(self):
        self.shows_order = False
        return self.orders()

    def sample_orders(self):
        self.maybe("sample.size", 0, 1, 50)
        self.maybe("sample.copy", "false", "true")
        return self.orders()

    def word_count(self):
        return self.pairs(self.word, self.prose())

    def token_count(self):
        return self.prose()

    def articles_and_words(self):
        return self.pairs(self.keys(), self.prose())

    def word_metrics(self):
        self.metrics(exact=True)
        self.maybe("words.pieces", "true")
        return self.word_count() if "words.pieces" in self.conf else self.prose()

    def column_metrics(self):
        kind = self.conf["value.type"] = self.choice(["long", "decimal", "double"])
        self.header = [b"first,value,second"]
        self.conf["columns.key"] = self.choice(["0", "0", "2", "0,2"])
        self.conf["columns.value"] = "1"
        self.metrics(exact=kind != "double")
        # A tab sorts below these, so that two key columns and their joined text agree.
        first = self.pool(lambda: self.word(valid=True).replace(b"\0", b"!") + b"." + self.padding)
        second = self.pool(lambda: self.tag() + self.padding)
        values = {
            "long": lambda: b"%d" % self.randint(-(10**12), 10**12),
            "decimal": lambda: b"%.*f" % (self.randint(1, 4), self.uniform(-1000, 10**6)),
            "double": lambda: self.number("double"),
        }
        return lambda: b",".join([first(), values[kind](), second()])

    def int_sort(self):
        key = self.pool(lambda: b"%d" % self.getrandbits(31))
        if self.reducers > 1 and self.chance(0.6):
            key = self.pool(lambda: b"%d" % self.randint(-50, 50))
            if self.chance(0.8):  # Or else a negative key fails the job.
                boundaries = sorted(self.sample(range(-50, 50), self.reducers - 1))
                self.conf["sort.boundaries"] = ",".join(map(str, boundaries))
        return self.pairs(key, lambda: self.tag() + self.padding)

    def student_max(self):
        self.shows_order = False
        gender = self.keys()
        return lambda: (
            b"%s\t%s\t%d\t%s\t%d"
            % ((self.tag(), self.word(), self.randint(5, 40), gender(), self.randint(-5, 100)))
        )

    def list_values(self):
        self.maybe("list.fanout", 1, 4, 30)
        self.maybe("list.combine", "true")
        self.maybe("list.digest", "true")
        if "list.combine" in self.conf and self.chance(0.3):
            self.conf["list.rekey"] = "true"
        return self.pairs(self.keys(), lambda: self.tag() + self.word())

    def identity_sort(self):
        key = self.keys()
        if self.chance(0.6):
            separator = self.choice([":", "."])
            self.conf["mapreduce.map.output.key.field.separator"] = separator
            partitioners = ["-k1,1", "-k2", "-k1,2", "-k3,3 -k1,1", "-k1.1,1.2", "-k5,5", ""]
            comparators = ["-k1,1", "-k2,2n", "-k1,1 -k2,2nr", "-k3r -k1,2", "-k1.2,1.3", "-r"]
            self.maybe("mapreduce.partition.keypartitioner.options", *partitioners)
            self.maybe("mapreduce.partition.keycomparator.options", *comparators)
            name = self.pool(lambda: b"abc"[self.randrange(3) :] + self.word() + b"xy")
            key = self.pool(
                lambda: separator.encode().join(
                    [name(), b"%d" % self.randint(-12, 12), self.tag() + self.padding]
                )
            )
        return self.pairs(key, self.tag)

    def offsets(self):
        self.reducers = 0
        if self.beyond_model:
            self.maybe("textinputformat.record.delimiter", "a", "ab", "aa", "\r\n", "é", "\n\n")
            self.maybe(LINE_LIMIT, 4, 12, 60)
        return self.keys()

    def secondary_sort(self):
        self.maybe("secondary.limit", 0, 1, 3)
        name, number = self.keys(), self.pool(lambda: self.number("int"))
        return lambda: b"\t".join([name(), number(), self.tag()])

    def number_sum(self):
        kind = self.conf["sum.type"] = self.choice(["int", "long", "float", "double"])
        self.maybe("sum.combine", "true")
        self.shows_order = kind in ("float", "double")
        return self.pairs(self.keys(), lambda: self.number(kind))

    def typed_keys(self):
        kind = self.choice(["int", "long", "float", "double", "bytes", "null"])
        self.conf["key.type"] = kind
        self.maybe("list.digest", "true")

        def key():
            if kind in ("float", "double") and self.chance(0.2):
                return self.choice([b"0", b"-0.0", b"NaN", b"Infinity", b"-Infinity", b"1e-5"])
            return self.word().hex().encode() if kind == "bytes" else self.number(kind)

        return self.pairs(self.pool(key), lambda: self.tag() + self.padding)

    def join(self):
        # Many keys, since the output of one is the product of its two sides.
        keys = [self.word() + b"%d" % n + self.padding for n in range(self.choice([50, 500]))]
        return self.pairs(lambda: self.choice(keys), lambda: self.tag() + self.word())
