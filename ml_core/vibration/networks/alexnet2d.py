"""AlexNet (Krizhevsky et al., 2012) on the window's time-domain image.

That image is a few dozen samples a side, so the first convolution strides by two, not four.
"""

from torch import nn

from ml_core.vibration.networks.layers import AsImage, Stages, dense, pooled

SIDE = 2  # of the maps that the head reads


class AlexNet2d(Stages):
    def __init__(self, channels: int, classes: int, window: int, width: int = 64) -> None:
        def layer(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
            return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.ReLU())

        super().__init__(
            block_1=nn.Sequential(AsImage(), layer(channels, width, 11, 2), nn.MaxPool2d(3, 2, 1)),
            block_2=nn.Sequential(layer(width, 3 * width, 5), nn.MaxPool2d(3, 2, 1)),
            block_3=layer(3 * width, 6 * width, 3),
            block_4=nn.Sequential(
                layer(6 * width, 4 * width, 3),
                layer(4 * width, 4 * width, 3),
                pooled(SIDE),
            ),
            last_layer=dense(4 * width * SIDE**2, 16 * width, 16 * width, classes, dropout=0.2),
        )
        # With no norm in its eight layers, torch's default start lets the signal fade away.
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
