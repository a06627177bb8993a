"""The papers' experiments and explanations. No verdict depends on them."""
