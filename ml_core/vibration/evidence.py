"""What a person would look at to check a verdict: the waveform and its spectra."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ml_core.vibration.diagnosis import Diagnoser
from ml_core.vibration.dsp.lines import HARMONICS
from ml_core.vibration.dsp.spectra import BANDS, TOP
from ml_core.vibration.kinematics import Kinematics
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral import views
from ml_core.vibration.thresholds import DEFAULTS

CLIPS = 3  # in the spectra: enough to part close lines, and few enough for the speed to hold
WAVEFORM_TURNS = 6
MOST_WAVEFORM = 2**15
LEAST_ORDERS = 12


@dataclass(frozen=True)
class Evidence:
    """Of the one channel, and the one band of frequencies, that show a fault best.

    `attention` is by sample of `waveform`: the network's if `by_network`, else that band's level.
    `amplitude` is by `hz`, and `depth` of modulation by `envelope_hz`.
    """

    channel: int
    band_hz: tuple[float, float]
    shaft_hz: float | None
    waveform: np.ndarray
    attention: np.ndarray
    by_network: bool
    hz: np.ndarray
    amplitude: np.ndarray
    envelope_hz: np.ndarray
    depth: np.ndarray


def evidence_of(model: Diagnoser, recording: Recording, machine: Kinematics) -> Evidence:
    """From the middle of a usable recording. A clear fault line corrects the nominal speed."""
    rate_hz, clip_length = recording.rate_hz, views.clip_length(recording)
    top_hz, clip = TOP * rate_hz, recording.middle(CLIPS * clip_length).samples[:]
    view = views.View.of(clip, recording, top_hz, machine)
    shaft_hz, line = view.shaft_hz, view.any_line()
    fault, best = max(view.lines().items(), key=lambda f: f[1].strength, default=("", None))
    if shaft_hz and best and best.strength > DEFAULTS.line_db:
        shaft_hz, line = shaft_hz * best.order / machine.faults[fault], best
    line_hz = line.order * (view.shaft_hz or views.NO_SPEED_HZ)

    envelope_hz = view.channels[0].envelope_hz
    depths = np.array([spectra.depths for spectra in view.channels])
    at_line = depths[..., np.abs(envelope_hz - line_hz).argmin()]
    channel, band = map(int, np.unravel_index(at_line.argmax(), at_line.shape))
    band_hz = BANDS[band][0] * top_hz, BANDS[band][1] * top_hz
    orders = max([LEAST_ORDERS, *(1.1 * HARMONICS[-1] * o for o in machine.faults.values())])
    shown = envelope_hz <= orders * (shaft_hz or views.NO_SPEED_HZ)

    turns = min(clip_length * WAVEFORM_TURNS // views.CLIP_TURNS, MOST_WAVEFORM)
    excerpt = recording.middle(max(turns, 1024))
    waveform, attention = excerpt.samples[:][:, channel], model.attended(excerpt)
    signal, window = clip[:, channel] - clip[:, channel].mean(), np.hanning(len(clip))
    return Evidence(
        channel,
        band_hz,
        shaft_hz,
        waveform,
        _envelope(waveform, rate_hz, band_hz) if attention is None else attention,
        attention is not None,
        fft.rfftfreq(len(clip), 1 / rate_hz),
        2 * np.abs(fft.rfft(signal * window)) / window.sum(),
        envelope_hz[shown],
        depths[channel, band, shown],
    )


def _envelope(signal: np.ndarray, rate_hz: float, band_hz: tuple[float, float]) -> np.ndarray:
    """The Hilbert envelope of one band. scipy.signal takes 0.5 s to import."""
    hz = fft.fftfreq(len(signal), 1 / rate_hz)
    return np.abs(fft.ifft(fft.fft(signal) * ((hz > band_hz[0]) & (hz < band_hz[1]))))
