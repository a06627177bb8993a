"""Diagnosis by a network that classifies fixed windows of the raw signal."""

import copy
import math
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from ml_core.bundle import Arrays
from ml_core.device import exact_inference, pick_device, scoring_device
from ml_core.history import Epoch, OnEpoch, ignore
from ml_core.training import Batch, Objective, Recipe, train
from ml_core.vibration import gradients, quality, windows
from ml_core.vibration.augmentation import disturbed
from ml_core.vibration.diagnosis import UNKNOWN, Diagnoser, Diagnosis
from ml_core.vibration.discriminant import Discriminant
from ml_core.vibration.guard import Guard
from ml_core.vibration.networks import ABLATIONS, NETWORKS
from ml_core.vibration.recording import Excerpt, Recording, Samples
from ml_core.vibration.resampling import Timebase
from ml_core.vibration.splits import cut_tail
from ml_core.weights import set_weights, weights_of

BATCH = 16
LEARNING_RATE = 3e-4
VALIDATION_SHARE = 0.1
EPOCH_WINDOWS = (256, 4096)  # an epoch draws as many windows as the data holds, within these
PATIENCE = 20
SETTLING_SHARE = 1 / 4  # of `epochs`
MOST_WINDOWS_SCORED = 128
SMOOTHING = 0.1  # of the labels
SNAPSHOT_EPOCHS = 10
SNAPSHOT_CLASSES = 3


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


@dataclass
class Snapshots:
    """Algorithm 1: every tenth epoch, each layer's gradient on the same few training windows."""

    labels: list[str]
    cut: np.ndarray
    weights: dict[int, dict[str, np.ndarray]] = field(default_factory=dict)


