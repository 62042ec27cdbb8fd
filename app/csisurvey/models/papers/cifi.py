"""CiFi: a small convolutional network that classifies points from images of angles of arrival.

An image is a window's packets by its subcarriers. The radius is approximate: a window is located without its own point,
but the shared layers have seen that point.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from csisurvey.models.model import WINDOW
from csisurvey.models.papers import layers
from csisurvey.models.papers.layers import Weights
from csisurvey.models.papers.matching import Matcher
from csisurvey.models.papers.training import train
from csisurvey.progress import Progress, Step
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset

KERNEL = 3
STAGES = 2


def _filtered(weights: Weights, images: Tensor) -> Tensor:
    """Turn [image, channel, packet, subcarrier] into [1, image, feature], halving both sides at each stage."""
    for stage in range(STAGES):
        kernel, bias = weights[f"filter{stage}.0.weight"][0], weights[f"filter{stage}.0.bias"][0, 0]
        kernel = kernel.T.reshape(len(bias), -1, KERNEL, KERNEL)
        images = functional.conv2d(images, kernel, bias, padding=KERNEL // 2).relu()
        images = functional.avg_pool2d(images, 2, ceil_mode=True)
    return images.flatten(1)[None]


def _logits(weights: Weights, images: Tensor) -> Tensor:
    return layers.forward(weights, "classifier", _filtered(weights, images))[0]


class CiFi(Matcher):
    subcarriers: int
    weights: layers.StoredWeights

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        progress(Step(0, "Reading the survey"))
        samples, x = self.prepare(data)
        self.subcarriers = data.csi.shape[3]
        random = layers.seeded(seed)
        filters = self.settings.filters
        images, labels = self._images(x).to(random.device), torch.as_tensor(samples.spot, device=random.device)
        weights: Weights = {}
        for stage, channels in enumerate([images.shape[1], *[filters] * (STAGES - 1)]):
            weights |= layers.dense(f"filter{stage}", 1, [channels * KERNEL**2, filters], random)
        filtered_size = _filtered(weights, images[:1]).shape[2]
        weights |= layers.dense("classifier", 1, [filtered_size, samples.spot_count], random)

        def loss_of(batch: Tensor) -> Tensor:
            (chosen,) = batch  # there is one network
            return functional.cross_entropy(_logits(weights, images[chosen]), labels[chosen], reduction="none")[None]

        train(weights, loss_of, [np.arange(len(x))], self.settings, random, progress)
        self.weights = layers.as_arrays(weights)
        self.calibrate_on_others(samples, x)

    @layers.one_thread()
    def log_weights(self, x: np.ndarray) -> np.ndarray:
        return _logits(layers.as_tensors(self.weights), self._images(x)).numpy() / self.settings.temperature

    def _images(self, x: np.ndarray) -> Tensor:
        """Give each link and antenna pair a channel. A window of another length is resampled to the trained one."""
        rows = np.linspace(0, x.shape[1] - 1, WINDOW).round().astype(int)
        channels = torch.from_numpy(x[:, rows]).unflatten(3, (-1, self.subcarriers))
        return channels.flatten(2, 3).transpose(1, 2).contiguous()
