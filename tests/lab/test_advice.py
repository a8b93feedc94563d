import math
from pathlib import Path

import pytest

import fastmr as mr
from fastmr.lab.figures import parse_loads
from fastmr.lab.reducer_counts import parse_counts

CANTEEN = Path(__file__).parents[2] / "data" / "canteen_orders.csv"


def said(advice):
    return " ".join(advice.reasons)


def profile_of(sizes, **job):
    pairs = [(key, 1) for key, size in sizes.items() for _ in range(size)]
    return mr.profile(mr.Job(None, mr.Count(), **job), pairs)


def test_waves_sizes_and_files():
    assert "114 reducers" in said(mr.advise(slots=120)) and "210" in said(mr.advise(slots=120))
    assert "needs 32 reducers" in said(mr.advise(size="8GB"))
    assert "146,000 files a year, from 20 MB each" in said(mr.advise(size="8GB", reducers=400))
    counts = [mr.advise(slots=120, size=size).reducers for size in ("8GB", "40GB", "1TB")]
    assert counts == [114, 210, 4096]


@pytest.mark.parametrize("keys", [2, 3, 6, 12])
def test_figures_alone_give_few_keys_an_even_chance_of_a_reducer_each(keys):
    count = mr.advise(slots=120, size="8GB", keys=keys).reducers
    assert 0.44 < math.perm(count, keys) / count**keys < 0.6
    assert mr.advise(slots=4, keys=keys).reducers <= 3


def test_keeping_keys_apart_is_not_worth_thousands_of_reducers():
    assert mr.advise(size="100GB", keys=50).reducers == mr.advise(size="100GB").reducers == 400


def test_both_of_two_slots_are_used():
    assert [mr.advise(slots=slots).reducers for slots in (1, 2, 3)] == [1, 2, 2]


def test_loads_from_a_clusters_counters():
    text = said(mr.advise(loads=[200_000] * 49 + [90_000_000], minutes=60))
    assert all(figure in text for figure in ("450x", "1,996,000", "about 1.3 minutes", "hot key"))
    assert "even enough" in said(mr.advise(loads=[10, 11, 10]))
    assert "2 reducers got nothing" in said(mr.advise(loads=[0, 0, 5]))


@pytest.mark.parametrize(
    "figures",
    [{}, {"slots": 0}, {"size": "lots"}, {"loads": [5]}, {"loads": [0, 0]}, {"minutes": 3}],
)
def test_figures_that_say_nothing_are_refused(figures):
    with pytest.raises(mr.JobError):
        mr.advise(**figures)


def test_the_canteen_needs_more_reducers_than_it_has_keys():
    found = mr.profile(mr.Job(mr.Columns("item"), mr.Count()), CANTEEN)
    advice = found.advise(slots=120)
    assert advice.reducers == 10
    assert found.sweep([6]).advice[2:] == ("unlucky hashing", "balanced")


def test_a_hot_key_is_named():
    advice = profile_of({"chai": 900, **{f"k{n}": 2 for n in range(50)}}).sweep([8]).advice
    assert advice[2:] == ("hot key", "salted") and '"chai" holds 90%' in said(advice)


def test_unlucky_hashing_is_told_from_a_hot_key():
    advice = profile_of(dict.fromkeys(range(0, 8000, 8), 1)).sweep([8]).advice
    assert advice[2:] == ("unlucky hashing", "balanced")
    assert "from 1,000 records to 125" in said(advice)


@pytest.mark.parametrize("slots", [None, 2, 8, 16, 120])
@pytest.mark.parametrize(
    ("sizes", "job"),
    [
        (dict.fromkeys(["chai", "dosa", "idli", "poha", "samosa", "vada pav"], 50), {}),
        ({f"k{n}": 600 // n for n in range(1, 300)}, {}),
        (dict.fromkeys(range(0, 8000, 5), 1), {}),
        (dict.fromkeys(range(40), 2), {"partitioner": lambda key, value, n: (key + value) % n}),
    ],
    ids=["few keys", "zipf", "unlucky", "by value"],
)
def test_the_counts_shown_never_change_the_recommendation(sizes, job, slots):
    lead = profile_of(sizes, **job).advise(slots).reasons[0]
    assert lead.startswith("Use ")
    for own, counts in (1, [3]), (1, [3, 4, 10]), (6, [0, 6]), (6, [200]):
        sweep = profile_of(sizes, num_reducers=own, **job).sweep(counts, slots=slots)
        assert sweep.advice.reasons[0] == lead and repr(sweep).startswith(lead[:40])
        assert "Use" not in " ".join(sweep.advice.reasons[1:])


def test_a_count_that_hashes_badly_gives_way_to_its_neighbour():
    assert profile_of(dict.fromkeys(range(0, 8000, 5), 1)).advise(slots=16).reducers in (14, 16)


def test_a_key_with_few_large_values_is_hot_and_can_be_cured():
    pairs = [("big", "x" * 1000)] * 10 + [(f"k{n}", "x") for n in range(100)]
    job = mr.Job(None, mr.Count(), num_reducers=4)
    found = mr.profile(job, pairs)
    advice = found.advise()
    assert advice[2:] == ("hot key", "salted") and '"big" holds 94.5% of all bytes' in said(advice)
    assert {found.sweep([count]).advice.cause for count in range(2, 12)} == {"hot key"}
    assert "Bytes for each reducer" in found.sweep([4]).to_html()
    cured = found.with_job(mr.salted(job, found))
    assert cured.loads(4).work_imbalance < 1.2 and "the cure has worked" in said(cured.advise())
    assert sorted(found.balanced_loads(4).keys)[0] == 1


def test_the_heaviest_key_need_not_be_among_the_most_frequent():
    pairs = [("big", "x" * 50_000), *[(f"k{n % 40}", "x") for n in range(200)]]
    assert '"big" holds' in said(mr.profile(mr.Job(), pairs).sweep([4]).advice)


def test_even_keys_get_one_wave_and_no_cure():
    advice = profile_of(dict.fromkeys(range(20_000), 1)).advise(slots=120)
    assert (advice.reducers, advice.cause, advice.cure) == (114, None, None)


def test_advice_stays_within_the_counts_that_a_job_can_have():
    found = profile_of({"a": 1, "b": 1})
    assert found.sweep([100_000]).advice.reducers == found.advise(slots=10**6).reducers == 2


def test_the_jobs_own_partitioner_is_not_replaced():
    found = profile_of(dict.fromkeys(range(100), 1), partitioner=mr.ByRanges([90]))
    assert found.sweep([2]).advice[2:] == ("partitioner", None)


@pytest.mark.parametrize("text", ["", "3-1", "1,,2", "x", "1-5:0", "-3"])
def test_unreadable_counts_are_refused(text):
    with pytest.raises(mr.JobError, match="cannot read"):
        parse_counts(text)


def test_grouped_digits_are_never_misread_as_a_list():
    assert parse_loads(["150,104", "50,170"]) == parse_loads(["150104,50170"]) == [150104, 50170]
    with pytest.raises(mr.JobError, match="cannot read"):
        parse_loads(["2,00,000,9,00,00,000"])
