"""Hadoop Streaming's command line, turned into a Job."""

from fastmr.compat.streaming.jobs import StreamingJob, prepared, run

__all__ = ["StreamingJob", "prepared", "run"]
