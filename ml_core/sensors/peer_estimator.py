"""Trains and runs the default network. It learns among false readings, so as not to trust one."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ml_core.device import exact_inference
from ml_core.history import OnEpoch
from ml_core.sensors import peers
from ml_core.sensors.estimator import Estimator, Rows, Settings
from ml_core.sensors.gaussian import covariance
from ml_core.sensors.networks.peers import PeerNetwork
from ml_core.training import Batch, Recipe, train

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


def features_of(values: np.ndarray) -> Tensor:
    """(rows, tags) to (rows, tags, features): value, absence, and movement over each span."""
    level = torch.from_numpy(np.nan_to_num(values)).double()
    present = torch.from_numpy(np.isfinite(values))
    features = torch.empty(*values.shape, FEATURES)
    features[..., 0], features[..., 1] = level, ~present
    reach = max(SPANS)
    sums, counts = (nn.functional.pad(a.cumsum(0), (0, 0, reach + 1, 0)) for a in (level, present))
    for number, span in enumerate(SPANS, start=2):
        total, count = (a[reach:-1] - a[reach - span : -1 - span] for a in (sums, counts))
        movement = (level - total / count.clamp(min=1)) * (present & (count > 0))
        features[..., number] = torch.asinh(8 * movement) / 2
    return features


def falsified(features: Tensor) -> Tensor:
    """A batch (rows, tags, features) in which some readings are offset, frozen or absent."""
    rows, tags, _ = features.shape
    device, features = features.device, features.clone()
    flat = features.view(-1, FEATURES)

    wrong = torch.randint(len(flat), (int(FALSE_SHARE * len(flat)),), device=device)
    size, sign, age, kind = torch.rand(4, len(wrong), 1, device=device)
    offset = 0.05 * 40**size * (sign - 0.5).sign()  # 0.05 to 2 standard deviations
    # A recent step shows in the movement too, as far as the span reaches back before it.
    stepped = (1 - (500**age - 1).floor() / torch.tensor(SPANS, device=device)).clamp(min=0)
    movement = torch.sinh(2 * flat[wrong, 2:]) / 8 + offset * stepped * (kind < 0.3)
    flat[wrong, 2:] = torch.asinh(8 * movement * (kind < 0.7)) / 2
    elsewhen = flat[(wrong + tags) % len(flat), :1]  # the same tag in another row
    flat[wrong, :1] = torch.where(kind < 0.7, flat[wrong, :1] + offset, elsewhen)

    features[: rows // 32, :, 2:] = 0  # as at the start of a file
    # Most rows lack little, and a few lack much.
    share = ABSENT_SHARE * 4 * torch.rand(rows, 1, device=device) ** 3
    share[-(rows // 64) :] = torch.rand(rows // 64, 1, device=device)
    absent = (torch.rand(rows, tags, device=device) < share) | (features[..., 1] > 0)
    features *= ~absent[..., None]
    features[..., 1] = absent
    return features


def _objective(network: nn.Module, batch: Batch) -> dict[str, Tensor]:
    """The Laplace likelihood, which a wild target cannot drag far."""
    features, truth = batch
    estimate, spread = network(features.permute(1, 2, 0).contiguous())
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
        count = min(tags - 1, peers.MOST_PEERS)
        self.network = PeerNetwork(tags, count, peers.VOTERS, FEATURES, settings.width or WIDTH)

    def fit(self, training: Rows, validation: Rows, on_epoch: OnEpoch) -> None:
        matrix = covariance(training.values)
        for tag in range(len(matrix)):
            panel = peers.choose_panel(tag, matrix)
            self.network.peers[tag] = torch.from_numpy(panel.peers)
            self.network.votes[tag] = torch.from_numpy(panel.votes)
            self.network.vote_errors[tag, :, 0] = torch.from_numpy(panel.errors)
        self._train(training, "held-out fit", on_epoch)

    def refit(self, everything: Rows, on_epoch: OnEpoch) -> None:
        self._train(everything, "refit", on_epoch)

    def _train(self, rows: Rows, stage: str, on_epoch: OnEpoch) -> None:
        features = features_of(rows.values).to(self.device)
        filled = (features[..., 1] == 0).any(1).nonzero()[:, 0]
        steps = int(np.clip(len(filled) // BATCH, *EPOCH_STEPS))

        def batches() -> Iterator[Batch]:
            for picks in filled[torch.randint(len(filled), (steps, BATCH), device=self.device)]:
                truth = features[picks]
                yield falsified(truth), truth

        recipe = Recipe(self.epochs, LEARNING_RATE, "cosine", weight_decay=WEIGHT_DECAY)
        train(self.network, _objective, batches, None, recipe, stage, on_epoch)

    def estimate(self, rows: Rows, first: int = 0) -> tuple[np.ndarray, np.ndarray]:
        features = features_of(rows.values)[first:].to(self.device)
        size = max(16, MOST_VALUES // (self.network.peers.numel() * FEATURES))
        with exact_inference():
            parts = [
                torch.stack(self.network(p.permute(1, 2, 0).contiguous()))
                for p in features.split(size)
            ]
        estimate, spread = torch.cat(parts, dim=2).mT.cpu().numpy()
        estimate[:, self.ignored] = spread[:, self.ignored] = np.nan
        return estimate, spread
