"""The longest gap between two orders of each canteen item, counted in orders.

SQL needs a window function inside a group for this. Here it is one line of NumPy, which Numba
compiles and runs over all keys. Run it as `python examples/numeric_reducer.py`.
"""

import fastmr as mr


@mr.numeric
def longest_gap(order_ids):
    return (order_ids[1:] - order_ids[:-1]).max() if len(order_ids) > 1 else None


job = mr.Job(
    mr.Columns(key="item"),
    [mr.Count(), longest_gap.of("order_id", name="longest_gap", order_by="order_id")],
)

if __name__ == "__main__":
    print(job.run("data/canteen_orders.csv"))
