"""What indicators and fault lines are called on a page."""

import re

from ml_core.vibration.condition.indicators import band_hz
from pipelines.vibration.wording import parted

HEALTH_INDEX = "Symptom level"
LINES = {
    "outer": ("outer race", "BPFO"),
    "inner": ("inner race", "BPFI"),
    "ball": ("rolling element", "2×BSF"),
    "cage": ("cage", "FTF"),
}
TITLES = {
    "health_index": HEALTH_INDEX,
    "rise_db": "Level over the baseline",
    "rms": "RMS of the samples",
    "acceleration_rms": "Acceleration RMS",
    "velocity_rms": "Velocity RMS",
    "measured_rpm": "Measured speed",
    "harmonics": "3× to 10×",
    "harmonics_count": "Harmonics that stand out",
}
UNITS = {"_g": "g", "_mm_s": "mm/s", "_db": "dB", "_rpm": "rpm", "_order": "orders"}
OF_A_PART = {
    "envelope_db": "envelope line over the noise",
    "envelope_g": "envelope line",
    "order": "line's place",
    "sidebands_g": "sidebands",
    "residual_g": "residual",
    "fm4": "FM4",
}


def line_name(fault: str) -> str:
    """`motor.outer` is "motor outer race (BPFO)"."""
    part, kind = parted(fault)
    return f"{part} {'{} ({})'.format(*LINES[kind]) if kind in LINES else kind}".strip()


def line_symbol(fault: str) -> str:
    kind = parted(fault)[1]
    return LINES[kind][1] if kind in LINES else kind


def unit_of(indicator: str, calibrated: bool) -> str:
    unit = next((unit for end, unit in UNITS.items() if indicator.endswith(end)), "")
    return "sensor's units" if unit == "g" and not calibrated else unit


def title(indicator: str, calibrated: bool) -> str:
    """With its unit."""
    stem = re.sub("_(g|mm_s)$", "", indicator)
    own = re.fullmatch(f"(.+)_({'|'.join(OF_A_PART)})", indicator)
    if hz := band_hz(indicator):
        words = f"{hz:,} Hz octave"
    elif own:
        words = f"{line_name(own[1])} {OF_A_PART[own[2]]}"
    else:
        words = TITLES.get(stem, stem.replace("x_db", "x over the noise").replace("_", " "))
    words = re.sub(r"^(\d)x\b", r"\1×", words[0].upper() + words[1:])
    return ", ".join(filter(None, [words, unit_of(indicator, calibrated)]))
