"""Running jobs that were written for other tools."""
