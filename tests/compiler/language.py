"""The language that compiles, as templates by the type of their result.

In a template, `$s` stands for a str, `$i` an int, `$f` a float, `$n` either, `$b` a bool, `$k` a
small int, `$w` a list of str, `$l` a list of int, `$r` a list of float, `$d` a dict from str to
int, `$e` a set of str, `$o` a str or None, `$j` parsed JSON, `$t` a datetime, and `$a` anything.
"""

# fmt: off
PATTERNS = [
    r"\w+", r"\W+", r"[a-z']+", r"\s*,\s*", r"(\d+)\.(\d*)", r"(a|ab)(b?)", r"\b\w", r"a*", r"^.",
    r"(?i)chai|[k-s]", r"[^\s,]+$", r"(?:a|b)+?b", r"(\w)(?=\w)", r"(?<![a-z])\d{1,2}", r"(?a)\w\s",
    r"[\u0900-\u097f]+", r"(a)|(b)", r".*?,", r"(?m)^|$",
]
TEXT_FORMATS = ["", "s", ">8", "*^9", "é<7.3", ".2", "06"]
INT_FORMATS = ["d", "5", "<6d", "+d", " 07d", ",", ">12_d", "x", "08b", "X", "o", "=+6", ".2f", "e"]
FLOAT_FORMATS = [
    ".2f", ".0f", "f", "10.3f", "+09.1f", ",.2f", ".1%", "e", ".3E", "g", ".3g", ".0g", ".17g", "G",
    ">12", ",", ".20f", "F", "^+11.4f", "08",
]

