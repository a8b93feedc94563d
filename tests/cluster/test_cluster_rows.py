"""Joins and selections give the same files and counters on a cluster as on one machine."""

import pytest

import fastmr as mr
from cluster.samples import files_in
from fastmr.thresholds import THRESHOLDS


@pytest.mark.parametrize(
    ("largest_sent", "options"),
    [
        (1 << 20, {"per": "item", "limit": 2}),
        (0, {"order_by": "price desc", "partition_by": "kind"}),
    ],
    ids=["in memory", "shuffled"],
)
def test_a_joined_selection(client, tmp_path, monkeypatch, largest_sent, options):
    monkeypatch.setattr(THRESHOLDS, "largest_sent_table", largest_sent)
    (tmp_path / "a.csv").write_text("item,n\n" + "".join(f"{n % 70},{n}\n" for n in range(3000)))
    prices = "".join(f"{n % 50},{n}.5,{'xyz'[n % 3]}\n" for n in range(60))
    (tmp_path / "b.csv").write_text(f"item,price,kind\n{prices}")
    options = {"join": mr.Join(tmp_path / "b.csv", "item", "left"), **options}
    here = mr.select(tmp_path / "a.csv", tmp_path / "here", **options)
    there = mr.select(tmp_path / "a.csv", tmp_path / "there", cluster=client, **options)
    assert files_in(tmp_path / "there") == files_in(tmp_path / "here")
    assert there.counters == here.counters
    assert there.counters["REPEATED_KEYS:b.csv"] == 10


@pytest.mark.parametrize("compile", [False, True])
def test_a_report_with_expressions(client, tmp_path, compile):
    rows = "".join(f"s{n % 7},{1_700_000_000 + 999 * n},{n}.25\n" for n in range(3000))
    (tmp_path / "a.csv").write_text(f"store,at,price\n{rows}")
    options = {
        "let": {"tax": "round(price * 0.18, 2)"},
        "filter": "not store.endswith('3')",
        "metrics": mr.Sum("tax"),
        "having": "sum_tax > 100",
        "compile": compile,
    }
    top = {"order_by": "sum_tax desc", "per": "store", "limit": 2}
    week = mr.Week("at", "epoch", time_zone="Asia/Kolkata")
    for grouping, count in ({}, 1), ({"by": ["store", week], **top}, 12):
        here = list(mr.aggregate(tmp_path, **options, **grouping))
        assert list(mr.aggregate(tmp_path, **options, **grouping, cluster=client)) == here
        assert len(here) == count
