"""Networks that estimate tags: the default, and the two of the signal validation paper."""
