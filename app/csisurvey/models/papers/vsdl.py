"""View-selective deep learning. The network equations are a reconstruction: see docs/models.md.

The paper leaves open the length of training, the batch size, the middle layer's width and the starting weights. It is
also our choice that both stages train together, that phasors and positions are centred, and that phasors are scaled to
unit variance. A fix uses μ for z.
"""

import json
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from csisurvey.models.papers import layers
from csisurvey.models.papers.layers import Weights
from csisurvey.models.papers.regression import TrainingSet
from csisurvey.models.papers.vdl import Vdl, encode
from csisurvey.models.papers.views import derive_zones, view_labels, view_links
from csisurvey.models.record import Axes


def second_stage(weights: Weights, z: Tensor) -> tuple[Tensor, Tensor]:
    """Return targets and view weights û, both [member, sample, ...], from z as [member, sample, view, latent]."""
    chosen = layers.forward(weights, "classifier", z.flatten(2)).softmax(dim=2)
    return layers.forward(weights, "final", (z * chosen[..., None]).flatten(2)), chosen


class Vsdl(Vdl):
    """The first stage stacks a network for each member and view, a member's views side by side."""

    view_inputs: Annotated[np.ndarray, Axes("view", "input")]  # 1 where a view reads an input, else 0
    view_names: Annotated[np.ndarray, Axes("byte")]  # a JSON list

    def truth(self, training: TrainingSet) -> np.ndarray:
        """Settle the views, and return each window's target followed by its label u."""
        data, site, samples, x, _ = training
        zones = site.zones or derive_zones(data)
        self.view_inputs = view_links(zones, data.links).repeat(x.shape[3], axis=1).astype(np.float32)
        self.view_names = np.array(bytearray(json.dumps([zone.name for zone in zones]).encode()))
        inside = view_labels(zones, samples.xy, samples.floor)
        return np.hstack([self.targets(samples), inside], dtype=np.float32)

    def start(self, members: int, inputs: int, outputs: int, random: torch.Generator) -> Weights:
        views = len(self.view_inputs)
        sizes = [views * self.settings.latent, *self.hidden()]
        return {
            **super().start(members * views, inputs, outputs, random),
            **layers.dense("classifier", members, [*sizes, views], random),
            **layers.dense("final", members, [*sizes, outputs], random),
        }

    def loss(self, weights: Weights, x: Tensor, truth: Tensor, random: torch.Generator) -> Tensor:
        """Return Σ uₖ (first stage's loss)ₖ + α |estimate - target|² + (1 - α) |û - u / Σu|²."""
        views = len(self.view_inputs)
        alpha = self.settings.alpha
        target, inside = truth[..., :-views], truth[..., -views:]
        losses, z = self.first_stage(weights, self._split(x), target.repeat_interleave(views, dim=0), random)
        estimate, chosen = second_stage(weights, self._join(z.detach()))
        return (
            (self._join(losses) * inside).sum(dim=2)
            + alpha * layers.squared_distance(estimate, target)
            + (1 - alpha) * layers.squared_distance(chosen, inside / inside.sum(dim=2, keepdim=True))
        )

    def run(self, weights: Weights, x: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        estimate, chosen = second_stage(weights, self._join(encode(weights, self._split(x))[0]))
        return estimate, dict(zip(self._columns(), chosen.unbind(dim=2), strict=True))

    def _split(self, x: Tensor) -> Tensor:
        """Give each view its own links and zeros for the others, [member × view, sample, input]."""
        return (x[:, None] * torch.tensor(self.view_inputs, device=x.device)[:, None]).flatten(0, 1)

    def _join(self, values: Tensor) -> Tensor:
        """Turn [member × view, sample, ...] into [member, sample, view, ...]."""
        return values.unflatten(0, (-1, len(self.view_inputs))).transpose(1, 2)

    def _columns(self) -> list[str]:
        names = json.loads(self.view_names.tobytes())
        return [
            f"view {name} ({number})" if names.count(name) > 1 else f"view {name}"
            for number, name in enumerate(names, start=1)
        ]
