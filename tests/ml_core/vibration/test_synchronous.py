"""Synchronous averaging, on a simulated gear pair whose speed wanders."""

import numpy as np
import pytest

from ml_core.vibration.dsp.gears import gear_features
from ml_core.vibration.dsp.synchronous import synchronous_average
from ml_core.vibration.kinematics import Kinematics

RATE_HZ, SHAFT_HZ, PINION, GEAR = 12_000, 24.0, 19, 47


def gear_pair(chip=0.0, seconds=4):
    """One tooth of the pinion strikes with the force `chip`."""
    time = np.arange(int(seconds * RATE_HZ)) / RATE_HZ
    turns = np.cumsum(SHAFT_HZ * (1 + 0.005 * np.sin(3 * time))) / RATE_HZ
    mesh = np.cos(2 * np.pi * PINION * turns) + 0.4 * np.cos(4 * np.pi * PINION * turns + 1)
    since = turns % 1 / SHAFT_HZ
    strikes = chip * np.exp(-900 * since) * np.sin(2 * np.pi * 2100 * since)
    return mesh + strikes + np.random.default_rng(0).normal(0, 0.5, len(time))


def average(signal, order=1.0, rate_hz=RATE_HZ):
    return synchronous_average(signal, rate_hz, SHAFT_HZ, PINION, order)


def test_the_mesh_stays_and_the_noise_goes():
    sound = average(gear_pair())
    assert sound.turns in (95, 96)
    assert sound.average.var() == pytest.approx((1 + 0.4**2) / 2, rel=0.03)
    assert sound.fm4 == pytest.approx(3, abs=0.6)
    assert sound.residual_share < 0.01


def test_a_chipped_tooth_shows_on_its_own_gear_alone():
    pinion, gear = (average(gear_pair(chip=2), order) for order in (1, PINION / GEAR))
    assert pinion.fm4 > 15
    assert pinion.residual_share > 3 * average(gear_pair()).residual_share
    assert gear.fm4 < 4


def test_the_gain_changes_neither_figure():
    quiet, loud = (average(gain * gear_pair(chip=2)) for gain in (1e-6, 1e6))
    assert (quiet.fm4, quiet.residual_share) == pytest.approx((loud.fm4, loud.residual_share))


def test_there_is_no_average_of_one_turn_or_of_a_mesh_beyond_the_sampling_rate():
    assert average(gear_pair(seconds=0.06)) is None
    assert average(gear_pair(), rate_hz=800) is None


def test_gear_features_are_unknown_for_a_gear_that_has_not_turned_twice():
    machine = Kinematics({}, PINION, [1, PINION / GEAR])
    features = gear_features(gear_pair(seconds=0.15), RATE_HZ, SHAFT_HZ, machine)
    assert np.isfinite(features).tolist() == [True] * 5 + [False] * 4


def test_a_dead_signal_has_no_residual():
    assert average(np.zeros(RATE_HZ)).residual_share == 0
