"""Hadoop Streaming jobs from Python, given as the flags that Hadoop takes."""

from fastmr.compat.streaming.jobs import prepared, run

__all__ = ["prepared", "run"]
