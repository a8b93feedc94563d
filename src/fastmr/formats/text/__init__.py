"""Lines of text, and the reading in blocks that every text format shares."""
