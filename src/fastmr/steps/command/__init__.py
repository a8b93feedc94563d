"""Programs as steps."""
