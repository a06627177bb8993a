"""Diagnosis by a network that classifies fixed windows of the raw signal."""

import copy
import math
import pkgutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from ml_core.bundle import Arrays
from ml_core.training.device import exact_inference, pick_device, scoring_device
from ml_core.training.loop import Recipe
from ml_core.training.progress import OnEpoch, ignore
from ml_core.training.weights import set_weights, weights_of
from ml_core.vibration.diagnosis import UNKNOWN, Classifier, Diagnosis
from ml_core.vibration.dsp import quality, windows
from ml_core.vibration.dsp.resampling import Timebase
from ml_core.vibration.networks import ABLATIONS, NETWORKS, gradients
from ml_core.vibration.networks.novelty import NoveltyDetector
from ml_core.vibration.networks.sampler import (
    BATCH,
    ByClass,
    Sampler,
    batches_for,
    pretraining,
    with_validation,
)
from ml_core.vibration.networks.snapshots import Snapshots
from ml_core.vibration.recording import Recording
from ml_core.vibration.spectral.discriminant import Discriminant
from ml_core.vibration.spectral.novelty import NOVEL, familiarity
from ml_core.vibration.spectral.temperature import fit_inverse_temperature
from ml_core.vibration.thresholds import DEFAULTS, Thresholds

LEARNING_RATE = 3e-4
EPOCH_WINDOWS = (256, 4096)  # an epoch draws as many windows as the data holds, within these
PATIENCE = 20
SETTLING_SHARE = 1 / 4  # of `epochs`
MOST_WINDOWS_SCORED = 128
CALIBRATION_WINDOWS = 256
NOVELTY_KEY = "guard"  # of the novelty detector's arrays in a bundle


@dataclass(frozen=True)
class Settings:
    model: str = "srmanet"
    window: int = 2048
    width: int | None = None
    epochs: int = 60
    seed: int = 0
    device: str = "auto"
    learning_rate: float = LEARNING_RATE
    epoch_windows: int | None = None
    thresholds: Thresholds = DEFAULTS


