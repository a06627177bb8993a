import pytest

from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.validator import SensorValidator
from tests.toy import plant


@pytest.fixture(scope="session")
def fits():
    """On the first 6,000 of the toy plant's 7,000 rows."""
    return SensorValidator.fit(plant(7000)[:6000], 600, Settings(epochs=25))


@pytest.fixture(scope="session")
def model(fits):
    return fits[1]
