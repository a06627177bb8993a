import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.vibration.dsp import windows
from ml_core.vibration.dsp.resampling import Timebase
from ml_core.vibration.recording import Excerpt, Recording

RATES = st.sampled_from([8000, 10_240, 12_000, 44_100, 48_000, 51_200])
NOISE = np.random.default_rng(0).normal(size=(48_000, 1))


@given(st.integers(1, 500), st.integers(0, 5000), st.integers(2, 50), st.sampled_from([0, 0.5]))
def test_windows_span_the_recording_and_stay_inside(window, spare, most, overlap):
    starts = windows.spread_starts(window + spare, window, most, overlap)
    assert (starts[0], starts[-1]) == (0, spare)
    assert len(starts) == most or np.diff(starts).max(initial=0) <= window


@given(st.integers(0, 200), st.integers(16, 300), st.integers(0, 99))
def test_drawn_windows_stay_in_their_span_and_keep_their_class(start, length, seed):
    def fenced(slope):
        samples = np.full((600, 1), np.nan)
        samples[start : start + length, 0] = slope * np.arange(length)
        return Excerpt(samples, start, start + length)

    drawn, classes = windows.draw(
        [[fenced(-1)], [fenced(1), fenced(5)]], 20, 16, np.random.default_rng(seed)
    )
    assert classes.sum() == 10
    np.testing.assert_array_equal(drawn[:, -1, 0] > 0, classes == 1)
    np.testing.assert_allclose(drawn.std(1), 1, rtol=1e-5)


@given(RATES, RATES, st.integers(0, 400), st.integers(1, 400))
def test_a_resampled_slice_is_the_signal_at_those_times(given_hz, wanted_hz, start, count):
    def tone(samples, rate_hz):
        return 50 + np.sin(2 * np.pi * 700 * samples / rate_hz)[:, None]

    view = Timebase(wanted_hz).view(Recording(tone(np.arange(20_000), given_hz), given_hz))
    start += 300
    expected = tone(np.arange(start, start + count), wanted_hz)
    np.testing.assert_allclose(view[start : start + count], expected, atol=5e-3)
    assert len(view[:]) == len(view)


def test_mixed_rates_leave_no_mark_in_the_spectrum():
    timebase = Timebase.shared_by([48_000, 12_000])

    def bands(samples, rate_hz):
        signal = timebase.view(Recording(samples, rate_hz))[:][:, 0]
        power = np.abs(np.fft.rfft(signal * np.hanning(len(signal))))[1:].reshape(10, -1) ** 2
        return power.mean(1) / power.mean()

    assert timebase.rate_hz == 12_000
    assert bands(NOISE, 48_000) == pytest.approx(bands(NOISE[:12_000], 12_000), rel=0.35, abs=1e-4)
