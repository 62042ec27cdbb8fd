"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor

# The optimiser classes import torch's compiler, which takes longer than most of these trainings.
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

from csisurvey.errors import SurveyError
from csisurvey.models.papers.layers import Weights, one_thread
from csisurvey.models.papers.settings import Network
from csisurvey.progress import Progress, Step

REPORT_EVERY_S = 0.2
THREADED_PRODUCTS = 10**8  # multiplications in a batch, from which more threads pay
WARM_UP = 0.1  # of an annealed training


def batches(rows: list[np.ndarray], size: int, random: torch.Generator) -> Iterator[Tensor]:
    """Yield sample numbers, [network, size], for ever. Each network goes through its own `rows` in shuffled passes."""
    shuffler = np.random.default_rng(random.initial_seed())
    length = math.ceil(max(map(len, rows)) / size) * size
    while True:
        passes = np.stack([np.resize(shuffler.permutation(own), length) for own in rows])
        yield from torch.as_tensor(passes, device=random.device).split(size, dim=1)


def train(
    weights: Weights,
    loss_of: Callable[[Tensor], Tensor],
    rows: list[np.ndarray],
    settings: Network,
    random: torch.Generator,
    progress: Progress,
) -> None:
    """Train stacked networks in place, each on its own `rows`.

    `loss_of` takes sample numbers and returns their losses, both [network, sample].
    """
    most = max(map(len, rows))
    size = min(settings.batch or most, most)
    steps = max(settings.epochs * math.ceil(most / size), settings.least_steps)
    parameters = [weight.requires_grad_() for weight in weights.values()]
    update = _optimiser(parameters, settings)
    reported = -math.inf
    small = size * sum(weight.numel() for weight in parameters) < THREADED_PRODUCTS
    with one_thread() if small else nullcontext():
        for step, batch in zip(range(steps), batches(rows, size, random), strict=False):
            losses = loss_of(batch).mean(dim=1)
            gradients = torch.autograd.grad(losses.sum(), parameters)
            update(list(gradients), settings.rate * (_annealed((step + 0.5) / steps) if settings.anneal else 1))
            if time.monotonic() - reported >= REPORT_EVERY_S or step == steps - 1:
                reported = time.monotonic()
                loss = losses.mean().item()
                if not math.isfinite(loss):
                    raise SurveyError("Training diverged. Lower the learning rate and train again.")
                progress(Step((step + 1) / steps, "Training", loss))
    for weight in parameters:
        weight.requires_grad_(False)


def _annealed(fraction: float) -> float:
    return min(fraction / WARM_UP, (1 - fraction) / (1 - WARM_UP))


def _optimiser(parameters: list[Tensor], settings: Network) -> Callable[[list[Tensor], float], None]:
    """Return a function that takes one step, with torch's default constants."""
    means, squares = ([torch.zeros_like(weight) for weight in parameters] for _ in range(2))
    counts = [torch.zeros((), device=weight.device) for weight in parameters]

    @torch.no_grad()
    def update(gradients: list[Tensor], rate: float) -> None:
        gradients = [gradient.contiguous() for gradient in gradients]  # the fused kernel reads memory in order
        if settings.optimiser == "adam":
            adam(parameters, gradients, means, squares, [], counts, fused=True, amsgrad=False, beta1=0.9, beta2=0.999,
                 lr=rate, weight_decay=0, eps=1e-8, maximize=False)  # fmt: skip
        else:
            rmsprop(parameters, gradients, squares, [], [], counts, foreach=True, lr=rate, alpha=0.99, eps=1e-8,
                    weight_decay=0, momentum=0, centered=False)  # fmt: skip

    return update
