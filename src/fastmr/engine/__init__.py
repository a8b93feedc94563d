"""Planning a job, running its tasks, and committing its output."""
