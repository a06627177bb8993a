"""The papers' experiments on a monitor's data. Each kind of monitor has a `base.Study`."""

STUDIES = {
    "vibration": "pipelines.vibration.study:VibrationStudy",
    "sensors": "pipelines.sensors.study:SensorsStudy",
}
