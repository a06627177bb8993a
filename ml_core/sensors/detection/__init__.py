"""From residuals to alarms."""