EXPRESSIONS = {
    "s": [
        *(f"$s.{name}()" for name in (
            "lower", "upper", "casefold", "title", "capitalize", "swapcase", "strip", "lstrip",
            "rstrip")),
        "$s.strip($s)", "$s.rstrip(string.punctuation)", "$s.lstrip('aé ')", "($s + $s)",
        "($s * $k)", "$s[$k]", "$s[$i]", "$s[$k:]", "$s[:$k]", "$s[$i:$i]", "$s[::-1]",
        "$s[$k:$k:2]", "$s[$k:$k:-2]", "$s.replace($s[:1] or 'a', $s)", "$s.replace('a', 'é', $k)",
        "$s.removeprefix($s[:1])", "$s.removesuffix('b')", "$s.zfill($k)", "$s.center($k + 9, '·')",
        "$s.ljust($k)", "$s.rjust(7, '0')", "$s.partition(',')[2]", "$s.rpartition($s)[0]",
        "$s.join($w)", "'-'.join(($s, $s))", "''.join(reversed($s))", "''.join(sorted($s))",
        "' '.join(c for c in $s if c.isalnum())", "','.join(map(str, $l))", "'|'.join($e)",
        "$s.translate(str.maketrans('aé', 'éb', ',.'))", "$s.translate(TABLE)", "chr($i % 70000)",
        "str($a)", "repr($a)", "repr($s)", "str($f)", "str($i)", "f'{i}:{s!r:>5}{x}{words}'",
        *(f"format($s, {spec!r})" for spec in TEXT_FORMATS),
        *(f"format($i, {spec!r})" for spec in INT_FORMATS),
        *(f"format($f, {spec!r})" for spec in FLOAT_FORMATS),
        "format($b, '>5')", "('%s=%5d %%' % ($a, $n))", "('%-6s|%.2s|%r' % ($s, $s, $s))",
        "('%05.1f %+e %g' % ($f, $n, $f))", "('%x %03i % d' % ($i, $i, $b))", "('%s' % $i)",
        "('%(a)s' % $d)", "'{} {:.1f} {x!r}'.format($s, $n, x=$a)", "'{1}{0[0]}'.format($w, $i)",
        "$w[$k]", "min($s, $s)", "max($w, key=len, default='')", "min($w)", "max($d, key=$d.get)",
        "($o or 'none')", "($s if $b else $s)", "NAMES.get($k, $s)", "LETTERS[$k]",
        *(f"re.sub({pattern!r}, '<\\\\g<0>>', $s)" for pattern in PATTERNS),
        r"re.sub(r'(\w)(\d)?', r'\2\n\1', $s, count=2)", r"re.sub(r'\s+', $s, $s)",
        "WORD.sub(lambda m: m[0].upper(), $s)", "java.decode($s)", "java.trim($s)",
        "json.dumps($a)", "json.dumps($j, sort_keys=True, separators=(',', ':'))",
        "json.dumps([$s, $f], ensure_ascii=False)", "str($j)", "$j['a'].lower()", "shout($s)",
        "str($e)", "os.path.basename($s)", "'|'.join(os.path.splitext('.' * $k + $s))",
        "$s.encode('utf-8').decode()", "$t.strftime('%A %a %d %B %b %Y, %H:%M:%S')", "str($t)",
        "$t.date().isoformat()", "f'{moment(i):%Y-%m}'", "str($t.date() - timedelta(hours=$i))",
        "$t.strftime('%y %j %I%p %w %U %W %f')", "str($t.replace(day=$k + 27, microsecond=$k + 2))",
        "$t.replace(tzinfo=UTC).isoformat()", "hex($i)", "(bin($b) + oct($i))",
        "statistics.mode($w)", "'|'.join(columns($w)[0])",
        "datetime.fromtimestamp($i * 86_399, tz=UTC).isoformat()",
    ],
    "i": [
        *(f"($i {sign} $i)" for sign in ("+", "-", "*", "//", "%", "&", "|", "^")),
        "(-$i)", "(~$i)", "($i << $k % 9)", "($i >> $k % 70)", "($k ** 3)", "abs($i)", "($b + $b)",
        "int($s)", "int($s, 16)", "int($f)", "int($b)", "round($f)", "round($i, $k)", "len($s)",
        "len($w)", "len($d)", "len($e)", "ord($s[0])", "$s.find($s[:2])", "$s.rfind('a')",
        "$s.index(' ')", "$s.find('a', $k)", "$s.rindex('a', $k, $k)", "$s.count($s[:1])",
        "$s.count('a', $k)", "divmod($i, $i)[1]", "math.floor($n)", "math.ceil($f)", "sum($l)",
        "math.trunc($f)", "max($l)", "min($i, $i, $i)", "min($l, default=$i)", "$l[$k]", "$d[$s]",
        "$d.get($s, 0)", "sum($d.values())", "$w.index($s)", "$l.count($n)", "Counter($s)['a']",
        "sum(1 for c in $s if c in 'aeiou')", "Counter($w).total()", "java.parse_int($s)",
        "java.parse_long($s)", "java.to_int($i)", "functools.reduce(operator.add, $l, 1)",
        "len($s.encode())", "math.gcd($i, $i)", "bisect.bisect($l, $n)", "$t.year", "$t.weekday()",
        "bisect.bisect_left(sorted($w), $s)", "($t - $t).days", "($t - $t).seconds", "$t.minute",
        "date($i % 9999, $k + 9, $i % 32).toordinal()", "date.fromisoformat(str($t)[:10]).day",
        "$t.isocalendar()[$k]", "$t.isocalendar().week", "(($t - START) // timedelta(hours=$k))",
        "$i.bit_length()", "math.isqrt(abs($i))", "sum(columns($w)[1])",
        "java.length($s)", "len($j)",
        "int($j.get('n', 0))", "next(iter($l), -1)", "clamp($i, high=$i)",
        "len({(c, $k) for c in $s})", "[m.end() for m in WORD.finditer($s)][-1]",
    ],
    "f": [
        *(f"($f {sign} $n)" for sign in ("+", "-", "*", "/", "//", "%")),
        "($i / $i)", "(-$f)", "abs($f)", "($f ** 2)", "(abs($f) ** 0.5)", "float($s)", "float($i)",
        "round($f, 2)", "round($f, $k % 20)", "math.sqrt(abs($n))", "math.log(abs($n) + 1)",
        "math.log(abs($f) + 2, 3)", "math.log10(abs($i) + 1)", "math.log2(abs($f) + 1)",
        "math.exp($f % 9)", "math.sin($f)", "math.cos(math.radians($n))", "math.atan2($f, $n)",
        "math.pow($f, 3)", "math.fabs($n)", "math.degrees($f)", "math.tanh($f)", "sum($r, 0.0)",
        "max($f, $f)", "min($r)", "java.parse_double(str($f))", "java.parse_float(str($f))",
        "java.to_float($f)", "(datetime.fromisoformat(str($t)) - START).total_seconds()",
        "datetime.strptime($t.strftime('%d/%b/%Y:%H:%M -0530'), '%d/%b/%Y:%H:%M %z').timestamp()",
        "math.fsum($r)", "math.fsum([$i, $f, $b])", "statistics.fmean($r)", "statistics.fmean($l)",
        "statistics.stdev($r)", "statistics.pstdev($l)", "math.copysign($n, $f)",
        "datetime.fromtimestamp($n, UTC).timestamp()", "(($t - $t) / timedelta(minutes=7))",
        "math.hypot($n, $f)", "math.dist($r, ($n, $i, 1))",
    ],
    "n": [
        "$i", "$f", "($i if $b else $f)", "sum($r)", "max($i, $f)", "sum([$i, $f, $i, $f, $f])",
        "statistics.mean($l)", "statistics.median($l)", "statistics.median($r)",
        "statistics.mean($r)", "statistics.mean([$n, $i])", "statistics.variance($l)",
        "max(itertools.accumulate($r))", "sum(itertools.accumulate($l, max))",
        "statistics.pvariance([$n, $i, $i])", "statistics.mean([$b, $b])",
        "math.prod($l)", "math.prod($r, start=$i)",
    ],
    "t": ["moment($i)", "($t + timedelta($k, minutes=$i))"],
    "b": [
        *(f"$s.{name}()" for name in (
            "isalpha", "isalnum", "isdecimal", "isdigit", "isnumeric", "isspace", "isprintable",
            "isascii", "islower", "isupper", "istitle")),
        *(f"({x} {sign} {x})" for x in ("$s", "$n", "$l") for sign in ("==", "!=", "<", ">=")),
        "($s == 'tea')", "($s[:9] == \"don't sto\")", "(($s, $i) <= ($s, $n))", "($i < $i <= $i)",
        "($s[:2] in $s)", "($s in $w)", "($n in $l)", "($s in $d)", "($s not in $e)", "(not $a)",
        "($s in STOP)", "($s in ('a', 'b', ''))", "($n in NAMES)", "($i in $d.values())",
        "$s.startswith($s[:1])", "$s.endswith(('a', 'य', ''))", "$s.startswith('a', $k)",
        "($b and $b)", "($b or $b)", "($o is None)", "any($l)", "all(c.isalpha() for c in $w)",
        "($e <= $e)", "($e == $e)", "$e.isdisjoint($w)", "$f.is_integer()", "math.isnan($f)",
        "math.isfinite($n)", "isinstance($a, (int, str))", "isinstance($j, dict)", "('a' in $j)",
        "($j.get('b') == $j.get('c'))", "($j.get('n', 0) > 9)", "bool($j)",
        "math.isclose($n, $f)", "math.isclose($f, $n, rel_tol=$k / 3, abs_tol=9)",
        "($t < $t)", "($t - START >= timedelta(weeks=$i))",
        *(f"bool(re.fullmatch({pattern!r}, $s))" for pattern in PATTERNS[:6]),
    ],
    "o": [
        "($s if $b else None)", "NAMES.get($k)",
        "(m[1] if (m := re.search('(a)|b', $s)) else None)",
    ],
    "w": [
        "$s.split()", "$s.split(',')", "$s.split(' ', $k)", "$s.split(None, $k)", "$s.split('é')",
        "$s.split($s[:2])", "$s.rsplit(None, $k)", "$s.rsplit('a', $k)", "$s.rsplit(', ')",
        "$s.splitlines()", "list($s)", "[$s, $s]", "($w + $w)", "$w[$k:]", "$w[::-1]", "sorted($w)",
        "$w[$k:$k:2]", "sorted($w, key=len, reverse=$b)", "sorted($e)", "list($e)", "list($d)",
        "sorted($d, key=lambda z: (-len(z), z))", "[z.strip() for z in $w if z]", "[*$w, $s]",
        "list(filter(None, $w))", "list(map(str.upper, $w))", "list(dict.fromkeys($w))",
        "[p + q for p, q in zip($w, $s)]", "[p + q for p, q in itertools.pairwise($w)]",
        "[p + q for p, q in zip($w, $w, strict=True)]", "list(itertools.islice($s, 1, 4))",
        "[p + q for p, q in itertools.combinations($s[:5], 2)]", "list(itertools.chain($w, $s))",
        "[p + q for p, q in itertools.permutations($w[:3], 2)]", "sorted($e & $e)",
        "[p * q for p, q in itertools.product($w[:3], (1, 2))]", "sorted($e - $e | $e ^ $e)",
        "[z for z, _ in Counter($s).most_common($k % 4)]", "heapq.nsmallest(2, $w, key=len)",
        "[str(z) for z in $j]", "[z.upper() for z in $j.get('l', [])]", "list(pieces($s))",
        "[z + str(len(list(g))) for z, g in itertools.groupby($s)]",
        "[next(g) for _, g in itertools.groupby($w, key=len)]",
        *(f"[str(z) for z in re.findall({pattern!r}, $s)]" for pattern in PATTERNS),
        r"re.split(r'\s*([,;])\s*', $s)", r"re.split(r'\b|-', $s, maxsplit=3)", "WORD.findall($s)",
        "java.split($s, ',')", r"java.split($s, r'\W+')", "java.split($s, '', 3)",
        "java.split($s, ' ', -1)", "java.tokenize($s)", "next(csv.reader([$s.replace('\\r', '')]))",
        "next(csv.reader(['\"' + $s.replace('\"', '\"\"') + '\"; x;'], delimiter=';'))",
        "next(csv.reader(io.StringIO($s + ', \"a\"'), skipinitialspace=True))",
    ],
    "l": [
        "[$i, $i, $k]", "[len(z) for z in $w]", "list(range($k, $k, 2))", "([$k] * $k)", "$l[:$k]",
        "sorted($l)", "sorted($l, key=abs, reverse=True)", "list(reversed($l))", "list(set($l))",
        "[z * q for z, q in enumerate($l, $k)]", "list($d.values())", "heapq.nlargest(3, $l)",
        "[ord(c) for c in $s]", "list({ord(c) * 37 - 2000 for c in $s})", "sum([$l, $l], [])",
        "[q for _, q in sorted($d.items(), key=operator.itemgetter(1, 0))]",
        "[z for z, _ in {(ord(c), c) for c in $s}]", "list({8, 16, 1, $i})",
    ],
    "r": ["[$f, $f, $f]", "[z / 7 for z in $l]", "sorted($r)", "[$f * z for z in range(5)]"],
    "d": [
        "{$s: $i, 'a': $k}", "{z: len(z) for z in $w}", "dict(Counter($s))", "dict(zip($w, $l))",
        "($d | $d)", "dict($d, b=$i)", "$d.copy()",
    ],
    "e": ["set($w)", "set($s)", "{$s, $s}", "{z[:1] for z in $w}"],
    "j": ["json.loads(doc)"],
    "a": [
        "$s", "$i", "$f", "$b", "$o", "$n", "$w", "$l", "$r", "$d", "($s, $n)", "($i,)",
        "[$a, $i]", "sorted([($k, $s), ($n, $s), ($k, 'a')])", "$j.get('b')",
        "tuple(sorted([$s, $s]))", "tuple($l[j % 2 : j % 2 + 2])", "tuple(map(abs, $l))",
    ],
}

