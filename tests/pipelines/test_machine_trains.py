import re
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml_core.vibration.train import Limit, Point, Train
from ml_core.vibration.zones import zones_mm_s
from pipelines.errors import SiteError
from pipelines.site import bearings
from pipelines.site.file import load_site
from pipelines.site.machines import Machine
from tests.sites import DEFAULTS

ROOT = Path(__file__).parents[2]
OWN = 'bearing_catalogue = "own.csv"\n'


def declared(site, machines, top=""):
    (site / "plantwatch.toml").write_text(top + DEFAULTS + machines)
    return load_site(site).monitor("pump")


def orders(site, bearing):
    return declared(site, f"[machines.m.bearing]\n{bearing}", OWN).machine("m").kinematics().faults


def test_the_documented_train(tmp_path):
    example = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/reference/machines.md").read_text(), re.S
    )[0]
    monitor = declared(tmp_path, example)
    train, spare = (monitor.machine(name).train() for name in ("CONVEYOR", "spare"))
    defects = {defect.name: (defect.order, defect.shaft_order) for defect in train.defects}
    assert train.shaft_orders == pytest.approx([1, 1.25, 0.4, 0.08])
    assert defects["motor.outer"] == pytest.approx((3.5848, 1), abs=1e-4)
    assert defects["lay.inner"] == pytest.approx((0.4 * 4.917, 0.4), abs=1e-3)
    assert defects["final.ring"] == pytest.approx((0.24, 0.08))
    assert {m.part: m.order for m in train.meshes} == pytest.approx({"first": 20, "final": 5.76})
    assert train.point("DE") == Point(["horizontal", "axial"], 1, "motor")
    assert train.point("drum").limits == [Limit("peak_g", danger=12)]
    assert (train.limits, train.zones_mm_s) == ([Limit("kurtosis", 5, 8)], [1.4, 2.8, 4.5])
    assert Train.restore(asdict(train)) == train
    assert {d.part for d in set(spare.defects) ^ set(train.defects)} == {"motor"}
    assert monitor.machine("spare").train().point("de") == train.point("DE")
    assert monitor.machine("other").train() == monitor.machine(None).train() == Train()


def test_parts_without_names_keep_their_flat_faults():
    planetary = {"sun": 18, "planet": 27, "ring": 72, "planets": 3}
    tables = {"gear_pair": {"pinion": 20, "gear": 50}, "planetary": planetary}
    found = Machine(**tables, fault_orders={"ring": 0.7, "belt": 0.3}).kinematics()
    assert found.faults == pytest.approx(
        {"pinion": 1, "gear": 0.4, "sun": 2.4, "planet": 8 / 15, "ring": 0.7, "belt": 0.3}
    )
    assert [found.mesh, *found.gears] == pytest.approx([14.4, 0.8, 8 / 15])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(9, 99), st.integers(9, 99)), min_size=1, max_size=4), st.data()
)
def test_gears_mesh_whichever_shaft_is_measured_and_in_any_order(teeth, data):
    stages = [
        (f"g{n}", {"pinion": pinion, "gear": gear, "shaft": f"s{n}", "drives": f"s{n + 1}"})
        for n, (pinion, gear) in enumerate(teeth)
    ]
    shafts = [f"s{n}" for n in range(len(teeth) + 1)]
    train = Machine(
        shafts={(measured := data.draw(st.sampled_from(shafts))): 1},
        gear_pairs=dict(data.draw(st.permutations(stages))),
        points={shaft: {"shaft": shaft} for shaft in shafts},
    ).train()
    speeds = [train.point(shaft).shaft_order for shaft in shafts]
    assert train.point(measured).shaft_order == 1
    for n, (pinion, gear) in enumerate(teeth):
        assert speeds[n] * pinion == pytest.approx(speeds[n + 1] * gear)


def test_the_zones_follow_the_power():
    found = [zones_mm_s(kw, "flexible") for kw in (15, 15.5, 300, 301)]
    assert found == [None, [2.3, 4.5, 7.1], [2.3, 4.5, 7.1], [3.5, 7.1, 11]]


