"""The lab's findings for a terminal and for a browser."""
