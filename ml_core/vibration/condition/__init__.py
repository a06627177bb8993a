"""A machine over time."""
