"""Input formats: what they hold, how they are split, and how they are read."""
