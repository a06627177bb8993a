"""How often plantwatch is right on public data, through `plantwatch.Site` with default settings."""
