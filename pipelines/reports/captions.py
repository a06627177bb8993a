"""What each score on the model's page means, and what each picture of its attention shows."""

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
MEANINGS = {
    "balanced_accuracy": "How often the best guess is right, with each label weighing the same.",
    "verdict_right": "The same for the verdict, which may also be `unknown`.",
    "mean_confidence": "How sure it said it was. That should be near how often it was right.",
    "macro_f1": "The mean over the labels of F1, which falls with misses and with false alarms.",
    "clips": "The stretches of a recording that were tested.",
    "median_tag_mse": "The middle tag's mean squared error, in its own standard deviations.",
    "median_auto_sensitivity": "How much of a sensor's own error its estimate takes on, for the "
    "middle tag. At 0 a fault shows in full, and at 1 it is hidden.",
    "alarms_per_tag_month": "Alarms on the test data, which is taken to be sound.",
    "injected_faults_isolated": "The share of simulated faults that were put on the right tag.",
    "tags_vouched_for": "Tags in which a bias of one standard deviation would be caught.",
    "mse": "The estimate's mean squared error, in the tag's standard deviations.",
    "mae_in_units": "Its mean absolute error, in the tag's own unit.",
    "coverage": "The share of readings within the 95% interval.",
    "auto_sensitivity": "How much of the tag's own error its estimate takes on. Lower is better.",
    "cross_sensitivity": "How much of its error the most affected other estimate takes on.",
}
