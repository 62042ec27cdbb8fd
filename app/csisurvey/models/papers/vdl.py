"""Variational deep learning: VSDL's first stage, with one view of all receivers."""

import math

import torch
from torch import Tensor

from csisurvey.models.papers import layers
from csisurvey.models.papers.layers import Weights
from csisurvey.models.papers.networks import NetworkRegressor


def encode(weights: Weights, x: Tensor) -> tuple[Tensor, Tensor]:
    """Return μ and log σ², each [network, sample, latent]."""
    mean, log_variance = layers.forward(weights, "encoder", x).chunk(2, dim=2)
    return mean, log_variance


def divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Return the Kullback-Leibler divergence from N(0, 1), ½ Σ (μ² + σ² - log σ² - 1), [network, sample]."""
    return 0.5 * (mean.square() + log_variance.exp() - log_variance - 1).sum(dim=2)


class Vdl(NetworkRegressor):
    def start(self, members: int, inputs: int, outputs: int, random: torch.Generator) -> Weights:
        latent = self.settings.latent
        encoder = layers.dense("encoder", members, [inputs, *self.hidden(), 2 * latent], random)
        encoder[f"encoder.{self.settings.depth}.bias"][..., latent:] = 2 * math.log(self.settings.start_sigma)
        return encoder | layers.dense("regressor", members, [latent, *self.hidden(), outputs], random)

    def first_stage(
        self, weights: Weights, x: Tensor, target: Tensor, random: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return each network's loss, [network, sample], and its draw of z."""
        mean, log_variance = encode(weights, x)
        z = mean + (0.5 * log_variance).exp() * layers.normal(mean.shape, random)
        error = layers.squared_distance(layers.forward(weights, "regressor", z), target)
        return error + self.settings.kl_weight * divergence(mean, log_variance), z

    def loss(self, weights: Weights, x: Tensor, truth: Tensor, random: torch.Generator) -> Tensor:
        return self.first_stage(weights, x, truth, random)[0]

    def run(self, weights: Weights, x: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        return layers.forward(weights, "regressor", encode(weights, x)[0]), {}
