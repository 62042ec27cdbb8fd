"""Stacked dense networks as plain tensors.

Every weight has a first axis that counts independent networks, so that folds, views and per-point networks all run as
one batched matrix product. Small networks spend their time on overhead, which they then share.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import numpy as np
import torch
from torch import Tensor

from csisurvey.models.record import Arrays, SavedAs

Weights = dict[str, Tensor]
Activation = Callable[[Tensor], Tensor]

ACTIVATIONS: dict[str, Activation] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
    "silu": torch.nn.functional.silu,
}
StoredWeights = Annotated[Arrays, SavedAs("net.*")]


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread. On a busy machine, threads that share small products mostly wait for each other."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def seeded(seed: int) -> torch.Generator:
    """Return the source of a training's randomness. Its device is the one to train on."""
    return torch.Generator("cuda" if torch.cuda.is_available() else "cpu").manual_seed(seed)


def normal(shape: Sequence[int], random: torch.Generator) -> Tensor:
    return torch.randn(tuple(shape), generator=random, device=random.device)


def dense(name: str, count: int, sizes: Sequence[int], random: torch.Generator, standard: bool = False) -> Weights:
    """Start `count` networks whose layers have `sizes`, input first.

    Weights have variance 1 / inputs and biases are zero or, with `standard`, all are standard normal.
    """
    weights = {}
    for layer, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        weight = normal((count, inputs, outputs), random)
        bias = normal((count, 1, outputs), random)
        weights[f"{name}.{layer}.weight"] = weight if standard else weight / inputs**0.5
        weights[f"{name}.{layer}.bias"] = bias if standard else torch.zeros_like(bias)
    return weights


def forward(weights: Weights, name: str, x: Tensor, activation: Activation = torch.relu) -> Tensor:
    """Run [network, sample, input] through the layers. The last layer has no activation."""
    for layer in itertools.count():
        x = torch.baddbmm(weights[f"{name}.{layer}.bias"], x, weights[f"{name}.{layer}.weight"])
        if f"{name}.{layer + 1}.weight" not in weights:
            break
        x = activation(x)
    return x


def squared_distance(a: Tensor, b: Tensor) -> Tensor:
    return (a - b).square().sum(dim=-1)


def as_arrays(weights: Weights, networks: slice = slice(None)) -> Arrays:
    return {name: value[networks].detach().cpu().numpy().copy() for name, value in weights.items()}


def as_tensors(arrays: Arrays) -> Weights:
    """Return a model's weights on the CPU, sharing the arrays' memory where torch may."""
    return {name: torch.from_numpy(np.require(array, requirements="W")) for name, array in arrays.items()}
