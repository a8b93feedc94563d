"""Hadoop's SequenceFiles, as input and as parts."""
