"""ResNet-18 (He et al., 2016) with 1-D convolutions."""

from torch import Tensor, nn

from ml_core.vibration.networks.layers import AsSeries, Stages, convolution, dense


class Residual(nn.Module):
    """Two convolutions and a skip. One that widens the maps also halves their length."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.path = nn.Sequential(
            convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3)
        )
        self.skip = convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return (self.path(maps) + self.skip(maps)).relu()


class ResNet1d(Stages):
    def __init__(self, channels: int, classes: int, window: int, width: int = 64) -> None:
        def pair(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(Residual(inputs, outputs), Residual(outputs, outputs))

        stem = AsSeries(), convolution(channels, width, 7, 2), nn.ReLU(), nn.MaxPool1d(3, 2, 1)
        super().__init__(
            block_1=nn.Sequential(*stem, pair(width, width)),
            block_2=pair(width, 2 * width),
            block_3=pair(2 * width, 4 * width),
            block_4=pair(4 * width, 8 * width),
            last_layer=nn.Sequential(nn.AdaptiveAvgPool1d(1), dense(8 * width, classes)),
        )