# Each changes one of the CONTAINERS, or a variable.
STATEMENTS = [
    "words.append($s)", "words.extend($w[:3])", "words += [$s]", "words.insert($k, $s)",
    "words[$k] = $s", "s = words.pop()", "words.remove($s)", "words.sort(key=len)", "words.clear()",
    "words.reverse()", "del numbers[$k]", "numbers.append($i)", "numbers[$k] += $i",
    "numbers.sort(reverse=$b)", "i = numbers.pop(0)", "heapq.heappush(numbers, $i)",
    "i = heapq.heappop(numbers)", "heapq.heapify(numbers)", "j = heapq.heappushpop(numbers, $k)",
    "j = heapq.heapreplace(numbers, $k)", "table[$s] = $i", "table[$s[:1]] += 1", "table.clear()",
    "table[t] = table.get(t, 0) + $k", "i = table.pop($s, 0)", "del table[$s[:1]]",
    "j = table.setdefault($s, $i)", "table.update($d)", "seen.add($s)", "seen.update($w)",
    "counts[$s[:2]] += $k", "counts.update($w)", "counts.update($d)", "del counts[$s[:1]]",
    "groups[$k].append($s)", "s, t = $w", "s, *words = $w", "s, t = t, s", "i, j = divmod($i, 7)",
    "recent.append($i)", "recent.extend($l)", "i = recent.popleft()",
    "j = sum(recent) + recent[-1]", "stats[$s[:1]][$k] += 1", "nested[$k][$s[:1]] += $k",
    "bisect.insort(numbers, $i)", "counts += Counter($d)", "i += $k", "x *= $f", "s += $s[:9]",
]
# fmt: on

