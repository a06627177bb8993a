"""A stacked autoencoder on the raw window: it learns to reconstruct, and then to classify."""

from torch import Tensor, nn

from ml_core.vibration.networks.layers import Stages

UNITS = (32, 16, 8, 4)  # of each layer, times `width`


class Autoencoder(nn.Module):
    """One layer of the stack. Only pretraining uses its decoder."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(inputs, units), nn.BatchNorm1d(units), nn.ReLU())
        self.decode = nn.Linear(units, inputs)

    def forward(self, features: Tensor) -> Tensor:
        return self.encode(features.flatten(1))


class StackedAutoencoder(Stages):
    def __init__(self, channels: int, classes: int, window: int, width: int = 32) -> None:
        sizes = [window * channels, *(width * units for units in UNITS)]
        super().__init__(
            **{f"layer_{n}": Autoencoder(sizes[n - 1], sizes[n]) for n in range(1, len(sizes))},
            last_layer=nn.Linear(sizes[-1], classes),
        )

    def pretraining_loss(self, windows: Tensor) -> Tensor:
        """Greedy: each layer reconstructs its own input, and sends no gradient to those before."""
        features, loss = windows.flatten(1), windows.new_zeros(())
        for layer in self.children():
            if isinstance(layer, Autoencoder):
                code = layer(features)
                loss = loss + nn.functional.mse_loss(layer.decode(code).float(), features.float())
                features = code.detach()
        return loss
