"""Metrics, and the reducer that works them out."""
