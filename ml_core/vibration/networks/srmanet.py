"""SRMANet: Liu, Huang, Ma and Luo, Applied Sciences 12(16) 8388, 2022.

Feature maps are (batch, time, channels) throughout. That is the layout in which the convolution
kernels and the linear maps both run fastest, so nothing is copied between them. Where linear maps
follow one another, their weights are multiplied first, and the feature maps pass through only one.

What the paper leaves open or contradicts is read so:

- Eq. 7 and 8 are standard squeeze-excitation with r = 4. Eq. 10's skip is on the block's output.
- Eq. 11's softmax is over time. Eq. 12's is too, and is followed by L1 over the memory slots.
- The fusion sets both attentions side by side, and projects them.
- The head is built for the window: for 4096 it has 32,768 inputs, and not Table 3's 24,576.
- Eq. 5's folding of the norm is left out, as its statistics depend on the input.
- Algorithm 1 descends the loss, and each channel of each window is normalised by itself.
"""

import torch
from torch import Tensor, nn

from ml_core.training.dropout import Dropout
from ml_core.vibration.networks import fourier

PAPER_WIDTH = 128
KERNELS = (5, 11, 11)
DROPOUT = 0.5
SE_RATIO = 4
MEMORY_SLOTS = 64
HEAD_CHANNELS = 32
HEAD_GAIN = 0.24
HEAD_INPUTS = 1600  # of weight one: more inputs are scaled down to count as so many


