"""All that is known of a plant beside the estimator, and how it corrects the estimator's word."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ml_core.sensors.angles import Angles, wrapped
from ml_core.sensors.detection.sequential import Residuals
from ml_core.sensors.modes import Modes
from ml_core.sensors.profile import Profile
from ml_core.sensors.roles import Roles
from ml_core.sensors.tags import ANGLE, Declared

MARGIN = 0.5  # of a tag's known range: further out, a value is outside all experience
MOST_INFLATION = 3.0  # of a spread, by a partner that is missing or stands


@dataclass(frozen=True)
class Plant:
    profile: Profile
    roles: Roles
    modes: Modes
    angles: Angles

    @classmethod
    def learn(
        cls, values: np.ndarray, profile: Profile, types: dict[str, str], declared: Declared
    ) -> Self:
        """From sound values (rows, tags), whose tags are those of `types`."""
        angles = Angles.learn(values, np.flatnonzero(np.array(list(types.values())) == ANGLE))
        roles = Roles.learn(values, profile, types, declared)
        followed = roles.followed.copy()
        followed[angles.tags] |= (angles.partners >= 0).any(axis=1)
        modes = Modes.learn(values, list(types), declared.groups)
        return cls(profile, replace(roles, followed=followed), modes, angles)

    @classmethod
    def plain(cls, profile: Profile) -> Self:
        """With no more known than the profile."""
        none = np.full((2, len(profile.mean)), np.nan)
        modes = Modes.learn(none, [""] * len(profile.mean), [])
        return cls(
            profile, Roles.unknown(len(profile.mean)), modes, Angles.learn(none, np.arange(0))
        )

    @cached_property
    def experience(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest values that are not far from any that the tags have shown."""
        low, high = self.profile.low, self.profile.high
        margin = np.where(self.roles.commanded | (high == low), np.inf, MARGIN * (high - low))
        return low - margin, high + margin

    def inputs(self, trusted: np.ndarray) -> np.ndarray:
        """Standardised readings for the estimator, which has seen no other set points."""
        if not (commanded := self.roles.commanded).any():
            return trusted
        low, high = self.profile.standardised(np.stack([self.profile.low, self.profile.high]))
        return np.where(commanded, trusted.clip(low, high), trusted)

    def residuals(
        self, tested: np.ndarray, trusted: np.ndarray, estimate: np.ndarray, spread: np.ndarray
    ) -> Residuals:
        """Standardised (rows, tags). The estimator gave the last two from those `trusted`."""
        profile, angles, modes = self.profile, self.angles, self.modes
        estimate = estimate.clip(*profile.standardised(np.stack(self.experience)))
        spread = spread * (doubt := self.doubt(np.isnan(trusted)))
        if len(angles.tags) or len(modes.leads) or len(modes.switches):
            values, known, expected = map(profile.in_units, (tested, trusted, estimate))
            if len(own := angles.tags):
                said, learned = angles.estimate(known), expected[:, own]
                told = np.isfinite(said + learned)
                spread[:, own] = np.where(told, angles.spread / profile.scale[own], spread[:, own])
                said = np.where(told, said, learned)
                near = values[:, own] + wrapped(said - values[:, own])
                said = np.where(np.isnan(near), said, near)
                estimate[:, own] = (said - profile.mean[own]) / profile.scale[own]
            if (standing := modes.unfamiliar(known)).any():
                # A tag with no close partner is estimated from a little of everything.
                loose = standing.any(axis=1, keepdims=True) & ~self.roles.followed
                leaning = loose | standing[:, profile.partners].any(axis=2)
                spread *= np.where(leaning, MOST_INFLATION, 1)
            explained = modes.explained(values, known, expected) & np.isfinite(tested + estimate)
            estimate[explained] = tested[explained]
        return Residuals(np.where(self.roles.commanded, np.nan, tested), estimate, spread, doubt)

    def doubt(self, absent: np.ndarray) -> np.ndarray:
        """The limits were measured with every partner in, so doubt grows with each that is out."""
        profile, inflation = self.profile, np.ones(absent.shape, np.float32)
        if len(tags := np.flatnonzero(np.isin(profile.partners, absent.nonzero()[1]).any(axis=1))):
            reliance = np.where(absent[:, profile.partners[tags].T], profile.reliance[tags].T, 1)
            inflation[:, tags] = np.sqrt(reliance.max(axis=1)).clip(max=MOST_INFLATION)
        return inflation
