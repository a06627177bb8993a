"""Trains on the simulated gearbox at one speed and load, and tests on the eight others.

python -m benchmarks.gearbox
"""

import itertools

from ml_core.vibration.models import DEFAULT_MODEL, fit_held_out
from ml_core.vibration.recording import Recording
from pipelines.demo.gearbox import BEARING, CONDITIONS, LOADS, RATE_HZ, SPEEDS_RPM, STAGE, Specimen
from pipelines.demo.site import SECONDS, SPECIMENS
from pipelines.site.machines import Machine

RIG = Machine.model_validate({"planetary": vars(STAGE), "bearing": vars(BEARING)}).kinematics()
GRID = list(itertools.product(SPEEDS_RPM, LOADS))


def record(label: str, number: int, rpm: float, load: float) -> Recording:
    samples = Specimen(label, number).record(rpm, load, SECONDS)[:, None]
    return Recording(samples, RATE_HZ, rpm, "rig", label, f"{label}-{number}")


if __name__ == "__main__":
    # Each condition is tested on a specimen of its own, which no training has seen.
    tests = {
        c: [record(label, SPECIMENS + n, *c) for label in CONDITIONS] for n, c in enumerate(GRID)
    }
    scores = []
    for seen in GRID:
        training = [record(label, n, *seen) for label in CONDITIONS for n in range(SPECIMENS)]
        model = fit_held_out({"model": DEFAULT_MODEL, "machines": {"rig": RIG}}, training)
        others = [
            recording for condition in GRID if condition != seen for recording in tests[condition]
        ]
        scores.append(sum(model.diagnose(r).best_guess == r.label for r in others) / len(others))
        print(f"trained at {seen[0]} rpm and {seen[1]} A: {scores[-1]:.3f}", flush=True)
    print(f"mean, on simulated data: {sum(scores) / len(scores):.3f}")
