"""LeNet-5 (LeCun et al., 1998) on the window's time-domain image."""

from torch import nn

from ml_core.vibration.networks.layers import AsImage, Stages, dense, pooled

SIDE = 5  # of the maps that the head reads


class LeNet2d(Stages):
    def __init__(self, channels: int, classes: int, window: int, width: int = 6) -> None:
        second = width * 8 // 3
        super().__init__(
            block_1=nn.Sequential(
                AsImage(), nn.Conv2d(channels, width, 5, padding=2), nn.MaxPool2d(2), nn.ReLU()
            ),
            block_2=nn.Sequential(nn.Conv2d(width, second, 5, padding=2), pooled(SIDE), nn.ReLU()),
            last_layer=dense(second * SIDE**2, 20 * width, 14 * width, classes),
        )
