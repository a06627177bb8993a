"""Validation of process sensors against each other."""

ESTIMATORS = {
    "peers": "ml_core.sensors.estimators.peer:PeerEstimator",
    "darnn": "ml_core.sensors.estimators.papers:DarnnEstimator",
    "informer": "ml_core.sensors.estimators.papers:InformerEstimator",
    "last_value": "ml_core.sensors.estimators.baselines:LastValue",
    "aakr": "ml_core.sensors.estimators.baselines:AAKR",
}