def _held(by_class: ByClass, window: int) -> int:
    """How many windows the samples hold, end to end."""
    return sum(len(samples) // window for members in by_class for samples in members)


class WindowClassifier(Classifier):
    """Averages the network's probabilities over a recording's windows."""

    family: ClassVar[str] = "window_classifier"
    novelty: NoveltyDetector
    machines_seen: list[str]
    snapshots: Snapshots | None = None  # not stored

    def __init__(
        self, settings: Settings, labels: list[str], channels: int, timebase: Timebase
    ) -> None:
        self.settings, self.thresholds = settings, settings.thresholds
        self.labels, self.channels, self.timebase = labels, channels, timebase
        self.inverse_temperature = self.thresholds.network_inverse_temperature
        size = {"width": settings.width} if settings.width else {}
        builder = pkgutil.resolve_name((NETWORKS | ABLATIONS)[settings.model])
        self.network: nn.Module = builder(channels, len(labels), settings.window, **size).eval()

    @classmethod
    def fit(
        cls,
        recordings: Sequence[Recording],
        settings: Settings,
        on_epoch: OnEpoch = ignore,
        everything: Sequence[Recording] = (),
    ) -> tuple[Self, Self]:
        """The fit to `recordings`, and its refit to `everything`, of which they are a part.

        Both go on from one training, which stops early on the end of each recording, and settle
        without dropout. Dropout before max-pooling shifts what the next block sees, so a network
        that has never run without it scores well below its training accuracy.
        """
        everything = everything or recordings
        held_out, rng = cls._unsettled(recordings, settings, on_epoch, everything)
        final = copy.deepcopy(held_out)
        held_out._settle_held_out(recordings, rng, on_epoch)
        final._settle(final._by_class(everything), rng, "final settling", on_epoch)
        final._remember(everything)
        final.inverse_temperature = held_out.inverse_temperature
        return held_out, final

    @classmethod
    def fit_held_out(
        cls,
        recordings: Sequence[Recording],
        settings: Settings,
        on_epoch: OnEpoch = ignore,
        everything: Sequence[Recording] = (),
    ) -> Self:
        """The first of `fit`'s two. `everything` gives only the sampling rates."""
        model, rng = cls._unsettled(recordings, settings, on_epoch, everything or recordings)
        model._settle_held_out(recordings, rng, on_epoch)
        return model

    @classmethod
    def _unsettled(
        cls,
        recordings: Sequence[Recording],
        settings: Settings,
        on_epoch: OnEpoch,
        everything: Sequence[Recording],
    ) -> tuple[Self, np.random.Generator]:
        torch.manual_seed(settings.seed)
        rng = np.random.default_rng(settings.seed)
        labels = sorted({str(recording.label) for recording in recordings})
        timebase = Timebase.shared_by(recording.rate_hz for recording in everything)
        model = cls(settings, labels, recordings[0].samples[:1].shape[1], timebase)
        model.network.to(pick_device(settings.device))

        heads, tails = with_validation(model._by_class(recordings), settings.window)
        sampler = model._sampler(heads, rng)
        if hasattr(model.network, "pretraining_loss"):
            recipe = Recipe(math.ceil(settings.epochs * SETTLING_SHARE), settings.learning_rate)
            sampler.train(recipe, "pretraining", on_epoch, objective=pretraining)
        model.snapshots = Snapshots.of(labels, heads, settings.window)
        recipe = Recipe(settings.epochs, settings.learning_rate, patience=PATIENCE, least_gain=1e-3)
        sampler.train(recipe, "training", model.snapshots.listener(model.network, on_epoch), tails)
        return model, rng

    def _settle_held_out(
        self, recordings: Sequence[Recording], rng: np.random.Generator, on_epoch: OnEpoch
    ) -> None:
        """Without the validation tails, on which the temperature is then fitted."""
        window = self.settings.window
        heads, tails = with_validation(self._by_class(recordings), window)
        self._settle(heads, rng, "held-out settling", on_epoch)
        self._remember(recordings)
        if tails:
            count = max(CALIBRATION_WINDOWS, len(tails))
            cut, classes = windows.draw(tails, count, window, rng)
            self.inverse_temperature = fit_inverse_temperature(
                self.logits(cut).numpy(),
                classes,
                min(count, _held(tails, window)),
                self.inverse_temperature,
            )

    def _settle(
        self, by_class: ByClass, rng: np.random.Generator, stage: str, on_epoch: OnEpoch
    ) -> None:
        settings = self.settings
        epochs = math.ceil(settings.epochs * SETTLING_SHARE)
        # Without dropout, batch norms are frozen too, and a network that has them then diverges.
        normed = any(isinstance(layer, nn.BatchNorm1d) for layer in self.network.modules())
        recipe = Recipe(epochs, settings.learning_rate, "cosine", dropout=normed)
        self._sampler(by_class, rng).train(recipe, stage, on_epoch)

    def _remember(self, recordings: Sequence[Recording]) -> None:
        window, seed = self.settings.window, self.settings.seed
        self.novelty = NoveltyDetector.fit(self._by_class(recordings), window, seed)
        self.machines_seen = sorted({recording.machine or "" for recording in recordings})

    def _by_class(self, recordings: Sequence[Recording]) -> ByClass:
        view = self.timebase.view
        return [[view(r) for r in recordings if r.label == label] for label in self.labels]

    def _sampler(self, by_class: ByClass, rng: np.random.Generator) -> Sampler:
        window = self.settings.window
        count = self.settings.epoch_windows or int(np.clip(_held(by_class, window), *EPOCH_WINDOWS))
        return Sampler(self.network, by_class, window, count // BATCH * BATCH, rng)

    def logits(self, cut: np.ndarray) -> Tensor:
        """Windows (count, window, channels) to (count, classes)."""
        with exact_inference():
            parts = batches_for(self.network, cut)
            return torch.cat([self.network(part) for part in parts]).cpu()

    def windows_of(self, recording: Recording, most: int) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced windows at the model's rate, and their starts. A short signal repeats."""
        window, samples = self.settings.window, self.timebase.view(recording)
        if len(samples) < window:
            samples = np.pad(samples[:], ((0, window - len(samples)), (0, 0)), mode="wrap")
        starts = windows.spread_starts(len(samples), window, most)
        return windows.cut(samples, starts, window), starts

    def attended(self, recording: Recording, source: str | None = None) -> np.ndarray:
        """A weight per sample of `recording`, about one on average: how much it sways `source`.

        That is a layer's name: by default the attention unit if there is one, else the class logit.
        """
        count, source = len(recording.samples), source or gradients.main_sources(self.network)[0]
        cut, starts = self.windows_of(recording, count)
        weights = gradients.signal_weights(self.network, cut, source)[source]
        places = (starts[:, None] + np.arange(cut.shape[1])).ravel()
        means = np.bincount(places, weights.ravel()) / np.bincount(places)
        wanted = np.arange(count) * self.timebase.rate_hz / recording.rate_hz
        return np.asarray(np.interp(wanted, np.arange(len(means)), means))

    def misfit(self, recording: Recording) -> str | None:
        rate_hz = self.timebase.rate_hz
        if recording.rate_hz < 0.95 * rate_hz:
            return quality.too_slow(recording.rate_hz, rate_hz)
        count = len(recording.samples)
        return quality.shorter_than_window(count, recording.rate_hz, self.settings.window, rate_hz)

    def clip_length(self, recording: Recording) -> int:
        return math.ceil(self.settings.window * recording.rate_hz / self.timebase.rate_hz)

    def judge(self, recording: Recording) -> Diagnosis:
        cut, _ = self.windows_of(recording, MOST_WINDOWS_SCORED)
        probabilities = (self.logits(cut) * self.inverse_temperature).softmax(1)
        best, novelty = (
            int(probabilities.mean(0).argmax()),
            self.novelty.novelty(cut, self.thresholds),
        )
        probability = float(probabilities[:, best].mean()) * familiarity(novelty, self.thresholds)
        label, confidence = self.labels[best], round(probability, 4)
        if novelty > 1:
            return Diagnosis(UNKNOWN, label, confidence, evidence=NOVEL)
        agreeing = int((probabilities.argmax(1) == best).sum())
        return Diagnosis(
            label, label, confidence, evidence=f"{agreeing} of {len(cut)} windows agree"
        )

    def probe(self) -> np.ndarray:
        chirp = np.sin(
            np.arange(self.settings.window) ** 2 / self.settings.window, dtype=np.float32
        )
        return self.logits(np.tile(chirp[None, :, None], self.channels)).numpy()

    def state(self) -> tuple[dict[str, Any], Arrays]:
        settings = asdict(self.settings)
        config = {
            "thresholds": settings.pop("thresholds"),
            "settings": settings,
            "labels": self.labels,
            "channels": self.channels,
            "inverse_temperature": self.inverse_temperature,
            "machines_seen": self.machines_seen,
            "timebase": asdict(self.timebase),
        }
        return config, weights_of(self.network) | self.novelty.discriminant.arrays(NOVELTY_KEY)

    @classmethod
    def restore(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        thresholds = Thresholds.restore(config)
        settings = Settings(**config["settings"], thresholds=thresholds)
        model = cls(settings, config["labels"], config["channels"], Timebase(**config["timebase"]))
        model.machines_seen = config.get("machines_seen", [""])
        model.inverse_temperature = config.get("inverse_temperature", model.inverse_temperature)
        set_weights(model.network, arrays)
        model.novelty = NoveltyDetector(Discriminant.restore(NOVELTY_KEY, arrays))
        model.network.to(scoring_device(settings.device))
        return model
