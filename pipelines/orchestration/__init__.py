"""The Dagster assets: one group per monitor, built by one factory."""
