"""Validation of process sensors against each other."""

ESTIMATORS = {
    "peers": "ml_core.sensors.peer_estimator:PeerEstimator",
    "darnn": "ml_core.sensors.paper_estimators:DarnnEstimator",
    "informer": "ml_core.sensors.paper_estimators:InformerEstimator",
    "last_value": "ml_core.sensors.baselines:LastValue",
    "aakr": "ml_core.sensors.baselines:AAKR",
}
