"""Built-in mappers: columns, filters and date keys."""
