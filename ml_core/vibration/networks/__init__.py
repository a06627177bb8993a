"""Networks that classify a fixed window. A new one is a module here and a line below.

Each is built as `Network(channels, classes, window[, width])`, at its paper's size by default, and
maps (batch, window, channels) to logits.
"""

NETWORKS = {
    "srmanet": "ml_core.vibration.networks.srmanet:SRMANet",
}
