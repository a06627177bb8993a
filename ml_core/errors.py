"""The one exception that a caller of `ml_core` can mend."""


class ModelError(ValueError):
    """The data, the settings or a stored model cannot serve. The message says why."""
