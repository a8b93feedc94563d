"""From a job and its input to stages: value order, and the budget of cores and memory."""
