"""The kinds of monitor. Each joins its data contracts to its models behind `base.Monitor`."""

KINDS = {
    "vibration": "pipelines.monitors.vibration.monitor:VibrationMonitor",
    "sensors": "pipelines.monitors.sensors.monitor:SensorsMonitor",
}
