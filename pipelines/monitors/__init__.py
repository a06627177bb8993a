"""The kinds of monitor. Each joins its data contracts to its models behind `base.Monitor`."""

KINDS = {
    "vibration": "pipelines.vibration.monitor:VibrationMonitor",
    "sensors": "pipelines.sensors.monitor:SensorsMonitor",
}
