"""Seeded inputs for the everyday jobs. Each generator yields lines for ever."""

import json
import random
from itertools import accumulate, count, islice

CITIES = ["Delhi", "Jaipur", "Mumbai", "Pune", "Kochi", "Chennai", "Kolkata", "Indore"]
GENRES = ["Action", "Comedy", "Drama", "Horror", "Romance", "Sci-Fi", "Thriller", "Western"]
AGENTS = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/120.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:121.0) Gecko/20100101 Firefox/121.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 17_2 like Mac OS X) Version/17.2 Safari/604.1",
    "Mozilla/5.0 (compatible; ExampleBot/2.1)",
    "curl/8.4.0",
]


def write(kind, path, rows):
    """Write the first `rows` lines of the generator that `kind` names."""
    lines = globals()[kind](random.Random(kind), rows)
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(line + "\n" for line in islice(lines, rows))


def zipf(rng, items):
    """A function that draws so many of `items`, the first ones most often."""
    weights = list(accumulate(1 / rank for rank in range(1, len(items) + 1)))
    return lambda size: rng.choices(items, cum_weights=weights, k=size)


def vocabulary(rng, size, letters="eeetttaaooiinnsshrdlcumwfgypbvk"):
    return ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(size)]


def english(rng, rows):
    words = ["the", "of", "and", "a", "to", "in", *vocabulary(rng, 20_000)]
    words[100:103] = "don't", "café", "naïve"
    draw = zipf(rng, words)
    while True:
        first, second = " ".join(draw(rng.randint(2, 7))), " ".join(draw(rng.randint(2, 7)))
        yield f"{first.capitalize()}, {second}{rng.choice('...?!')}"


def documents(rng, rows):
    sentences = english(rng, rows)
    for number in count():
        yield f"doc{number}\t{next(sentences)} {next(sentences)}"


def hindi(rng, rows):
    syllables = [letter + sign for letter in "कखगचजटतदनपबमयरलवसह" for sign in ("", "ा", "ि", "े")]
    draw = zipf(rng, ["".join(rng.choices(syllables, k=rng.randint(1, 4))) for _ in range(20_000)])
    while True:
        yield f"{' '.join(draw(4))}, {' '.join(draw(rng.randint(2, 7)))}।"


def access_log(rng, rows):
    sections, names = vocabulary(rng, 20), vocabulary(rng, 2000)
    endings = ["", "", ".html", ".png", ".css", "?page=2", "?q=tea&sort=price"]
    pages = zipf(rng, [f"/{rng.choice(sections)}/{name}{rng.choice(endings)}" for name in names])
    hosts = [".".join(str(rng.randrange(256)) for _ in range(4)) for _ in range(20_000)]
    for number in count():
        second = number * 86_400 // rows
        time = f"10/Oct/2024:{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02} +0530"
        request = f"{rng.choice(['GET', 'GET', 'GET', 'POST'])} {pages(1)[0]} HTTP/1.1"
        status = rng.choice([200, 200, 200, 200, 304, 404, 500])
        size = "-" if status == 304 else rng.randrange(50_000)
        line = f'{rng.choice(hosts)} - - [{time}] "{request}" {status} {size} "-"'
        yield f'{line} "{rng.choice(AGENTS)}"' if rng.random() > 0.002 else line[:30]


def sales(rng, rows):
    products = zipf(rng, vocabulary(rng, 300))
    yield "order_id,day,customer,city,product,quantity,price"
    for number in count(1):
        day = f"{rng.randint(2022, 2024)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        sold = f"{products(1)[0]},{rng.randint(1, 9)},{rng.randrange(100, 99_999) / 100:.2f}"
        yield f"{number},{day},c{rng.randrange(50_000)},{rng.choice(CITIES)},{sold}"


def ledger(rng, rows):
    names, customers = vocabulary(rng, 3000), rows // 10
    for number in count():
        if number % 10 == 0:
            yield f"C|{number // 10}|{rng.choice(names)} {rng.choice(names)}|{rng.choice(CITIES)}"
        else:
            yield f"O|{number}|{rng.randint(0, customers)}|{rng.randrange(100, 99_999) / 100}"


def clicks(rng, rows):
    pages = zipf(rng, vocabulary(rng, 500))
    while True:
        time = f"{rng.randint(8, 12):02}:{rng.randrange(60):02}:{rng.randrange(60):02}"
        user = f"u{rng.randint(0, rows // 50)}"
        yield f"{user}\t2024-03-{rng.randint(1, 3):02}T{time}\t/{pages(1)[0]}"


def events(rng, rows):
    tags = zipf(rng, [*map(str.capitalize, vocabulary(rng, 100)), *vocabulary(rng, 200), "São"])
    for number in count():
        user = {"id": rng.randrange(10**6), "country": rng.choice(["IN", "US", "BR", "DE", "JP"])}
        event = {"id": number, "type": rng.choice(["view", "click", "buy", "ping"]), "user": user}
        if rng.random() < 0.9:
            event |= {"ms": rng.randrange(2000), "tags": tags(rng.randrange(5))}
        line = json.dumps(event | {"score": round(rng.random(), 4), "new": rng.random() < 0.1})
        yield line if rng.random() > 0.001 else line[:20]


def movies(rng, rows):
    words = vocabulary(rng, 3000)
    yield "movie_id,title,genres,rating"
    for number in count(1):
        name, year = " ".join(rng.sample(words, 3)).title(), rng.randint(1930, 2024)
        title = rng.choice([f"{name} ({year})", f'"{name}, The ({year})"', f'"""{name}"""'])
        genres = "|".join(rng.sample(GENRES, rng.randint(1, 3)))
        yield f"{number},{title},{genres},{rng.randint(1, 10) / 2}"


def weather(rng, rows):
    while True:
        temperature = rng.randint(-300, 450) if rng.random() < 0.97 else 9999
        when = f"{rng.randint(1901, 2024)}{rng.randint(1, 12):02}{rng.randint(1, 28):02}0600"
        place = f"0057{rng.randrange(500):06}99999{when}4+51317+02878"
        yield f"{place}{temperature:+05}{rng.choice('111159023')}-01391102681"


def points(rng, rows):
    while True:
        yield f"{rng.uniform(0, 100):.4f},{rng.uniform(0, 100):.4f}"


def links(rng, rows):
    for page in count():
        near = {max(page + rng.randint(-8, 8), 0) for _ in range(rng.randrange(9))} - {page}
        yield f"p{page}\t{rng.uniform(0.15, 3):.6f}\t{','.join(f'p{n}' for n in sorted(near))}"
