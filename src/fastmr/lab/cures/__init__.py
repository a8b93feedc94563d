"""Advice on reducer counts, and cures for skew."""
