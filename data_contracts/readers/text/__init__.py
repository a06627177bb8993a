"""Cells, numbers, units and times as text."""
