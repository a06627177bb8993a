"""How a history is held out, and the scores on it."""
