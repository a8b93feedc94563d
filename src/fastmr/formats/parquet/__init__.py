"""Parquet files, as input and as parts."""
