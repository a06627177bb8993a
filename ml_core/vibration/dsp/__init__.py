"""Signal functions. They take arrays and a rate, and know no model."""
