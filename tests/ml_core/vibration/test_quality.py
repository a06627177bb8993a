import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.vibration.dsp.quality import flaw

NOISE = np.random.default_rng(0).normal(size=2048)
TIME = np.arange(2048)
SOUND = {
    "noise": NOISE,
    "sine": np.sin(TIME * 0.37),
    "sine locked to the rate": np.sin(2 * np.pi * TIME / 20),
    "coarse converter": np.round(NOISE * 1.5),
    "impacts": NOISE * 0.01 + (TIME % 400 == 0) * np.linspace(20, 30, 2048),
    "clipped in places": np.clip(NOISE, -3, 3),
}
FLAWED = [
    (np.full(2048, 3.3), "dead"),
    (np.where(TIME < 1000, NOISE, 0), "dead"),
    (NOISE > 0, "dead"),
    (np.clip(NOISE, -2, 2), "clipped"),
    (np.minimum(NOISE, 1), "clipped"),
    (np.clip(np.sin(TIME * 0.37), -0.8, 0.8), "clipped"),
    (np.append(NOISE, np.inf), "non-finite"),
    (NOISE[:50], "too short"),
]
SCALES = st.integers(-20, 20).map(lambda power: 10.0**power)


@pytest.mark.parametrize("name", SOUND)
@given(scale=SCALES)
def test_sound_signals_pass_at_any_scale(name, scale):
    assert flaw(SOUND[name][:, None] * scale) is None


@pytest.mark.parametrize(("signal", "reason"), FLAWED)
@given(scale=SCALES)
def test_flaws_are_named_at_any_scale(signal, reason, scale):
    assert reason in flaw(signal[:, None] * scale)


def test_one_dead_channel_spoils_the_recording():
    assert "dead" in flaw(np.column_stack([NOISE, 0 * NOISE]))
