"""Batches of records: their shapes, Hadoop's types, and how keys are encoded."""
