"""The pictures that Dagster, MLflow and the reports show, as PNG."""

from pipelines.reports.plots.fits import of_evaluation, training_curves

__all__ = ["of_evaluation", "training_curves"]
