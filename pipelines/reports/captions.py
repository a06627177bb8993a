"""What each picture of a network's attention shows."""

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
