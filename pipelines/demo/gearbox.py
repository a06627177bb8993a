"""Simulates an accelerometer on the housing of the SRMANet paper's planetary gearbox.

The ring is fixed and the sun is driven. Each planet's mesh is heard loudest as the planet passes
the sensor. A damaged tooth or race strikes at the rate that the kinematics gives, and each strike
rings the housing. Worn teeth distort the mesh, and rub.
"""

from dataclasses import dataclass, replace

import numpy as np

from ml_core.vibration.kinematics import Bearing, Planetary

RATE_HZ = 10_240
STAGE = Planetary(sun=18, planet=27, ring=72, planets=3)
BEARING = Bearing(balls=9, ball_diameter=7.94, pitch_diameter=39.04)  # a 6205, on the sun's shaft
ORDERS = STAGE.fault_orders() | BEARING.fault_orders()
SPEEDS_RPM = (1200, 1800, 2400)
LOADS = (0.3, 0.5, 1.0)  # the brake's current, in amperes
HOUSING_HZ = np.array([780.0, 1650.0, 2700.0, 3900.0])
HARMONICS = np.array([1.0, 0.45, 0.22, 0.1, 0.05, 0.03])
# How strongly each kind of strike rings each mode: a heavy tooth the low ones, a ball the high.
TOOTH, PIT, BALL = (1.0, 0.9, 0.45, 0.15), (0.25, 0.7, 1.0, 0.4), (0.05, 0.25, 0.8, 1.0)


@dataclass(frozen=True)
class Damage:
    """The severity of each fault, from 0. The gear faults are on one planet unless named sun."""

    pitting: float = 0
    crack: float = 0
    wear: float = 0
    sun_wear: float = 0
    sun_broken: float = 0
    inner: float = 0
    outer: float = 0


CONDITIONS = {  # C0 to C11 of the paper's Table 2
    "normal": Damage(),
    "pitting": Damage(pitting=1),
    "crack": Damage(crack=1),
    "wear_1": Damage(wear=0.5),
    "wear_2": Damage(wear=1),
    "wear_3": Damage(wear=2),
    "sun_broken_1": Damage(sun_broken=1),
    "sun_broken_2": Damage(sun_broken=2.2),
    "inner": Damage(inner=1),
    "outer": Damage(outer=1),
    "sun_wear_and_pitting": Damage(sun_wear=1, pitting=1),
    "sun_wear_and_wear_2": Damage(sun_wear=1, wear=1),
}


