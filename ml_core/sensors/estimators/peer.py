"""Trains and runs the default network. It learns among false readings, so as not to trust one."""

import copy
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from ml_core.sensors.estimators import panels
from ml_core.sensors.estimators.base import HELD_OUT, Estimator, Rows, Settings
from ml_core.sensors.gaussian import covariance
from ml_core.sensors.networks.peers import PeerNetwork
from ml_core.training.device import exact_inference, placed, sent
from ml_core.training.loop import Recipe, train
from ml_core.training.progress import OnEpoch
from ml_core.training.step import Batch

SPANS = (1, 4, 16, 64)  # rows: a tag's movement is its value less its mean over each
FEATURES = 2 + len(SPANS)
WIDTH = 48
EPOCHS = (10, 30)  # within these, as many as make TAG_EPOCHS: a small plant can afford more
TAG_EPOCHS = 900
BATCH = 256
EPOCH_STEPS = (10, 100)  # an epoch is a pass over the rows, within these
LEARNING_RATE = 6e-3
FALSE_SHARE = 0.012
ABSENT_SHARE = 0.02
WEIGHT_DECAY = 0.3
BETA = 0.25
MOST_VALUES = 4_000_000  # in one forward pass
CACHED_VALUES = 720_000  # the same for each thread of a CPU, which is fast only within its cache
FEWEST_ROWS = 32
FEATURE_VALUES = 300_000  # worked on at a time: their float64 sums outweigh the features