class WindowClassifier(Diagnoser):
    """Averages the network's probabilities over a recording's windows."""

    family: ClassVar[str] = "window_classifier"
    guard: Guard
    snapshots: Snapshots | None = None  # not stored

    def __init__(
        self, settings: Settings, labels: list[str], channels: int, timebase: Timebase
    ) -> None:
        self.settings, self.labels, self.channels, self.timebase = (
            settings,
            labels,
            channels,
            timebase,
        )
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
        held_out._settle(recordings, rng, "held-out settling", on_epoch)
        final._settle(everything, rng, "final settling", on_epoch)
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
        model._settle(recordings, rng, "held-out settling", on_epoch)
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

        heads, tails = model._with_validation(recordings)
        if hasattr(model.network, "pretraining_loss"):
            recipe = Recipe(math.ceil(settings.epochs * SETTLING_SHARE), settings.learning_rate)
            model._train(heads, None, recipe, rng, "pretraining", on_epoch, _pretraining)
        recipe = Recipe(settings.epochs, settings.learning_rate, patience=PATIENCE, least_gain=1e-3)
        model._train(
            heads, tails, recipe, rng, "training", model._taking_snapshots(heads, on_epoch)
        )
        return model, rng

    def _settle(
        self,
        recordings: Sequence[Recording],
        rng: np.random.Generator,
        stage: str,
        on_epoch: OnEpoch,
    ) -> None:
        settings, by_class = self.settings, self._by_class(recordings)
        epochs = math.ceil(settings.epochs * SETTLING_SHARE)
        # Without dropout, batch norms are frozen too, and a network that has them then diverges.
        normed = any(isinstance(layer, nn.BatchNorm1d) for layer in self.network.modules())
        recipe = Recipe(epochs, settings.learning_rate, "cosine", dropout=normed)
        self._train(by_class, None, recipe, rng, stage, on_epoch)
        self.guard = Guard.fit(by_class, settings.window, settings.seed)

    def _taking_snapshots(self, by_class: list[list[Samples]], on_epoch: OnEpoch) -> OnEpoch:
        shown = np.unique(np.linspace(0, len(by_class) - 1, SNAPSHOT_CLASSES).astype(int))
        cut = np.concatenate(
            [windows.cut(by_class[k][0], [0], self.settings.window) for k in shown]
        )
        self.snapshots = snapshots = Snapshots([self.labels[k] for k in shown], cut)

        def listen(epoch: Epoch) -> None:
            if epoch.number % SNAPSHOT_EPOCHS == 0:
                layers = gradients.layers_of(self.network)
                snapshots.weights[epoch.number] = gradients.signal_weights(
                    self.network, cut, *layers
                )
            on_epoch(epoch)

        return listen

    def _by_class(self, recordings: Sequence[Recording]) -> list[list[Samples]]:
        view = self.timebase.view
        return [[view(r) for r in recordings if r.label == label] for label in self.labels]

    def _with_validation(
        self, recordings: Sequence[Recording]
    ) -> tuple[list[list[Samples]], list[list[Samples]] | None]:
        """Heads to train on and tails to validate on; no tails unless all classes have some."""
        window, whole = self.settings.window, self._by_class(recordings)
        heads: list[list[Samples]] = [[] for _ in whole]
        tails: list[list[Samples]] = [[] for _ in whole]
        for members, own_heads, own_tails in zip(whole, heads, tails, strict=True):
            for number, samples in enumerate(members, start=1):
                cut = cut_tail(len(samples), window, VALIDATION_SHARE)
                if cut and cut[0] >= 2 * window:
                    own_heads.append(Excerpt(samples, 0, cut[0]))
                    own_tails.append(Excerpt(samples, cut[1], len(samples)))
                else:  # too short to cut, but of many such, some can validate whole
                    spare = number % round(1 / VALIDATION_SHARE) == 0
                    (own_tails if spare else own_heads).append(samples)
        return (heads, tails) if all(tails) else (whole, None)

    def _train(
        self,
        training: list[list[Samples]],
        validation: list[list[Samples]] | None,
        recipe: Recipe,
        rng: np.random.Generator,
        stage: str,
        on_epoch: OnEpoch,
        objective: Objective | None = None,
    ) -> None:
        window, device = self.settings.window, next(self.network.parameters()).device
        held = sum(len(samples) // window for members in training for samples in members)
        count = (self.settings.epoch_windows or int(np.clip(held, *EPOCH_WINDOWS))) // BATCH * BATCH

        def batches(drawn: tuple[np.ndarray, np.ndarray]) -> Iterator[Batch]:
            return zip(*(torch.from_numpy(a).to(device).split(BATCH) for a in drawn), strict=True)

        def fresh() -> Iterator[Batch]:
            drawn, classes = windows.draw(training, count, window, rng)
            return batches((disturbed(drawn, rng), classes))

        fixed = validation and windows.draw(
            validation, max(count // 4, len(validation)), window, rng
        )
        train(
            self.network,
            objective or _objective,
            fresh,
            (lambda: batches(fixed)) if fixed else None,
            recipe,
            stage,
            on_epoch,
        )

    def logits(self, cut: np.ndarray) -> Tensor:
        """Windows (count, window, channels) to (count, classes)."""
        with exact_inference():
            parts = gradients.batches_for(self.network, cut)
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
        chances = self.logits(cut).softmax(1)
        best = int(chances.mean(0).argmax())
        unsmoothed = (float(chances[:, best].mean()) - SMOOTHING / len(self.labels)) / (
            1 - SMOOTHING
        )
        label, confidence = self.labels[best], round(min(unsmoothed, 1.0), 4)
        if self.guard.rejects(cut):
            return Diagnosis(
                UNKNOWN, label, min(confidence, 0.5), evidence="unlike anything learned"
            )
        agreeing = int((chances.argmax(1) == best).sum())
        return Diagnosis(
            label, label, confidence, evidence=f"{agreeing} of {len(cut)} windows agree"
        )

    def probe(self) -> np.ndarray:
        chirp = np.sin(
            np.arange(self.settings.window) ** 2 / self.settings.window, dtype=np.float32
        )
        return self.logits(np.tile(chirp[None, :, None], self.channels)).numpy()

    def state(self) -> tuple[dict[str, Any], Arrays]:
        config = {
            "settings": asdict(self.settings),
            "labels": self.labels,
            "channels": self.channels,
            "timebase": asdict(self.timebase),
        }
        return config, weights_of(self.network) | self.guard.discriminant.arrays("guard")

    @classmethod
    def restore(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        settings, timebase = Settings(**config["settings"]), Timebase(**config["timebase"])
        model = cls(settings, config["labels"], config["channels"], timebase)
        set_weights(model.network, arrays)
        model.guard = Guard(Discriminant.restore("guard", arrays))
        model.network.to(scoring_device(settings.device))
        return model


def _objective(network: nn.Module, batch: Batch) -> dict[str, Tensor]:
    cut, classes = batch
    logits = network(cut)
    return {
        "loss": nn.functional.cross_entropy(logits, classes, label_smoothing=SMOOTHING),
        "accuracy": (logits.argmax(1) == classes).float().mean(),
    }


def _pretraining(network: Any, batch: Batch) -> dict[str, Tensor]:
    return {"loss": network.pretraining_loss(batch[0])}
