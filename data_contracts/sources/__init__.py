"""Where data comes from. A source is an inbox, and may lose what it once held."""
