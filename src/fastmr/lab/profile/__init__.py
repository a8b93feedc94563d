"""What each reducer would receive."""
