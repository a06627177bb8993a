"""The steps that are the same for every kind of monitor. Each skips what is up to date."""
