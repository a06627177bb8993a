"""Monitors of `kind = "sensors"`."""
