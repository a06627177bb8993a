import numpy as np
import pandas as pd
import pytest
from scipy.signal import hilbert

from pipelines.demo.gearbox import RATE_HZ, Specimen
from pipelines.demo.site import IN_SERVICE, PLANTED, make_demo
from pipelines.site.file import load_site
from tests.sites import ingest, plantwatch, split, stored


def spectra(condition, rpm):
    """Orders, then the spectrum and the spectrum of the envelope above 2 kHz."""
    signal = Specimen(condition, 0).record(rpm, 1.0, 6, speed_error=0)
    hz, spectrum = np.fft.rfftfreq(len(signal), 1 / RATE_HZ), np.fft.rfft(signal)
    envelope = np.abs(hilbert(np.fft.irfft(spectrum * (hz > 2000)))) ** 2
    return hz / (rpm / 60), np.abs(spectrum), np.abs(np.fft.rfft(envelope - envelope.mean()))


def prominence(orders, spectrum, order):
    distance = np.abs(orders - order)
    return spectrum[distance < 0.004 * order + orders[1]].max() / np.median(
        spectrum[distance < 0.5]
    )


@pytest.mark.parametrize("rpm", [1200, 2400])
@pytest.mark.parametrize(
    ("condition", "order"),
    [
        ("sun_broken_2", 2.4),
        ("pitting", 8 / 15),
        ("crack", 16 / 15),
        ("inner", 5.415),
        ("outer", 3.585),
    ],
)
def test_fault_lines_fall_where_the_kinematics_says(condition, order, rpm):
    orders, _, envelope = spectra(condition, rpm)
    healthy = spectra("normal", rpm)[2]
    assert prominence(orders, envelope, order) > max(4, 1.5 * prominence(orders, healthy, order))


def test_the_mesh_has_harmonics_and_planet_pass_sidebands():
    orders, spectrum, _ = spectra("normal", 1800)
    assert orders[spectrum.argmax()] == pytest.approx(14.4, rel=0.01)
    assert all(prominence(orders, spectrum, order) > 4 for order in (13.8, 15.0, 28.8, 43.2))


def test_the_demo_is_split_by_specimen_and_says_that_it_is_simulated(tmp_path):
    monitor = load_site(make_demo(tmp_path)).monitor("gearbox")
    assert monitor.settings.simulated
    assert list(ingest(monitor).failures) == ["not_clipped"]
    assert split(monitor).lines[0] == "12 classes at 10240 Hz, split by specimen"


def test_the_demo_keeps_out_of_a_users_folder(tmp_path):
    (tmp_path / "plantwatch.toml").write_text("mine")
    result = plantwatch("demo", tmp_path)
    assert result.code == 1
    assert "new or empty folder" in result.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.long
def test_the_demo_finds_what_it_planted(tmp_path):
    result = plantwatch("demo", tmp_path)
    assert result.code == 0, result.err
    findings = pd.DataFrame(plantwatch("findings", "--json", "--site", tmp_path).records)
    faults = findings[findings.category != "set_aside"].set_index("subject")
    damaged = {machine: label for machine, label in IN_SERVICE.items() if label != "normal"}
    assert set(faults.index) == {*damaged, "feed_pump", *(tag for tag, *_ in PLANTED)}
    assert findings.simulated.all()
    assert faults.sentence["feed_pump"].startswith("Outer race damage at drive_end")
    latest = stored(tmp_path, "gearbox", "assessments").groupby("machine").verdict.last()
    assert latest[list(damaged)].to_dict() == damaged
    kinds = stored(tmp_path, "heat_balance", "alarms").set_index("tag").kind
    for tag, kind, onset, _ in PLANTED:
        late = pd.Timestamp(faults.since[tag]) - pd.Timestamp(onset, tz="UTC")
        assert (kinds[tag], abs(late) < pd.Timedelta(days=1)) == (kind, True)
