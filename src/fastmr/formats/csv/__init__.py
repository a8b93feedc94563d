"""CSV files: their dialects, columns and rows."""