class InstanceNorm(nn.Module):
    """Eq. 4, over time. torch's own is several times slower on a CPU with channels last."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(channels))
        self.shift = nn.Parameter(torch.zeros(channels))

    def forward(self, maps: Tensor) -> Tensor:
        centred = maps + maps.sum(1, keepdim=True) / -maps.shape[1]
        variance = (centred * centred).sum(1, keepdim=True).float() / maps.shape[1]
        scale = self.gain * (variance + 1e-5).rsqrt()
        return torch.addcmul(self.shift.to(maps.dtype), centred, scale.to(maps.dtype))


class SERes(nn.Module):
    """Squeeze-and-excitation with a skip, u + w·u (Eq. 7 to 10)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        gate = max(1, channels // SE_RATIO)
        self.excite = nn.Sequential(
            nn.Linear(channels, gate), nn.ReLU(), nn.Linear(gate, channels), nn.Sigmoid()
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps * (1 + self.excite(maps.sum(1, keepdim=True) / maps.shape[1]))


class ConvolutionBlock(nn.Module):
    """Convolution, instance norm (Eq. 4), PReLU (Eq. 6), dropout and SE-Res."""

    def __init__(self, inputs: int, outputs: int, kernel: int, pool: bool) -> None:
        super().__init__()
        self.pool = nn.MaxPool2d((1, 2)) if pool else nn.Identity()
        # The norm removes any bias. Only the 2-D kernels take channels last.
        self.convolve = nn.Conv2d(inputs, outputs, (1, kernel), padding="same", bias=False)
        self.norm = InstanceNorm(outputs)
        self.slope = nn.Parameter(torch.full((outputs,), 0.25))
        self.dropout = Dropout(DROPOUT)
        self.se_res = SERes(outputs)

    def forward(self, maps: Tensor) -> Tensor:
        """(batch, time, inputs) to (batch, time, outputs), with time halved first if it pools."""
        image = self.pool(maps.unsqueeze(1).permute(0, 3, 1, 2))
        if fourier.pays(maps):
            maps = fourier.convolve(image[:, :, 0].mT, self.convolve.weight[:, :, 0])
        else:
            maps = self.convolve(image).permute(0, 2, 3, 1).squeeze(1)
        maps = self.norm(maps.contiguous())
        maps = torch.lerp(maps.relu(), maps, self.slope.to(maps.dtype))  # PReLU, but vectorised
        return self.se_res(self.dropout(maps))


def _chained(maps: Tensor, weight: Tensor, bias: Tensor, then: Tensor | None) -> Tensor:
    """A linear map, and after it the weights `then`, if there are any."""
    if then is not None:
        weight, bias = then @ weight, then @ bias
    return nn.functional.linear(maps, weight, bias)


class SqueezeAttention(nn.Module):
    """A gate over time on half the channels (Eq. 11)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.scores = nn.Linear(channels, channels // 2)
        self.values = nn.Linear(channels, channels // 2)
        self.expand = nn.Linear(channels // 2, channels)

    def forward(self, maps: Tensor, then: Tensor | None = None) -> Tensor:
        # Scaled to a mean weight of one, or this branch would fade as the window grows.
        weights = self.scores(maps).softmax(1) * maps.shape[1]
        return _chained(weights * self.values(maps), self.expand.weight, self.expand.bias, then)


class ExternalAttention(nn.Module):
    """Attention to learned memory: softmax over time, then L1 over the slots (Eq. 12)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = nn.Linear(channels, channels // 2)
        self.memory_keys = nn.Linear(channels // 2, MEMORY_SLOTS, bias=False)
        self.memory_values = nn.Linear(MEMORY_SLOTS, channels // 2, bias=False)
        self.expand = nn.Linear(channels // 2, channels)

    def forward(self, maps: Tensor, then: Tensor | None = None) -> Tensor:
        scores = _chained(maps, self.project.weight, self.project.bias, self.memory_keys.weight)
        # The same as dividing the softmax by its sum over the slots, but that sum can underflow.
        weights = scores.float().log_softmax(1).softmax(2)
        recall = self.expand.weight @ self.memory_values.weight
        return _chained(weights, recall, self.expand.bias, then)


class AttentionFusion(nn.Module):
    """Both attentions side by side, projected to half the channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze = SqueezeAttention(channels)
        self.external = ExternalAttention(channels)
        self.fuse = nn.Linear(2 * channels, channels // 2)

    def forward(self, maps: Tensor) -> Tensor:
        left, right = self.fuse.weight.chunk(2, dim=1)
        fused = self.squeeze(maps, left) + self.external(maps, right)
        return fused + self.fuse.bias.to(fused.dtype)


class SRMANet(nn.Module):
    """The network of Table 3. `width` is the first block's filters; each block doubles them."""

    def __init__(self, channels: int, classes: int, window: int, width: int = PAPER_WIDTH) -> None:
        super().__init__()
        sizes = (channels, width, 2 * width, 4 * width)
        self.blocks = nn.Sequential(
            *(ConvolutionBlock(sizes[i], sizes[i + 1], k, i > 0) for i, k in enumerate(KERNELS))
        )
        self.attention: nn.Module = AttentionFusion(4 * width)
        self.project = nn.Linear(2 * width, HEAD_CHANNELS)
        self.classify = nn.Linear(window // 4 * HEAD_CHANNELS, classes)
        # A window starts anywhere, so the head starts out weighing all times alike. Started at
        # random, it sends each time a different gradient, and the blocks learn far more slowly.
        shared = torch.randn(classes, HEAD_CHANNELS) * HEAD_GAIN
        self.classify.weight = nn.Parameter(shared.repeat(1, window // 4))

    def landmarks(self) -> dict[str, nn.Module]:
        """The layers of Figure 12."""
        blocks = {f"block_{number}": block for number, block in enumerate(self.blocks, start=1)}
        return blocks | {"attention": self.attention, "last_layer": self.classify}

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, window, channels) to logits (batch, classes)."""
        features = self.project(self.attention(self.blocks(windows))).float().sigmoid()
        # The next layer could absorb this shift and scale. Without them, each of Adam's steps
        # moves thousands of its weights the same way, and the logits swing.
        return self.classify((features.flatten(1) - 0.5) * HEAD_INPUTS / self.classify.in_features)
