import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt, square

from ml_core.vibration.evaluation import overlaps
from ml_core.vibration.evaluation.overlaps import Place, groups_of, links_of, marks_of, places_of
from tests.toy import hum

TIME = np.arange(6000)
WHOLE = hum("inner", 12_000)
CHANGES = {
    "none": lambda cut: cut,
    "scaled": lambda cut: cut * np.float32(9.81),
    "centred": lambda cut: cut - cut.mean(),
    "normalised to 16 bits": lambda cut: np.round(cut / np.abs(cut).max() * 32_767),
}
LOOK_ALIKES = {
    "a pure tone": lambda rng: np.sin(TIME * 0.7 + rng.uniform(0, 6)),
    "a tone of whole periods": lambda rng: np.sin((TIME + rng.integers(16)) * np.pi / 8).round(3),
    "a slow tone": lambda rng: np.sin(TIME / 300 + rng.uniform(0, 6)) + rng.normal(0, 1e-4, 6000),
    "a coarse tone": lambda rng: np.round(4 * np.sin(TIME / 9) + rng.normal(0, 0.01, 6000)),
    "a square wave": lambda rng: square(TIME / 7.3 + rng.uniform(0, 6)),
    "rare steps": lambda rng: np.round(rng.normal(0, 0.14, 6000)),
    "one bit": lambda rng: np.sign(rng.normal(size=6000)),
    "a ramp": lambda rng: TIME * rng.uniform(1, 2),
    "one sweep, with its own noise": lambda rng: np.sin(TIME**2 / 9e3) + rng.normal(0, 1e-3, 6000),
}


def places(*signals):
    """As they arrive one by one."""
    samples = {str(n): signal[:, None] for n, signal in enumerate(signals)}
    marks, links = [], []
    for name, own in samples.items():
        marks.append(marks_of(own).assign(signal=name))
        links += links_of([name], pd.concat(marks), samples)
    found = places_of(links)
    return [found.get(name, Place(name, 0)) for name in samples]


@given(
    st.lists(st.tuples(st.integers(0, 6000), st.integers(700, 6000)), min_size=2, max_size=2),
    st.sampled_from(list(CHANGES)),
)
def test_two_cuts_are_placed_if_they_overlap_and_only_then(cuts, change):
    (a, m), (b, n) = cuts
    one, other = places(WHOLE[a : a + m], CHANGES[change](WHOLE[b : b + n]))
    common = min(a + m, b + n) - max(a, b)
    if common > overlaps.BITS:
        assert (other.source, other.offset - one.offset) == (one.source, b - a)
    elif common <= 0:
        assert one.source != other.source


def test_cuts_of_a_smooth_a_coarse_and_a_long_signal_are_found():
    noise = np.random.default_rng(0).normal(size=overlaps.STRETCH + 9000)
    for whole in (sosfilt(butter(4, 0.02, output="sos"), noise[:30_000]), noise.round(), noise):
        one, other = places(whole[-5000:-1000], whole)
        assert (one.source, one.offset - other.offset) == (other.source, len(whole) - 5000)


@pytest.mark.parametrize("kind", LOOK_ALIKES)
def test_periodic_and_quantised_signals_are_not_linked(kind):
    rng = np.random.default_rng(0)
    found = places(*(LOOK_ALIKES[kind](rng).astype("f4") for _ in range(20)))
    assert len({place.source for place in found}) == 20


def test_cuts_that_only_touch_are_separate_recordings():
    cuts = [Place("a", 0), Place("a", 100), Place("a", 199), Place("b", 150)]
    assert groups_of(cuts, [100] * 4) == [1, 2, 2, 3]
