"""Tells a plant which gearbox or bearing is damaged, and which sensor is wrong.

>>> site = plantwatch.Site("mill")
>>> site.run()
>>> site.findings()
"""

from data_contracts.errors import DataError
from ml_core.errors import ModelError
from pipelines.api import Site
from pipelines.drafting.reading import read
from pipelines.errors import SiteError

__all__ = ["DataError", "ModelError", "Site", "SiteError", "read"]
