"""Running stages: the scheduler, its tasks, and the threads and processes that take them."""
