"""What speculative attempts do for a slow machine, and for a hot key.

    python -m benchmarks.stragglers

The reducer sleeps instead of computing, so that four workers behave as four machines would.
"""

import io
import os
import time

from distributed import Client

import fastmr as mr

WORKERS, ORDERS, SECONDS_PER_ORDER = 4, 100, 0.01


def total(item, amounts):
    slowness, result = int(os.environ.get("SLOWNESS", 1)), 0
    for amount in amounts:
        time.sleep(SECONDS_PER_ORDER * slowness)
        result += amount
    yield item, result


def set_slowness(factor):
    os.environ["SLOWNESS"] = str(factor)


def compare(title, client, orders_of_each_item):
    orders = [(item, 1) for item, count in enumerate(orders_of_each_item) for _ in range(count)]
    outputs, seconds = [], []
    for speculates in (False, True):
        conf = {"mapreduce.reduce.speculative": speculates}
        job = mr.Job(None, total, num_reducers=WORKERS, conf=conf)
        started, parts = time.perf_counter(), io.BytesIO()
        result = job.run(orders, parts, cluster=client)
        seconds.append(time.perf_counter() - started)
        outputs.append((parts.getvalue(), result.counters))
    if outputs[0] != outputs[1]:
        raise SystemExit(f"{title}: speculation changed the output or the counters")
    print(f"{title}: {seconds[0]:.1f} s without speculation, and {seconds[1]:.1f} s with it")
    for task in result.tasks:
        if task.phase == "reduce":
            attempts = ", ".join(f"{a.outcome} after {a.seconds:.1f} s" for a in task.attempts)
            print(f"  reducer {task.number} had {task.records} records: {attempts}")


def main():
    shape = {"n_workers": WORKERS, "threads_per_worker": 1}
    with Client(host="127.0.0.1", dashboard_address=None, **shape) as client:
        mr.Job(None, total, num_reducers=WORKERS).run([(0, 1)], cluster=client)  # Imports.
        compare("A hot key", client, [10 * ORDERS] + [ORDERS] * (WORKERS - 1))
        client.run(set_slowness, 10, workers=[min(client.nthreads())])
        compare("A slow machine", client, [ORDERS] * WORKERS)


if __name__ == "__main__":
    main()
