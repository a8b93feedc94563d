"""Advice on the number of reducers, and on which cure for skew to try."""
