"""The errors that a user can mend, and that are therefore shown without a traceback."""

from data_contracts.errors import DataError
from ml_core.errors import ModelError


class SiteError(ValueError):
    """A site's settings or state stand in the way. The message names the setting and a remedy."""


USER_ERRORS = (SiteError, DataError, ModelError)
