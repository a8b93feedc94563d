"""Hadoop Streaming's command line, turned into a Job."""
