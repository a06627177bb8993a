"""Models that estimate each tag from the rest of the plant."""
