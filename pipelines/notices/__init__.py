"""Tells people of findings, where they are."""
