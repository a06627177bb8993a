"""What data is. Knows no models."""