def features_of(values: np.ndarray, first: int = 0) -> Tensor:
    """(rows, tags) to (rows, tags, features) from row `first` on.

    The features are the value, its absence, and its movement over each span.
    """
    features = np.empty((len(values) - first, values.shape[1], FEATURES), np.float32)
    width = max(1, FEATURE_VALUES // max(1, len(values)))
    for tag in range(0, values.shape[1], width):
        _fill_features(features[:, tag : tag + width], values[:, tag : tag + width], first)
    return torch.from_numpy(features)


def _fill_features(features: np.ndarray, values: np.ndarray, first: int) -> None:
    present, lead = np.isfinite(values), max(SPANS) + 1
    level = np.where(present, values, 0).astype(np.float64)
    sums, counts = np.zeros((2, lead + len(values), values.shape[1]))
    np.cumsum(level, axis=0, out=sums[lead:])
    np.cumsum(present, axis=0, out=counts[lead:])
    level, present, before = level[first:], present[first:], lead + first - 1
    features[..., 0], features[..., 1] = level, ~present
    for number, span in enumerate(SPANS, start=2):
        total, count = (a[before:-1] - a[before - span : -1 - span] for a in (sums, counts))
        movement = (level - total / np.maximum(count, 1)) * (present & (count > 0))
        features[..., number] = np.arcsinh(8 * movement) / 2


def falsified(features: Tensor) -> Tensor:
    """A batch (rows, tags, features) in which some readings are offset, frozen or absent."""
    rows, tags, _ = features.shape
    device, features = features.device, features.clone()
    flat = features.view(-1, FEATURES)

    wrong = torch.randint(len(flat), (int(FALSE_SHARE * len(flat)),), device=device)
    # A cell that is drawn twice gets its last fault both times: on a GPU, either write may win.
    draws = torch.arange(len(wrong), device=device)
    last = wrong.new_zeros(len(flat)).scatter_reduce_(0, wrong, draws, "amax")[wrong]
    size, sign, age, kind = torch.rand(4, len(wrong), 1, device=device)[:, last]
    offset = 0.05 * 40**size * (sign - 0.5).sign()  # 0.05 to 2 standard deviations
    # A recent step shows in the movement too, as far as the span reaches back before it.
    since = (500**age - 1).floor()
    stepped = torch.cat([1 - since / span for span in SPANS], 1).clamp(min=0)
    movement = torch.sinh(2 * flat[wrong, 2:]) / 8 + offset * stepped * (kind < 0.3)
    flat[wrong, 2:] = torch.asinh(8 * movement * (kind < 0.7)) / 2
    elsewhen = flat[(wrong + tags) % len(flat), :1]  # the same tag in another row
    flat[wrong, :1] = torch.where(kind < 0.7, flat[wrong, :1] + offset, elsewhen)

    features[: rows // 32, :, 2:].zero_()  # as at the start of a file
    # Most rows lack little, and a few lack much.
    share = ABSENT_SHARE * 4 * torch.rand(rows, 1, device=device) ** 3
    share[-(rows // 64) :] = torch.rand(rows // 64, 1, device=device)
    absent = (torch.rand(rows, tags, device=device) < share) | (features[..., 1] > 0)
    features *= ~absent[..., None]
    features[..., 1] = absent
    return features


def _objective(network: nn.Module, batch: Batch) -> dict[str, Tensor]:
    """The Laplace likelihood, which a wild target cannot drag far."""
    (truth,) = batch
    estimate, spread = network(falsified(truth).permute(1, 2, 0).contiguous())
    known, error = 1 - truth[..., 1].T, (estimate - truth[..., 0].T).abs()
    # Unweighted, the likelihood would spend the network on the rows that are easy already.
    weight = known * spread.detach() ** BETA
    loss = (weight * (error / spread + spread.log())).sum(1) / weight.sum(1).clamp(min=1e-6)
    return {"loss": loss.mean(), "error": (known * error.detach()).sum() / known.sum()}


class PeerEstimator(Estimator):
    network: PeerNetwork
    memory = max(SPANS)

    def __init__(self, settings: Settings, tags: int, targets: list[int]) -> None:
        self.epochs, self.ignored = (
            settings.epochs or int(np.clip(TAG_EPOCHS // tags, *EPOCHS)),
            np.setdiff1d(range(tags), targets),
        )
        count = min(tags - 1, panels.MOST_PEERS)
        self.network = PeerNetwork(tags, count, panels.VOTERS, FEATURES, settings.width or WIDTH)

    def fit(
        self, training: Rows, validation: Rows, on_epoch: OnEpoch, stage: str = HELD_OUT
    ) -> None:
        matrix = covariance(training.values)
        for tag in range(len(matrix)):
            panel = panels.choose_panel(tag, matrix)
            self.network.peers[tag] = torch.from_numpy(panel.peers)
            self.network.votes[tag] = torch.from_numpy(panel.votes)
            self.network.vote_errors[tag, :, 0] = torch.from_numpy(panel.errors)
        self._train(training, stage, on_epoch)

    def refit(self, everything: Rows, on_epoch: OnEpoch) -> None:
        self._train(everything, "refit", on_epoch)

    def _train(self, rows: Rows, stage: str, on_epoch: OnEpoch) -> None:
        logged = torch.from_numpy(np.isfinite(rows.values).any(axis=1))
        features, filled = placed(self.device, features_of(rows.values), logged.nonzero())
        steps = int(np.clip(len(filled) // BATCH, *EPOCH_STEPS))

        def batches() -> Iterator[Batch]:
            draws = torch.randint(len(filled), (steps, BATCH), device=filled.device)
            return ([features[picks]] for picks in filled[draws, 0])

        recipe = Recipe(self.epochs, LEARNING_RATE, "cosine", weight_decay=WEIGHT_DECAY)
        train(self.network, _objective, batches, None, recipe, stage, on_epoch)

    def estimate(self, rows: Rows, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        estimate, spread = _answers(self.network, rows, first)
        estimate[:, self.ignored] = spread[:, self.ignored] = np.nan
        return estimate, spread

    def estimate_tags(self, rows: Rows, first: int, tags: list[int]) -> np.ndarray:
        """These columns of `estimate`'s two arrays, stacked, at their share of its cost."""
        stored = chain(self.network.parameters(), self.network.buffers())
        # Every tensor has a row per tag, and stands in the copy with only these rows.
        part = copy.deepcopy(self.network, {id(own): own.detach()[tags] for own in stored})
        return np.where(np.isin(tags, self.ignored), np.nan, _answers(part, rows, first))

    def readers_of(self, tags: Sequence[int]) -> list[int]:
        """The tags whose estimates depend on any of these."""
        return np.flatnonzero(np.isin(self.network.peers.cpu().numpy(), tags).any(axis=1)).tolist()


def _answers(network: PeerNetwork, rows: Rows, first: int) -> np.ndarray:
    device = network.peers.device
    (features,) = placed(device, features_of(rows.values, first))
    most = CACHED_VALUES * torch.get_num_threads() if device.type == "cpu" else MOST_VALUES
    size = max(FEWEST_ROWS, most // (network.peers.numel() * FEATURES))
    with exact_inference():
        batches = (sent(device, p.permute(1, 2, 0).contiguous()) for p in features.split(size))
        parts = [torch.stack(network(*batch)) for batch in batches]
    return torch.cat(parts, dim=2).mT.cpu().numpy()