HELPERS = """\
STOP = {"a", "tea", "चाय", ""}
NAMES = {0: "zero", 1: "one", 2.0: "two", -1: "é"}
LETTERS = ["x", "y", "z"]
TABLE = {97: "AA", 98: None, 233: 101, 32: 32}
WORD = re.compile(r"[\\w']+")
START = datetime(2024, 2, 28, 23, 59)
def moment(number):
    return START + timedelta(seconds=number % 10**6 * 86_399 - 10**10)
def shout(text, mark="!"):
    return text.upper() + mark if text else mark
def clamp(number, low=-5, high=100):
    if number < low:
        return low
    return min(number, high)
def columns(words):
    firsts, lengths = zip(*[(word[:1], len(word)) for word in words or ["none"]])
    return list(firsts), sorted(lengths)
def pieces(text):
    for at in range(0, len(text), 3):
        yield text[at : at + 3]
"""
CONTAINERS = {
    "words": "s.split()",
    "numbers": "[j, 3, i, 1]",
    "table": "{'a': 1, t[:1]: j}",
    "seen": "set(t.split())",
    "counts": "Counter(t)",
    "groups": "defaultdict(list)",
    "recent": "deque(range(j % 5), maxlen=3)",
    "stats": "defaultdict(lambda: [0, 0.5])",
    "nested": "defaultdict(lambda: defaultdict(int))",
}
VARIABLES = {
    "s": ["s", "t"],
    "i": ["i", "j"],
    "f": ["x", "y"],
    "n": ["i", "x", "(j if j % 2 else y)"],
    "b": ["(i < j)", "(x > 9)"],
    "k": ["(i % 7 - 2)", "(j % 5)", "0", "1", "-1", "2"],
    "w": ["words", "t.split(',')"],
    "l": ["numbers"],
    "r": ["[x, y, 0.1]"],
    "d": ["table"],
    "e": ["seen", "set(words)"],
    "o": ["(t or None)"],
    "t": ["moment(i)", "moment(j)"],
    "j": ["json.loads(doc)"],
    "a": ["s", "i", "x", "(t, y)", "words", "table", "None"],
}
ERRORS = ["ValueError", "IndexError", "KeyError", "ZeroDivisionError", "TypeError", "Exception"]
