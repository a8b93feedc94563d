"""The analyst's commands. Each one builds an ordinary job over a table."""
