"""DeepFi: an autoencoder for each point, pretrained as stacked restricted Boltzmann machines.

The machines learn by one-step contrastive divergence, and are then unrolled and fine-tuned. A point's likelihood is the
mean over packets of exp(-distance / width), and the fix is the posterior mean.
"""

import time
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from csisurvey.models.papers import layers
from csisurvey.models.papers.base import flat, packet_rows
from csisurvey.models.papers.layers import Weights
from csisurvey.models.papers.matching import Matcher
from csisurvey.models.papers.training import REPORT_EVERY_S, batches, train
from csisurvey.models.record import Arrays, SavedAs
from csisurvey.progress import Progress, Step, portion
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset

PRETRAINING_SHARE = 0.25  # of the time
PRETRAINING_RATE = 0.1  # higher needs fewer updates, and settles less well
PRETRAINING_BATCH = 32  # samples of a point that its machines see: more are slower, and near copies
START_SPREAD = 0.1  # of the first weights: small enough to keep the sigmoids off their flat ends


def rebuild(weights: Weights, name: str, x: Tensor) -> Tensor:
    return layers.forward(weights, name, x, torch.sigmoid).sigmoid()


class DeepFi(Matcher):
    weights: layers.StoredWeights
    spreads: Annotated[Arrays, SavedAs("*.spread")]  # [1] for each mode

    def modes(self, x: np.ndarray) -> dict[str, tuple[float, np.ndarray]]:
        """Return the inputs that get autoencoders of their own, each with its share of the error."""
        return {"amplitude": (1, flat(x))}

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        progress(Step(0, "Reading the survey"))
        samples, x = self.prepare(data, unit=True)
        rows = [packet_rows(samples, x, point) for point in samples.by_spot()]
        random = layers.seeded(seed)
        modes = self.modes(x)
        self.weights, self.spreads = {}, {}
        for number, (name, (_, values)) in enumerate(modes.items()):
            part = portion(progress, number / len(modes), (number + 1) / len(modes))
            self._fit_mode(name, torch.as_tensor(values, device=random.device), rows, random, part)
            # As in DeepFi, the likelihood's width follows the spread of the input.
            self.spreads[name] = np.array([np.sqrt(values.var(axis=0).sum()) or 1])
        self.calibrate_on_others(samples, x)

    def _fit_mode(
        self, name: str, inputs: Tensor, rows: list[np.ndarray], random: torch.Generator, progress: Progress
    ) -> None:
        weights = self._pretrained(name, inputs, rows, random, portion(progress, 0, PRETRAINING_SHARE))

        def loss_of(batch: Tensor) -> Tensor:
            x = inputs[batch]
            return layers.squared_distance(rebuild(weights, name, x), x)

        train(weights, loss_of, rows, self.settings, random, portion(progress, PRETRAINING_SHARE, 1))
        self.weights |= layers.as_arrays(weights)

    @layers.one_thread()
    def _pretrained(
        self, name: str, inputs: Tensor, rows: list[np.ndarray], random: torch.Generator, progress: Progress
    ) -> Weights:
        """Train each point's machines in turn by one-step contrastive divergence, and unroll them."""
        weights: Weights = {}
        settings = self.settings
        reported = time.monotonic()
        sizes = [settings.first, settings.second, settings.third, settings.code]
        visible = inputs[next(batches(rows, min(max(map(len, rows)), PRETRAINING_BATCH), random))]
        for layer, size in enumerate(sizes):
            weight = START_SPREAD * layers.normal((len(rows), visible.shape[2], size), random)
            hidden_bias = torch.zeros_like(weight[:, :1])
            visible_bias = visible.mean(dim=1, keepdim=True).logit(eps=1e-3)
            for step in range(settings.pretraining):
                hidden = torch.baddbmm(hidden_bias, visible, weight).sigmoid()
                rebuilt = torch.baddbmm(visible_bias, hidden.bernoulli(generator=random), weight.mT).sigmoid()
                rebuilt_hidden = torch.baddbmm(hidden_bias, rebuilt, weight).sigmoid()
                # Δweight = rate × mean(visibleᵀ hidden - rebuiltᵀ rebuilt_hidden), as one product
                pairs = torch.cat([visible, rebuilt], dim=1).mT, torch.cat([hidden, -rebuilt_hidden], dim=1)
                weight.baddbmm_(*pairs, alpha=PRETRAINING_RATE / visible.shape[1])
                hidden_bias += PRETRAINING_RATE * (hidden - rebuilt_hidden).mean(dim=1, keepdim=True)
                visible_bias += PRETRAINING_RATE * (visible - rebuilt).mean(dim=1, keepdim=True)
                if time.monotonic() - reported >= REPORT_EVERY_S:
                    reported = time.monotonic()
                    progress(Step((layer + step / settings.pretraining) / len(sizes), "Pretraining"))
            mirror = 2 * len(sizes) - 1 - layer
            weights |= {f"{name}.{layer}.weight": weight, f"{name}.{layer}.bias": hidden_bias}
            weights |= {f"{name}.{mirror}.weight": weight.mT.clone(memory_format=torch.contiguous_format)}
            weights |= {f"{name}.{mirror}.bias": visible_bias}
            visible = torch.baddbmm(hidden_bias, visible, weight).sigmoid()
        return weights

    @layers.one_thread()
    def log_weights(self, x: np.ndarray) -> np.ndarray:
        """Return the log of the mean, over packets, of exp(-|packet - rebuilt| / (spread × bandwidth))."""
        weights = layers.as_tensors(self.weights)
        points = len(self.point_xy)
        errors = torch.zeros(points, x.shape[0] * x.shape[1])
        for name, (share, values) in self.modes(x).items():
            packets = torch.from_numpy(values).expand(points, -1, -1)
            distances = layers.squared_distance(rebuild(weights, name, packets), packets).sqrt()
            errors += share * distances / float(self.spreads[name][0])
        return (-errors.view(points, *x.shape[:2]) / self.settings.bandwidth).logsumexp(dim=2).T.numpy()
