"""What a trained network attends to, as figures and pictures for MLflow and the report."""

import pkgutil
from typing import Any

from ml_core.bundle import Model
from pipelines.site.monitor import Outcome

EXPLAINERS = {
    "vibration": "pipelines.vibration.explanation:explain",
    "sensors": "pipelines.sensors.explanation:explain",
}

# By the picture's name, in the order to show them in.
CAPTIONS = {
    "waveforms": "A held-out window of each class.",
    "attention_weights": "The attention unit's output, sent back to the signal as a gradient.",
    "class_logit_weights": "How much each sample sways the answer: the likeliest class's gradient.",
    "layer_gradients": "Each layer's output, sent back to the signal.",
    "gradients_in_training": "The same every tenth epoch, on training windows.",
    "channel_weights": "The weight that each SE-Res block gives its channels, by class.",
    "layer_embeddings": "t-SNE of held-out windows at each layer, with the share whose nearest "
    "neighbour there is of their own class.",
    "input_attention": "The other tags that each target's network attends to. Grey is itself.",
    "temporal_attention": "The rows of its window that each target's estimate is read from.",
}


def explain(kind: str, held_out_fit: Model, held_out_data: Any) -> Outcome:
    """Empty for a model with nothing to show. `held_out_data` is recordings, or a test period."""
    outcome: Outcome = pkgutil.resolve_name(EXPLAINERS[kind])(held_out_fit, held_out_data)
    return outcome
