"""What is learned. Knows no data files, pandera, Dagster or MLflow."""
