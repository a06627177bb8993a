"""SRMANet less one part each, to measure what that part is worth."""

from torch import Tensor, nn

from ml_core.vibration.networks.srmanet import PAPER_WIDTH, SRMANet


class WithoutSERes(SRMANet):
    def __init__(self, channels: int, classes: int, window: int, width: int = PAPER_WIDTH) -> None:
        super().__init__(channels, classes, window, width)
        for block in self.blocks:
            block.se_res = nn.Identity()


class _OneAttention(nn.Module):
    """The fusion unit with one branch left."""

    def __init__(self, branch: nn.Module, channels: int) -> None:
        super().__init__()
        self.branch, self.fuse = branch, nn.Linear(channels, channels // 2)

    def forward(self, maps: Tensor) -> Tensor:
        return self.fuse(self.branch(maps))


class _WithOneAttention(SRMANet):
    kept: str

    def __init__(self, channels: int, classes: int, window: int, width: int = PAPER_WIDTH) -> None:
        super().__init__(channels, classes, window, width)
        self.attention = _OneAttention(self.attention.get_submodule(self.kept), 4 * width)


class WithoutSqueezeAttention(_WithOneAttention):
    kept = "external"


class WithoutExternalAttention(_WithOneAttention):
    kept = "squeeze"
