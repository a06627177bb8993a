"""What a person would look at to check a verdict: the waveform and its spectra."""

from dataclasses import dataclass

import numpy as np
import scipy

from ml_core.vibration.condition.indicators import units_of
from ml_core.vibration.diagnosis import Diagnoser
from ml_core.vibration.dsp import level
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
class Spectrum:
    """`amplitude` is by line, and the lines are `step_hz` apart from `first_hz`."""

    first_hz: float
    step_hz: float
    amplitude: np.ndarray

    @property
    def hz(self) -> np.ndarray:
        return self.first_hz + self.step_hz * np.arange(len(self.amplitude))


@dataclass(frozen=True)
class Evidence:
    """Of one channel, and for the envelope of one `band` of frequencies.

    `acceleration` is RMS in g and `velocity` in mm/s, unless `unit` is None. `envelope` is the
    depth of modulation. `fault` is the one whose line is clear, if any is.
    """

    channel: int
    band: int
    band_hz: tuple[float, float]
    shaft_hz: float | None
    fault: str | None
    unit: str | None
    acceleration: Spectrum
    velocity: Spectrum
    envelope: Spectrum


def evidence_of(
    recording: Recording, machine: Kinematics, channel: int | None = None, band: int | None = None
) -> Evidence:
    """From the middle of a usable recording. A clear fault line corrects the nominal speed.

    By default, the channel and the band are those that show a line best.
    """
    top_hz = TOP * recording.rate_hz
    clip = recording.middle(CLIPS * views.clip_length(recording)).samples[:]
    view = views.View.of(clip, recording, top_hz, machine)
    shaft_hz, line, shown = view.shaft_hz, view.any_line(), None
    fault, best = max(view.lines().items(), key=lambda f: f[1].strength, default=("", None))
    if shaft_hz and best and best.strength > DEFAULTS.line_db:
        shaft_hz, line, shown = shaft_hz * best.order / machine.faults[fault], best, fault
    line_hz = line.order * (view.shaft_hz or views.NO_SPEED_HZ)

    envelope_hz = view.channels[0].envelope_hz
    depths = np.array([spectra.depths for spectra in view.channels])
    at_line = depths[..., np.abs(envelope_hz - line_hz).argmin()]
    channel = int(at_line.max(axis=1).argmax()) if channel is None else channel
    band = int(at_line[channel].argmax()) if band is None else band
    orders = max([LEAST_ORDERS, *(1.1 * HARMONICS[-1] * o for o in machine.faults.values())])
    within = envelope_hz <= orders * (shaft_hz or views.NO_SPEED_HZ)
    units, calibrated = units_of(recording)
    return Evidence(
        channel,
        band,
        (BANDS[band][0] * top_hz, BANDS[band][1] * top_hz),
        shaft_hz,
        shown,
        units[channel] if calibrated else None,
        *_spectra(clip[:, channel], recording.rate_hz, units[channel], shaft_hz),
        Spectrum(0, envelope_hz[1], depths[channel, band, within]),
    )


def attention(
    recording: Recording, seen: Evidence, model: Diagnoser | None
) -> tuple[np.ndarray, np.ndarray, bool]:
    """A few turns of the waveform, a weight for each sample, and whether those are a network's.

    Otherwise they are the level of the band in which the envelope shows most.
    """
    turns = views.clip_length(recording) * WAVEFORM_TURNS // views.CLIP_TURNS
    excerpt = recording.middle(max(min(turns, MOST_WAVEFORM), 1024))
    waveform = excerpt.samples[:][:, seen.channel]
    if model and (weights := model.attended(excerpt)) is not None:
        return waveform, weights, True
    return waveform, _envelope(waveform, recording.rate_hz, seen.band_hz), False


def _spectra(
    samples: np.ndarray, rate_hz: float, unit: str, shaft_hz: float | None
) -> tuple[Spectrum, Spectrum]:
    """Of acceleration, and of velocity over the band in which that is judged."""
    window = level.hann(len(samples))
    signal = level.acceleration_g(samples, rate_hz, unit) * window
    rms, step_hz = 2**0.5 * np.abs(scipy.fft.rfft(signal)) / window.sum(), rate_hz / len(samples)
    hz = step_hz * np.arange(len(rms))
    # Integration swells the noise in the first lines, so it starts just below a cage's tone.
    (low, high), cage_hz = level.VELOCITY_BAND_HZ, 0.3 * (shaft_hz or np.inf)
    first = max(2, int(np.clip(cage_hz, level.LOWEST_VELOCITY_HZ, low) / step_hz))
    band = slice(first, int(high / step_hz) + 1)
    velocity = level.velocity_power(hz, rms**2)[band] ** 0.5
    return Spectrum(0, step_hz, rms), Spectrum(first * step_hz, step_hz, velocity)


def _envelope(signal: np.ndarray, rate_hz: float, band_hz: tuple[float, float]) -> np.ndarray:
    """The Hilbert envelope of one band. scipy.signal takes 0.5 s to import."""
    hz = scipy.fft.fftfreq(len(signal), 1 / rate_hz)
    return np.abs(scipy.fft.ifft(scipy.fft.fft(signal) * ((hz > band_hz[0]) & (hz < band_hz[1]))))