def test_another_bearing_stays_on_the_shaft_of_the_one_that_it_replaces(tmp_path):
    monitor = declared(
        tmp_path,
        "[machines.b]\nlike = 'A'\nbearing = {balls = 10, ball_diameter = 1, pitch_diameter = 5}\n"
        "[machines.a]\nshafts.slow = 0.5\nbearing = {shaft = 'slow', designation = 'za2115'}",
    )
    assert monitor.machine("b").kinematics().faults["outer"] == pytest.approx(2)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("like = 'fna'\n[machines.fan]", 'm.like: "fna" is not known. Did you mean "fan"?'),
        ("like = 'n'\n[machines.n]\nlike = 'm'", "m is like n is like m"),
        ("like = 'n'\n[machines.n]\nmounting = 'ridgid'", "machines.n.mounting"),
        ("power_kw = 55", "both `power_kw` and `mounting`"),
        ("limits.velocity.alert = 3", 'Did you mean "velocity_rms_mm_s"?'),
        ("limits.peak_g = 3", "as in { alert"),
        ("limits.peak_g = {alert = 3, danger = 2}", "less than danger"),
        ("points.a.direction = 'axil'", 'Did you mean "axial"?'),
        ("points.a.bearing = 'de'", 'the bearing of a: "de" is not known. None is declared.'),
        ("points.a = {}\npoints.A = {}", 'two points are called "a"'),
        ("shafts.slow = 0.5\npoints.a.shaft = 'slo'", 'Did you mean "slow"?'),
        ("gear_pair = {pinion = 9, gear = 18, shaft = 'x'}", '"x" is not known'),
        ("shafts.x = 2\ngear_pair = {pinion = 9, gear = 18, drives = 'x'}", "at 0.5 times"),
        ("bearing = '6205'", "such as { designation"),
        ("bearing.designation = 6205", 'Did you mean "SKF 6205-2RS JEM"?'),
        ("bearing = {designation = 'UER204', maker = 'SKF'}", "is in no catalogue"),
        ("bearing = {designation = 'UER204', balls = 9}", "either `designation` or"),
        ("bearing.balls = 9", "also needs `ball_diameter` and `pitch_diameter`"),
        ("bearing.fault_orders = {outer = 5.4, inner = 3.6}", "swapped"),
        ("fault_orders.a = 2\n[machines.M]", '"m" and "M" are one machine'),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, message):
    with pytest.raises(SiteError, match=re.escape(message)):
        declared(tmp_path, f"[machines.m]\n{keys}")


@pytest.mark.parametrize(
    ("designation", "published"),
    [
        ("6205-2RS JEM", [5.4152, 3.5848, 4.7135, 0.39828]),
        ("skf 6203 2rs jem", [4.9469, 3.0530, 3.9874, 0.3817]),
    ],
)
def test_shipped_bearings_give_their_published_orders(designation, published):
    faults = Machine(bearing={"designation": designation}).kinematics().faults
    assert list(faults.values()) == pytest.approx(published, rel=2e-4)


def test_every_shipped_bearing_is_whole():
    for row in bearings.Catalogue().rows:
        assert len(Machine(bearing={"designation": row.name}).train().defects) == 4


def test_the_sites_own_catalogue(tmp_path):
    text = (
        "Ours\r\n\r\nMaker;Designation;BPFO;BPFI;BSF;Notes\r\nNSK;6310;3,047;4,953;1,981;ü\r\n"
        ";;;\r\nFAG;6310;3,1;4,9;;\r\nLDK;UER 204;3;5;;\r\n;22218;many;;;\r\n"
    )
    (tmp_path / "own.csv").write_bytes(text.encode("cp1252"))
    nsk = orders(tmp_path, "designation = 6310\nmaker = 'nsk'")
    assert nsk == {"outer": 3.047, "inner": 4.953, "ball": 3.962}
    with pytest.raises(SiteError, match=r"NSK 6310 .* FAG 6310 .* Give its `maker`"):
        orders(tmp_path, "designation = 6310")
    with pytest.raises(SiteError, match=r'own\.csv, line 8: outer must be a number, not "many"'):
        orders(tmp_path, "designation = 22218")
    assert orders(tmp_path, "designation = 'UER204'") == {"outer": 3, "inner": 5}
    (tmp_path / "own.csv").write_text("designation,outer\nUER204,3.2\n")
    assert orders(tmp_path, "designation = 'UER204'") == {"outer": 3.2}
    (tmp_path / "own.csv").unlink()
    with pytest.raises(SiteError, match=r"bearing_catalogue: .*own\.csv"):
        orders(tmp_path, "designation = 'UER204'")
