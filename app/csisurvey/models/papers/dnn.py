"""A plain network from VSDL's input to a position."""

import torch
from torch import Tensor

from csisurvey.models.papers import layers
from csisurvey.models.papers.layers import Weights
from csisurvey.models.papers.networks import NetworkRegressor


class Dnn(NetworkRegressor):
    def start(self, members: int, inputs: int, outputs: int, random: torch.Generator) -> Weights:
        return layers.dense("regressor", members, [inputs, *self.hidden(), outputs], random)

    def loss(self, weights: Weights, x: Tensor, truth: Tensor, random: torch.Generator) -> Tensor:
        return layers.squared_distance(self.run(weights, x)[0], truth)

    def run(self, weights: Weights, x: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        return layers.forward(weights, "regressor", x), {}