class Specimen:
    """One build of the gearbox. No two have the same housing, teeth or depth of damage."""

    def __init__(self, condition: str, number: int) -> None:
        self.rng = rng = np.random.default_rng([list(CONDITIONS).index(condition), number])
        nominal = CONDITIONS[condition]
        self.damage = replace(
            nominal, **{k: v * rng.uniform(0.88, 1.12) for k, v in vars(nominal).items()}
        )
        self.modes_hz = HOUSING_HZ * rng.uniform(0.94, 1.06, 4)
        self.damping = rng.uniform(0.03, 0.05, 4)
        self.mode_gains = rng.uniform(0.85, 1.15, 4)
        self.harmonics = HARMONICS * rng.uniform(0.8, 1.2, len(HARMONICS))
        self.phases = rng.uniform(0, 2 * np.pi, len(HARMONICS))
        self.load_shares = rng.uniform(0.92, 1.08, STAGE.planets)
        self.unbalance = rng.uniform(0.03, 0.12)
        self.sun_errors = _standardised(rng.normal(size=STAGE.sun))
        self.planet_errors = _standardised(rng.normal(size=(STAGE.planets, STAGE.planet)))

    def record(
        self,
        rpm: float,
        load: float,
        seconds: float,
        speed_error: float = 0.02,
        gain: float | None = None,
    ) -> np.ndarray:
        """Acceleration, by default at a gain of its own. `rpm` is nominal; the speed wanders."""
        rng, count = self.rng, int(seconds * RATE_HZ)
        knots = rng.normal(0, 0.003, int(2 * seconds) + 2)
        wander = np.interp(np.linspace(0, len(knots) - 1, count), range(len(knots)), knots)
        shaft_hz = rpm / 60 * (1 + rng.uniform(-speed_error, speed_error) + wander)
        turns = rng.uniform(0, 1000) + np.cumsum(shaft_hz) / RATE_HZ
        speed = rpm / SPEEDS_RPM[1]
        force = speed * (0.5 + 0.5 * load)

        signal = force * sum(self._planet(number, turns) for number in range(STAGE.planets))
        signal += speed * self._bearing(turns) + self.unbalance * speed**2 * np.sin(
            2 * np.pi * turns
        )
        signal += 0.12 * speed * self._ring(rng.normal(size=count), (1, 1, 1, 1))
        signal += rng.normal(0, 0.2, count)
        drawn = rng.uniform(0.5, 2)
        return np.asarray(signal * (gain or drawn))

    def _planet(self, number: int, turns: np.ndarray) -> np.ndarray:
        damage, damaged = self.damage, number == 0
        teeth = turns * STAGE.mesh_order  # 18 and 72 divide by 3, so the planets mesh in phase
        angle = 2 * np.pi * (turns * STAGE.carrier_order + number / STAGE.planets)
        nearness = self.load_shares[number] * (0.15 + 0.85 * np.exp(2 * (np.cos(angle) - 1)))
        sun_position = teeth + number * STAGE.sun / STAGE.planets
        wear = damage.wear * damaged

        uneven = (0.03 + 0.16 * wear) * self.planet_errors[number][teeth.astype(int) % STAGE.planet]
        uneven += (0.03 + 0.25 * damage.sun_wear) * self.sun_errors[
            sun_position.astype(int) % STAGE.sun
        ]
        # A cracked tooth gives way twice a turn of its planet: against the sun, then the ring.
        from_crack = (teeth + STAGE.planet / 4) % (STAGE.planet / 2) - STAGE.planet / 4
        give = damage.crack * damaged * np.exp(-(from_crack**2) / 0.8)
        distortion = 1 + 0.35 * (damage.wear + 0.6 * damage.sun_wear) * np.arange(len(HARMONICS))
        mesh_hz = (teeth[-1] - teeth[0]) / len(teeth) * RATE_HZ
        mesh = sum(
            size * np.cos(k * (2 * np.pi * teeth - 0.9 * give) + phase)
            for k, (size, phase) in enumerate(
                zip(self.harmonics * distortion, self.phases, strict=True), 1
            )
            if k * mesh_hz < 0.45 * RATE_HZ
        )
        sound = mesh * (1 + uneven + 0.9 * give)

        sliding = np.abs(np.cos(np.pi * teeth)) * (1 + uneven)  # none at the pitch point
        rub = (0.08 + 0.3 * (damage.wear + 0.5 * damage.sun_wear)) * sliding
        sound += self._ring(rub * self.rng.normal(size=len(turns)), PIT)
        sound += self._ring(22 * damage.sun_broken * self._strikes(sun_position / STAGE.sun), TOOTH)
        if damaged:
            pits = sum(self._strikes((teeth - tooth) / STAGE.planet) for tooth in range(3))
            sound += self._ring(18 * damage.pitting * np.asarray(pits), PIT)
            sound += self._ring(14 * damage.crack * self._strikes(2 * teeth / STAGE.planet), TOOTH)
        return np.asarray(nearness * sound)

    def _bearing(self, turns: np.ndarray) -> np.ndarray:
        slipped = turns + np.cumsum(
            self.rng.normal(0, 1e-4, len(turns))
        )  # balls slip; teeth cannot
        load_zone = 0.6 + 0.4 * np.cos(2 * np.pi * turns)  # the inner race turns through it
        strikes = self.damage.inner * load_zone * self._strikes(slipped * ORDERS["inner"])
        strikes += 0.7 * self.damage.outer * self._strikes(slipped * ORDERS["outer"])
        return self._ring(9 * strikes, BALL)

    def _strikes(self, cycles: np.ndarray) -> np.ndarray:
        """An impulse of about one wherever `cycles` passes a whole number."""
        passed = np.diff(np.floor(cycles), prepend=np.floor(cycles[0])) > 0
        return np.asarray(passed * self.rng.uniform(0.75, 1.25, len(cycles)))

    def _ring(self, force: np.ndarray, weights: tuple[float, ...]) -> np.ndarray:
        """The housing's answer: each mode is a damped oscillator, with a peak gain of one."""
        ratio = np.fft.rfftfreq(len(force), 1 / RATE_HZ)[:, None] / self.modes_hz
        modes = 2j * self.damping * ratio / (1 - ratio**2 + 2j * self.damping * ratio)
        return np.fft.irfft(np.fft.rfft(force) * (modes @ (self.mode_gains * weights)), len(force))


def _standardised(errors: np.ndarray) -> np.ndarray:
    return np.asarray((errors - errors.mean(-1, keepdims=True)) / errors.std(-1, keepdims=True))
