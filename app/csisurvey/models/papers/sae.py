"""DeepPos: one autoencoder for the whole site, whose decoder is told which point a packet came from.

The paper leaves these open, and its preset settles them so:
- Its text says RMSprop and its algorithm says Adam, with no rate or length. We use RMSprop at 0.001 for 3,000 updates.
- Its formula for the fix does not divide by the sum of the weights. We divide.
- One minimum and one maximum scale all amplitudes, to 0.02 and 0.98.

The radius is approximate: a window is located without its own point, but the shared layers have seen that point.
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from csisurvey.errors import SurveyError
from csisurvey.models.papers import layers
from csisurvey.models.papers.base import flat, packet_rows
from csisurvey.models.papers.layers import Weights
from csisurvey.models.papers.matching import Matcher, inverse_errors
from csisurvey.models.papers.projection import learn_projection
from csisurvey.models.papers.training import train
from csisurvey.models.record import Axes
from csisurvey.progress import Progress, Step, portion
from csisurvey.site.layout import Site
from csisurvey.survey.dataset import Dataset
from csisurvey.survey.windows import Samples

READING_SHARE = 0.1  # of the time


def encode(weights: Weights, x: Tensor, activation: str) -> Tensor:
    """Turn [network, sample, input] into [network, sample, code]."""
    squash = layers.ACTIVATIONS[activation]
    return squash(layers.forward(weights, "encoder", x, squash))


def decode(weights: Weights, code: Tensor, label: Tensor, activation: str) -> Tensor:
    """Rebuild inputs from codes, each under a point's label, [network, sample]."""
    squash = layers.ACTIVATIONS[activation]
    # A one-hot label appended to the code picks one row of the first layer's weights.
    picked = weights["labels"].take_along_dim(label[..., None], dim=1)
    hidden = squash(layers.forward(weights, "join", code) + picked)
    rebuilt = layers.forward(weights, "decoder", hidden, squash)
    return squash(rebuilt) if activation == "sigmoid" else rebuilt


class Sae(Matcher):
    trains_together = True

    projection: Annotated[np.ndarray | None, Axes("input", "component")] = None  # None where the input is read whole
    weights: layers.StoredWeights

    def fit(self, data: Dataset, site: Site, seed: int, progress: Progress) -> None:
        self.fit_many([self], [data], site, seed, progress)

    @classmethod
    def fit_many(
        cls, models: Sequence["Sae"], datasets: Sequence[Dataset], site: Site, seed: int, progress: Progress
    ) -> None:
        """Train models with equal settings, each on its own dataset, as one stack of independent networks."""
        settings = models[0].settings
        random = layers.seeded(seed)
        prepared = []
        for number, (model, data) in enumerate(zip(models, datasets, strict=True)):
            progress(Step(READING_SHARE * number / len(models), "Reading the survey"))
            prepared.append(model.prepare(data, unit=settings.activation == "sigmoid"))
        vectors = [model.vectors(x) for model, (_, x) in zip(models, prepared, strict=True)]
        inputs = torch.as_tensor(np.concatenate(vectors), device=random.device)
        points = np.concatenate([samples.spot.repeat(x.shape[1]) for samples, x in prepared])
        labels = torch.as_tensor(points, device=random.device)
        starts = np.cumsum([0, *map(len, vectors)])
        rows = [
            start + packet_rows(samples, x, np.arange(len(x)))
            for start, (samples, x) in zip(starts[:-1], prepared, strict=True)
        ]
        weights = models[0].start(len(models), inputs.shape[1], points.max() + 1, random)

        def loss_of(batch: Tensor) -> Tensor:
            x = inputs[batch]
            code = encode(weights, x, settings.activation)
            if settings.code_noise:
                code = code + settings.code_noise * layers.normal(code.shape, random)
            return layers.squared_distance(decode(weights, code, labels[batch], settings.activation), x)

        train(weights, loss_of, rows, settings, random, portion(progress, READING_SHARE, 1))
        for number, (model, (samples, x)) in enumerate(zip(models, prepared, strict=True)):
            model.weights = layers.as_arrays(weights, slice(number, number + 1))
            model.calibrate_on_others(samples, x)

    def prepare(self, data: Dataset, unit: bool = False) -> tuple[Samples, np.ndarray]:
        samples, x = super().prepare(data, unit)
        if self.settings.components:
            if unit:
                raise SurveyError("A sigmoid needs input inside (0, 1). Set components to 0, or choose tanh.")
            vectors = flat(x.mean(axis=1, keepdims=True))
            self.projection = learn_projection(vectors, samples, self.settings.components)
        return samples, x

    def vectors(self, x: np.ndarray) -> np.ndarray:
        """Return what the encoder reads, [window × packet, input]."""
        return flat(x) if self.projection is None else flat(x) @ self.projection

    def start(self, count: int, inputs: int, points: int, random: torch.Generator) -> Weights:
        """Return the weights of `count` untrained networks."""
        settings = self.settings
        sizes = [inputs, settings.first, settings.second, settings.third, settings.code]
        weights = {
            **layers.dense("encoder", count, sizes, random, settings.standard_start),
            **layers.dense("join", count, [settings.code, settings.third], random, settings.standard_start),
            "labels": layers.normal((count, points, settings.third), random),
            **layers.dense("decoder", count, sizes[-2::-1], random, settings.standard_start),
        }
        if not settings.standard_start:
            # The labels get a head start. A code that learns position first rebuilds a packet under any label.
            weights["join.0.weight"].zero_()
        return weights

    @layers.one_thread()
    def errors(self, x: np.ndarray) -> np.ndarray:
        """Return the mean squared reconstruction error of each window under each label, [window, point]."""
        weights = layers.as_tensors(self.weights)
        points = len(self.point_xy)
        packets = torch.from_numpy(self.vectors(x))
        code = encode(weights, packets[None], self.settings.activation).repeat_interleave(points, dim=1)
        rebuilt = decode(weights, code, torch.arange(points).repeat(1, len(packets)), self.settings.activation)
        errors = layers.squared_distance(rebuilt.view(len(packets), points, packets.shape[1]), packets[:, None])
        return errors.view(*x.shape[:2], points).mean(dim=1).numpy()

    def log_weights(self, x: np.ndarray) -> np.ndarray:
        return inverse_errors(self.errors(x), self.settings.power)
