"""Networks that classify a fixed window. A new one is a module here and a line below.

Each is built as `Network(channels, classes, window[, width])`, at its full size by default, and
maps (batch, window, channels) to logits. One with a `pretraining_loss(windows)` learns that first.
"""

NETWORKS = {
    "srmanet": "ml_core.vibration.networks.srmanet:SRMANet",
    "cnn1d": "ml_core.vibration.networks.cnn1d:CNN1d",
    "resnet1d": "ml_core.vibration.networks.resnet1d:ResNet1d",
    "sae": "ml_core.vibration.networks.autoencoder:StackedAutoencoder",
    "bilstm": "ml_core.vibration.networks.bilstm:BiLSTM",
    "lenet2d": "ml_core.vibration.networks.lenet2d:LeNet2d",
    "alexnet2d": "ml_core.vibration.networks.alexnet2d:AlexNet2d",
}

# For studies only: a site cannot choose these.
ABLATIONS = {
    "without_se_res": "ml_core.vibration.networks.ablations:WithoutSERes",
    "without_squeeze_attention": "ml_core.vibration.networks.ablations:WithoutSqueezeAttention",
    "without_external_attention": "ml_core.vibration.networks.ablations:WithoutExternalAttention",
}
