import numpy as np

from ml_core.sensors.estimators.panels import choose_panel
from ml_core.sensors.gaussian import covariance
from ml_core.sensors.profile import Profile
from tests.toy import plant


def test_a_tag_that_was_out_for_a_season_is_still_estimated_from_its_twins():
    truth = plant(3000).filter(regex="flow|heat").to_numpy(copy=True)
    truth[1000:, 3:] += 6  # and the plant moved on meanwhile
    values = truth.copy()
    values[1000:, 4] = np.nan
    profile = Profile.learn(values, np.isnan(values))
    panel = choose_panel(4, covariance(profile.standardised(values)))
    whole = profile.standardised(truth)
    assert np.abs(whole[:, panel.peers] @ panel.votes[1] - whole[:, 4]).mean() < 0.03
