"""A plain 1-D CNN: four convolutions, each twice as wide as the last, and a dense head."""

from torch import nn

from ml_core.vibration.networks.layers import AsSeries, Stages, convolution, dense

PLACES = 4  # that the last pooling leaves


class CNN1d(Stages):
    def __init__(self, channels: int, classes: int, window: int, width: int = 16) -> None:
        def block(inputs: int, outputs: int, kernel: int, pool: nn.Module) -> nn.Module:
            return nn.Sequential(convolution(inputs, outputs, kernel), pool, nn.ReLU())

        super().__init__(
            block_1=nn.Sequential(AsSeries(), block(channels, width, 15, nn.MaxPool1d(2))),
            block_2=block(width, 2 * width, 3, nn.MaxPool1d(2)),
            block_3=block(2 * width, 4 * width, 3, nn.MaxPool1d(2)),
            block_4=block(4 * width, 8 * width, 3, nn.AdaptiveMaxPool1d(PLACES)),
            last_layer=dense(8 * width * PLACES, 16 * width, 4 * width, classes),
        )
