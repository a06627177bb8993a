import pytest

from ml_core.vibration.kinematics import Bearing, GearPair, Planetary


def test_the_6205_has_its_published_orders():
    orders = Bearing(9, 0.3126, 1.537).fault_orders()
    published = {"inner": 5.415, "outer": 3.585, "ball": 4.714, "cage": 0.398}
    assert orders == pytest.approx(published, abs=1e-3)


def test_gears():
    stage = Planetary(18, 27, 72, 3)
    assert stage.mesh_order == pytest.approx(14.4)
    assert stage.fault_orders() == pytest.approx({"sun": 2.4, "planet": 8 / 15, "ring": 0.6})
    assert GearPair(20, 50).fault_orders() == {"pinion": 1, "gear": 0.4}
