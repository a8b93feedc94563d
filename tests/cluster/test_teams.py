"""Which slots of a cluster work together on one task of a fold."""

import pytest

from fastmr.runtime.dask.teams import Teams, teams_of


def cluster(*hosts, threads=1, cores=64):
    """Each host is its number of workers."""
    worker = {"threads": threads, "memory": 8 << 30, "cores": cores}
    return {f"tcp://{h}:{n}": worker for h, count in enumerate(hosts) for n in range(count)}


@pytest.mark.parametrize(
    "workers, slots, most, size, leaders",
    [
        (cluster(4, 4), 8, 16, 4, ["0:0", "1:0"]),
        (cluster(4, 4), 8, 3, 2, ["0:0", "0:2", "1:0", "1:2"]),
        (cluster(4, cores=2), 4, 16, 2, ["0:0", "0:2"]),
        (cluster(4, 2), 6, 16, 2, ["0:0", "0:2", "1:0"]),
        (cluster(4, 4), 2, 16, 2, ["0:0"]),
        (cluster(1, 1, threads=8), 16, 2, 8, ["0:0", "1:0"]),
    ],
)
def test_teams_use_every_slot_and_stay_on_one_machine(workers, slots, most, size, leaders):
    assert teams_of(workers, slots, most) == Teams(size, [f"tcp://{at}" for at in leaders])


def test_there_are_none_where_slots_would_be_left_over_or_workers_differ():
    assert teams_of(cluster(3, 2), 5, 16) is None
    assert teams_of(cluster(4), 4, 1) is None
    assert teams_of(cluster(2, threads=4), 6, 16) is None
    assert (
        teams_of(cluster(2) | {"tcp://1:0": {"threads": 2, "memory": 1, "cores": 2}}, 4, 9) is None
    )
