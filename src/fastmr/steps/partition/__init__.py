"""Partitioners and comparators."""
