"""The papers' experiments on a monitor's data. Each kind of monitor has a `base.Study`."""

STUDIES = {
    "vibration": "pipelines.study.vibration.study:VibrationStudy",
    "sensors": "pipelines.study.sensors.study:SensorsStudy",
}
