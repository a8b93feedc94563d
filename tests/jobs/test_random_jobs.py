"""Seeded random jobs give the model's files and counters, however they are run."""

import pytest
import random_jobs
from outcomes import assert_same, by_fastmr, by_model


@pytest.mark.parametrize("seed", range(80))
def test_a_job_of_one_spill_agrees_with_the_model(seed, tmp_path, ship_tasks):
    case = random_jobs.draw(seed, spilling=False)
    paths = case.write(tmp_path / "in")
    if seed % 3 == 0:
        ship_tasks()
    assert_same(by_fastmr(case, paths, tmp_path / "out"), by_model(case, paths), case)


@pytest.mark.parametrize(("seed", "most_workers"), [(0, 2), (2, 7), (4, 7), (8, 2)])
def test_a_job_of_many_spills_is_the_same_on_any_workers(seed, most_workers, tmp_path, ship_tasks):
    case = random_jobs.draw(seed, spilling=True)
    paths = case.write(tmp_path / "in")
    expected = by_model(case, paths)
    for workers in 1, most_workers:
        written = by_fastmr(case, paths, tmp_path / f"out{workers}", workers=workers)
        assert_same(written, expected, f"{case} on {workers} workers")
    ship_tasks()
    assert_same(by_fastmr(case, paths, tmp_path / "shipped", workers=1), expected, case)
