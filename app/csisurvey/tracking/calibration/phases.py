"""Each receiver's phase offsets, found by trying every combination, since a half turn leaves no slope to follow."""

from itertools import product
from typing import NamedTuple

import numpy as np

from csisurvey.models.features import pairs_of
from csisurvey.models.posterior import DEEPEST_NATS
from csisurvey.tracking.calibration.offsets import Layout

STEPS_A_TURN = (24, 8, 4, 2, 1)  # the finest that gives no more than MOST_CANDIDATES is used
MOST_CANDIDATES = 600  # more are finer with many antennas, and slower
CHANGE_CHANCE = 0.1  # that a receiver has restarted since its phases were learned: more reacts sooner, also wrongly
QUARTER_TURN_SHARE = 0.7  # of restarts, which leave every antenna at a quarter turn, as on the Intel 5300
SAME_PHASE = np.radians(31)  # an error this small hardly moves a fix


class PhaseFit(NamedTuple):
    phases: np.ndarray  # [node, antenna] the likeliest
    chance: np.ndarray  # [node] that they are right
    posterior: np.ndarray  # [node, candidate]
    log_evidence: float  # the log-likelihood, averaged over the prior


class PhaseGrid:
    """The candidates, and their likelihood.

    Offsets θ turn the correlation of antennas i and j by ψ = fold × (θi - θj). A corrected signature is therefore
    linear in the *rotation* φ = (cos ψ, sin ψ) of all pairs, and its log-likelihood is quadratic: w · (φ, φ ⊗ φ). The
    *weights* w are all that needs to be kept of a window, and those of several windows add up.
    """

    def __init__(self, layout: Layout, folds: np.ndarray) -> None:
        self._layout = layout
        free = layout.antennas - 1
        steps = next(steps for steps in STEPS_A_TURN if steps**free <= MOST_CANDIDATES)
        numbers = np.array([(0, *others) for others in product(range(steps), repeat=free)])
        self._turns = np.angle(np.exp(2j * np.pi * numbers / steps))  # [candidate, antenna], folded
        # A folded link cannot tell offsets that differ by 1 / fold of a turn, so the candidates cover only that much.
        self._node_folds = np.array([folds[own > 0].min() for own in layout.links_of_node])
        first, second = pairs_of(layout.antennas)
        link_turns = folds // self._node_folds[layout.node_of_link]
        angles = link_turns[:, None, None] * (self._turns[:, first] - self._turns[:, second])
        self._rotations = np.concatenate([np.cos(angles), np.sin(angles)], axis=-1, dtype=np.float32)
        squares = self._rotations[..., :, None] * self._rotations[..., None, :]
        terms = np.concatenate([self._rotations, squares.reshape(*angles.shape[:2], -1)], axis=-1)
        self._terms = np.ascontiguousarray(terms.swapaxes(1, 2))  # [link, weight, candidate]
        self.weight_count = terms.shape[-1]
        quarter = (4 * numbers % steps == 0).all(axis=1)
        self._restarted = QUARTER_TURN_SHARE * quarter / quarter.sum() + (1 - QUARTER_TURN_SHARE) / len(numbers)
        self._same = (np.cos(self._turns[:, None] - self._turns) > np.cos(SAME_PHASE)).all(axis=-1)

    def nearest(self, phases: np.ndarray) -> np.ndarray:
        """Return the candidate that is nearest to each node's phases, [node]."""
        folded = np.exp(-1j * phases * self._node_folds[:, None])
        return (folded @ np.exp(1j * self._turns.T)).real.argmax(axis=1)

    def agree(self, phases: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return whether two sets of phases are the same for all that a model can tell, [node]."""
        return (np.cos((phases - others) * self._node_folds[:, None]) > np.cos(SAME_PHASE)).all(axis=1)

    def log_likelihood(self, weights: np.ndarray) -> np.ndarray:
        """Turn weights [set, link, weight] into [set, node, candidate]."""
        by_link = weights.astype(np.float32).swapaxes(0, 1) @ self._terms
        return self._layout.links_of_node @ by_link.swapaxes(0, 1)

    def linear_log_likelihood(self, weights: np.ndarray) -> np.ndarray:
        """Turn weights of φ alone, [link, 2 × pair], into [node, candidate]."""
        return self._layout.links_of_node @ np.vecdot(self._rotations, weights[:, None])

    def fit(self, log_likelihood: np.ndarray, remembered: np.ndarray, change_chance: float = CHANGE_CHANCE) -> PhaseFit:
        """Weigh [node, candidate] against the belief that each node still has its `remembered` candidate [node]."""
        nodes = np.arange(len(remembered))
        prior = np.tile(change_chance * self._restarted, (len(nodes), 1))
        prior[nodes, remembered] += 1 - change_chance
        posterior = prior * _relative(log_likelihood)
        log_evidence = float((log_likelihood.max(axis=1) + np.log(posterior.sum(axis=1))).sum())
        posterior /= posterior.sum(axis=1, keepdims=True)
        best = posterior.argmax(axis=1)
        chance = np.minimum((posterior * self._same[best]).sum(axis=1), 1)
        phases = self._turns[best] / self._node_folds[:, None]
        return PhaseFit(phases, chance, posterior.astype(np.float32), log_evidence)

    def rotation(self, posterior: np.ndarray) -> np.ndarray:
        """Return each link's expected φ, [link, 2 × pair]. It shrinks towards zero while the phases are in doubt."""
        return (posterior[self._layout.node_of_link, None] @ self._rotations)[:, 0]

    def restart_evidence(self, log_likelihood: np.ndarray, current: np.ndarray) -> np.ndarray:
        """Return the log Bayes factor of a restart against the `current` candidates, for [set, node, candidate]."""
        same = np.where(self._same[current], log_likelihood, -np.inf).max(axis=-1)
        return np.log(_relative(log_likelihood) @ self._restarted) + log_likelihood.max(axis=-1) - same


def _relative(log: np.ndarray) -> np.ndarray:
    """Return exp(log) over its peak along the last axis. The floor avoids underflow, which is slow."""
    return np.exp(np.maximum(log - log.max(axis=-1, keepdims=True), -DEEPEST_NATS))
