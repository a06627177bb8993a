"""How recordings are held out, and the scores on them."""
