"""Monitors of `kind = "vibration"`."""
