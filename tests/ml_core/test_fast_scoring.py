"""The default models' shortcuts give what the long way round gives."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.lib.stride_tricks import sliding_window_view

from ml_core.sensors.detection import sequential
from ml_core.sensors.detection.replays import Replays, estimates_of, left_out
from ml_core.sensors.estimators import panels
from ml_core.sensors.estimators.base import Rows, Settings
from ml_core.sensors.estimators.peer import SPANS, PeerEstimator, features_of
from ml_core.vibration.dsp import lines
from ml_core.vibration.dsp.spectra import Spectra
from ml_core.vibration.spectral.discriminant import Discriminant

TAGS = panels.MOST_PEERS + 6


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def gappy(*shape):
    return arrays(float, shape, elements=st.sampled_from([np.nan, 0, 1, 2, 3, 50]))


def test_spectra_are_the_same_alone_and_among_other_clips():
    clips = list(noise(6, 3000) * np.arange(6)[:, None])
    for clip, among in zip(clips, Spectra.of_each(clips, 8000, 3000), strict=True):
        for name, alone in vars(Spectra.of(clip, 8000, 3000)).items():
            np.testing.assert_allclose(getattr(among, name), alone, rtol=1e-4, atol=1e-6)


def test_each_faults_line_is_the_same_alone_and_among_the_others():
    time, orders = np.arange(8000) / 8000, {"inner": 5.4, "outer": 3.6, "beyond": 90.0}
    spectra = Spectra.of(noise(8000) * (2 + np.sin(2 * np.pi * 110 * time)), 8000, 3000)
    found = lines.find_lines(spectra, 30, orders, 0.05)
    assert found["outer"].order == pytest.approx(110 / 30, rel=0.01)
    for fault, order in orders.items():
        alone = lines.find_lines(spectra, 30, {fault: order}, 0.05)[fault]
        assert vars(alone) == pytest.approx(vars(found[fault]))


@pytest.mark.parametrize("count", [1, 2, 7, 8])
def test_medians_by_sorting(count):
    np.testing.assert_array_equal(lines.medians(noise(3, count)), np.median(noise(3, count), 1))


def test_the_margin_is_one_at_a_centre_and_an_empty_group_is_no_rival():
    known = Discriminant.fit(noise(30, 5), np.arange(30) % 3, 4, np.eye(5))
    signature = np.append(known.centres[1, :4], [np.nan])
    distances = known.distances(signature[None])[0]
    assert distances[3] == np.inf
    assert known.margin(signature, np.arange(4)) == pytest.approx(1, abs=0.05)


@given(gappy(12, 2))
def test_the_running_median(values):
    padded = np.pad(values, ((5, 0), (0, 0)), constant_values=np.nan)
    ordered = np.sort(sliding_window_view(padded, 6, axis=0))
    expected = ordered[..., 3]
    np.testing.assert_array_equal(sequential._running_median(values, 6), expected)


@given(gappy(9, 2), st.integers(0, 8))
def test_movement_is_the_value_less_the_mean_of_the_rows_before(values, first):
    features = features_of(values, first).numpy()
    for row, tag in np.ndindex(features.shape[:2]):
        *past, now = values[: first + row + 1, tag]
        for span, found in zip(SPANS, features[row, tag, 2:], strict=True):
            known = [value for value in past[-span:] if np.isfinite(value)]
            movement = np.nan_to_num(now - np.mean(known)) if known else 0
            assert found == pytest.approx(np.arcsinh(8 * movement) / 2, abs=1e-6)


def test_features_are_the_same_a_few_tags_at_a_time(monkeypatch):
    at_once = features_of(noise(80, 7), 5)
    monkeypatch.setattr("ml_core.sensors.estimators.peer.FEATURE_VALUES", 240)
    assert torch.equal(features_of(noise(80, 7), 5), at_once)


def test_a_replay_gives_what_estimating_everything_afresh_gives(device):
    torch.manual_seed(0)
    rows = Rows(noise(150, TAGS).astype(np.float32), np.arange(150).astype("datetime64[h]"))
    estimator = PeerEstimator(Settings(width=4, epochs=1), TAGS, list(range(1, TAGS)))
    estimator.network.to(device)
    estimator.fit(rows, rows, lambda _: None)
    assert 0 < len(estimator.readers_of([3])) < TAGS - 1

    def afresh(rows):
        return np.stack(estimator.estimate(rows, 70))

    replays, changed = Replays(estimator), left_out(rows, [5])
    for seen in (rows[:100], rows[:100], rows, rows[:120], changed):
        for without in ((3,), (), (3, 7)):
            found = replays.estimate(70, seen, 70, without)
            np.testing.assert_allclose(found, afresh(left_out(seen, without)), atol=1e-5)
    found = estimates_of(estimator, rows, 70, [4, 0])
    np.testing.assert_allclose(found, afresh(rows)[..., [4, 0]], atol=1e-5)
