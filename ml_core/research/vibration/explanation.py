"""What a window network makes of recordings: the numbers behind SRMANet's Figures 7 to 12."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances
from torch import nn

from ml_core.research.vibration import faithfulness
from ml_core.training.device import exact_inference
from ml_core.vibration.dsp.windows import evenly_spaced
from ml_core.vibration.evaluation.scores import clips_for
from ml_core.vibration.networks import gradients
from ml_core.vibration.networks.classifier import WindowClassifier
from ml_core.vibration.networks.sampler import batches_for
from ml_core.vibration.networks.srmanet import SERes, SRMANet
from ml_core.vibration.recording import Recording

MOST_WINDOWS = 200
MOST_TESTED = 48  # of those, for the tests that need gradients
FEWEST_EMBEDDED = 8


@dataclass(frozen=True)
class Explanation:
    """Of `cut`, windows (count, window, channels) whose true classes are `labels`."""

    model: WindowClassifier
    cut: np.ndarray
    labels: list[str]

    @classmethod
    def of(cls, model: WindowClassifier, recordings: Sequence[Recording]) -> Self | None:
        """None if no recording is of a class that the model knows."""
        known = [recording for recording in recordings if recording.label in model.labels]
        clips = clips_for(model, known, max(2, MOST_WINDOWS // len(model.labels)))
        if not clips:
            return None
        cut = np.concatenate([model.windows_of(clip, 1)[0] for clip in clips])
        return cls(model, cut, [str(clip.label) for clip in clips])

    @property
    def sources(self) -> list[str]:
        """All that can be sent back to the signal."""
        return [*gradients.layers_of(self.model.network), gradients.LOGIT]

    def examples(self) -> Self:
        """The first window of each class."""
        labels, firsts = np.unique(self.labels, return_index=True)
        return type(self)(self.model, self.cut[firsts], labels.tolist())

    def spaced(self, most: int) -> Self:
        picks = evenly_spaced(len(self.cut) - 1, most)
        return type(self)(self.model, self.cut[picks], [self.labels[pick] for pick in picks])

    def weights(self, *sources: str) -> dict[str, np.ndarray]:
        return gradients.signal_weights(self.model.network, self.cut, *sources)

    def faithfulness(self, *sources: str) -> pd.DataFrame:
        """A row per source: the deletion test, and its weights' likeness to an untrained one's."""
        classes = np.array([self.model.labels.index(label) for label in self.labels])
        naive = faithfulness.untrained(self.model).network
        before = gradients.signal_weights(naive, self.cut, *sources)
        rows = {
            source: faithfulness.deletion(self.model, self.cut, classes, weights)
            | {"like_untrained": faithfulness.rank_correlation(weights, before[source])}
            for source, weights in self.weights(*sources).items()
        }
        return pd.DataFrame.from_dict(rows, "index")

    def channel_weights(self) -> dict[str, pd.DataFrame]:
        """Figure 9: by block, each class's mean SE weight on each channel."""
        gates = {
            name: part.excite
            for name, layer in gradients.layers_of(self.model.network).items()
            for part in layer.modules()
            if isinstance(part, SERes)
        }
        return {
            name: pd.DataFrame(values).groupby(np.array(self.labels)).mean()
            for name, values in self._means(gates).items()
        }

    def features(self) -> dict[str, np.ndarray]:
        """Figure 12's six layers, (count, features) each. Empty for networks but SRMANet."""
        if not isinstance(self.model.network, SRMANet) or len(self.cut) < FEWEST_EMBEDDED:
            return {}
        layers = self._means(gradients.layers_of(self.model.network))
        return {"input": self.cut.reshape(len(self.cut), -1), **layers}

    def _means(self, layers: Mapping[str, nn.Module]) -> dict[str, np.ndarray]:
        """Each layer's output, averaged over time, since a window starts anywhere."""
        found: dict[str, list[torch.Tensor]] = {name: [] for name in layers}
        with gradients.tapped(layers) as outputs, exact_inference():
            for part in batches_for(self.model.network, self.cut) if layers else ():
                self.model.network(part)
                for name, output in outputs.items():
                    found[name].append((output.mean(1) if output.ndim == 3 else output).cpu())
        return {name: torch.cat(parts).numpy() for name, parts in found.items()}


def embedded(features: np.ndarray) -> np.ndarray:
    """t-SNE of (count, features) to (count, 2)."""
    perplexity = min(30, (len(features) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=300, init="random", method="exact", random_state=0)
    return np.asarray(tsne.fit_transform(features))


def neighbours_agreeing(features: np.ndarray, labels: Sequence[str]) -> float:
    """The share of windows whose nearest other is of their own class: t-SNE's picture in a word."""
    distances = pairwise_distances(features)
    np.fill_diagonal(distances, np.inf)
    return float(np.mean(np.array(labels)[distances.argmin(axis=1)] == labels))
