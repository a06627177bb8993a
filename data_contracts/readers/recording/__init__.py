"""A recording's channels, rate and speed, whatever its format."""
