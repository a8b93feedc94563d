"""The steps that join, sort and choose whole rows."""
