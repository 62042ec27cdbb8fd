"""Regression by stacked neural networks."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from csisurvey.models.papers import layers
from csisurvey.models.papers.base import flat, packet_rows
from csisurvey.models.papers.layers import Weights
from csisurvey.models.papers.regression import Regressor, TrainingSet
from csisurvey.models.papers.training import train
from csisurvey.progress import Progress
from csisurvey.survey.windows import Samples


class NetworkRegressor(Regressor):
    weights: layers.StoredWeights
    members: int

    @abstractmethod
    def start(self, members: int, inputs: int, outputs: int, random: torch.Generator) -> Weights:
        """Return the weights of untrained members."""

    @abstractmethod
    def loss(self, weights: Weights, x: Tensor, truth: Tensor, random: torch.Generator) -> Tensor:
        """Return [member, sample], given inputs and what `truth` returned, both [member, sample, ...]."""

    @abstractmethod
    def run(self, weights: Weights, x: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Return targets, [member, sample, target], and any further columns, [member, sample]."""

    def truth(self, training: TrainingSet) -> np.ndarray:
        """Return all that the loss needs to know of each window, [window, ...]."""
        return self.targets(training.samples)

    def hidden(self) -> list[int]:
        """Return the sizes of a network's hidden layers, which narrow evenly to half the first."""
        return (
            np.linspace(self.settings.width, self.settings.width / 2, self.settings.depth).round().astype(int).tolist()
        )

    def choose_unit_m(self, samples: Samples) -> float:
        return super().choose_unit_m(samples) if self.settings.scale_positions else 1

    def learn(self, training: TrainingSet, seed: int, progress: Progress) -> None:
        _, _, samples, x, shares = training
        settings = self.settings
        random = layers.seeded(seed)
        truth = self.truth(training).repeat(x.shape[1], axis=0)
        inputs, truths = (torch.as_tensor(values, device=random.device) for values in (flat(x), truth))
        weights = self.start(len(shares), inputs.shape[1], self.targets(samples).shape[1], random)

        def loss_of(batch: Tensor) -> Tensor:
            seen, wanted = inputs[batch], truths[batch]
            if settings.blend:
                # Mixing samples teaches the network what lies between the surveyed points.
                share = torch.rand((*batch.shape, 1), generator=random, device=random.device)
                seen, wanted = seen.lerp(seen.roll(1, 1), share), wanted.lerp(wanted.roll(1, 1), share)
            if settings.noise:
                seen = seen + settings.noise * layers.normal(seen.shape[1:], random)
            return self.loss(weights, seen, wanted, random)

        train(weights, loss_of, [packet_rows(samples, x, share) for share in shares], settings, random, progress)
        self.weights = layers.as_arrays(weights)
        self.members = len(shares)

    @layers.one_thread()
    def predict(self, x: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        members = self.members
        outputs, extra = self.run(layers.as_tensors(self.weights), torch.from_numpy(flat(x)).expand(members, -1, -1))
        columns = {name: values.view(members, *x.shape[:2]).mean(dim=(0, 2)).numpy() for name, values in extra.items()}
        return outputs.view(members, *x.shape[:2], outputs.shape[2]).mean(dim=2).numpy(), columns

    def keep(self, members: int) -> None:
        # A member may be several networks, as VSDL's views are.
        self.weights = {name: stack[: len(stack) // self.members * members] for name, stack in self.weights.items()}
        self.members = members
