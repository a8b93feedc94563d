import hashlib
import random
from collections import Counter
from pathlib import Path

import pytest

from fastmr.errors import JobError, OutputError
from fastmr.lab import generate
from fastmr.thresholds import THRESHOLDS

CANTEEN = Path(__file__).parents[2] / "data" / "canteen_orders.csv"
CANTEEN_SHA256 = "315188bb20eaf397b16588a7cd02843acfeb6eb3d7bfbad858e7772cce4b30c7"


def test_the_canteen_file_is_the_one_hadoop_was_recorded_on(tmp_path):
    generate.canteen(tmp_path / "orders.csv")
    for path in (CANTEEN, tmp_path / "orders.csv"):
        assert hashlib.sha256(path.read_bytes()).hexdigest() == CANTEEN_SHA256


@pytest.mark.parametrize("rows", [0, 1, 2, 63, 64, 65, 1000])
def test_canteen_follows_the_recipe_across_blocks(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(THRESHOLDS, "generated_block_rows", 64)
    generate.canteen(tmp_path / "orders.csv", rows)
    chooser = random.Random(7)
    picks = [chooser.choice(list(generate.MENU.items())) for _ in range(rows)]
    lines = [f"{1001 + row},{item},{amount}\n" for row, (item, amount) in enumerate(picks)]
    assert (tmp_path / "orders.csv").read_text() == "order_id,item,amount\n" + "".join(lines)


@pytest.mark.parametrize("skew", [0, 1, 2])
def test_zipf_has_the_chosen_keys_and_skew(tmp_path, skew):
    generate.zipf(tmp_path / "zipf.csv", 50_000, keys=5, skew=skew)
    lines = (tmp_path / "zipf.csv").read_text().splitlines()[1:]
    seen = Counter(line.split(",")[1] for line in lines)
    weights = {f"item{rank}": rank**-skew for rank in range(1, 6)}
    scale = 50_000 / sum(weights.values())
    assert seen == pytest.approx({item: w * scale for item, w in weights.items()}, rel=0.1)


def test_zipf_depends_on_its_seed_alone(tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        generate.zipf(tmp_path / name, 100, seed=seed)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


def test_an_existing_file_is_kept_unless_overwritten(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text("precious")
    with pytest.raises(OutputError, match="already exists"):
        generate.canteen(path, 1)
    assert path.read_text() == "precious"
    generate.canteen(path, 0, overwrite=True)
    assert path.read_text() == "order_id,item,amount\n"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "bad", [{"rows": -1}, {"keys": 0}, {"keys": 10**12}, {"skew": -1}, {"skew": float("nan")}]
)
def test_impossible_figures_are_refused(tmp_path, bad):
    with pytest.raises(JobError, match=next(iter(bad))):
        generate.zipf(tmp_path / "zipf.csv", **bad)
    assert not list(tmp_path.iterdir())


def test_a_url_is_not_taken_for_a_folder_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OutputError, match="is a URL"):
        generate.canteen(f"file://{tmp_path}/orders.csv", 1)
    assert not list(tmp_path.iterdir())
