"""Events in public plant histories, on which a wrong answer would do harm."""

import pandas as pd
import pytest

from ml_core.sensors.estimators.base import Settings
from ml_core.sensors.validator import SensorValidator
from tests.ml_core.sensors.simulated import added
from tests.ml_core.sensors.test_service import exported, statuses


def learned(real_data, plant, until):
    history = pd.read_parquet(real_data / plant / "history.parquet").set_index("time").astype(float)
    interval_s = history.index.diff().median().total_seconds()
    return SensorValidator.fit(history[:until], interval_s, Settings(epochs=6))[1], history


def test_district_heats_sensors_at_115_degrees_are_not_ok_and_spoil_no_other(real_data):
    model, history = learned(real_data, "district_heat", "2022-10-14")
    readings = history["2023-04-10":"2023-04-29"]
    validation = model.validate(readings)
    status, (values, _) = statuses(validation), exported(validation)
    for tag in ("L22_t_sup_sec", "L22_t_ret_sec"):
        assert "ok" not in set(status[tag][readings[tag].to_numpy() > 100])
    assert set(status.L8_t_sup_sec) == {"ok"}
    assert values.L8_t_sup_sec.tolist() == readings.L8_t_sup_sec.tolist()
    widths = pd.DataFrame(validation.columns["high"] - validation.columns["low"])
    assert widths.set_axis(validation.tags, axis=1).filter(like="_t_").max().max() < 250


def test_a_stopped_turbine_gets_no_production(real_data):
    model, history = learned(real_data, "wind_farm", "2014-12-31")
    readings = history["2015-07-22":"2015-07-31"]
    validation = model.validate(readings)
    assert "faulty" not in set(statuses(validation).R80711_P)
    assert next(exported(validation)).R80711_P.sum() == pytest.approx(readings.R80711_P.sum())


@pytest.mark.parametrize("ramp", [1, 72])
def test_a_chillers_hot_bearing_is_an_equipment_alarm_whatever_else_is_on(real_data, ramp):
    model, history = learned(real_data, "chillers", "2025-07-10")
    tag, later = "CH1_Comp_Thrust_Brg_Temp", history["2025-07-11":"2025-08-12"]
    hot = added(later, tag, 30, start := len(later) - 120, ramp=ramp)
    validation = model.validate(hot)
    own = [alarm for alarm in validation.alarms if alarm.ongoing and tag in alarm.tags]
    assert "sensor" not in {alarm.cause for alarm in own}
    assert ("equipment", tag) in [
        (a.cause, a.tag) for a in own if a.start > later.index[start - 24]
    ]
    assert next(exported(validation))[tag][start:].tolist() == hot[tag][start:].tolist()
    assert statuses(validation)[tag].iloc[-1] == "process"
    assert (statuses(validation) == "process").mean().mean() < 0.15
