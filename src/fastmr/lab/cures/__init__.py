"""Cures for skew."""
