"""The reducer lab: exact loads for any reducer count, advice, cures for skew, and timings."""
