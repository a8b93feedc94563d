"""Tables in memory, through Arrow."""
