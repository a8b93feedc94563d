"""Input and output formats: what they hold, how they are split, read and written."""
