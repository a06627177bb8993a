"""A historian's exports: their layouts, quality codes and cadence."""
