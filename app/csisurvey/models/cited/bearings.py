"""What a row of antennas says about the bearing θ of a device, learned from surveyed points:

    ψ = 2π × spacing × cos(θ - axis) + offset

Each row has its own axis and offset, and all share the spacing, in wavelengths. The axes and offsets that the survey
allows are averaged, so that m, the expected exp(iψ) in a cell, is short where they are uncertain. The measured ψ has a
wrapped Cauchy error, whose concentration ρ is learned for each row, and rises with the direct path's score:

    log p = log(1 - |u|²) - log |1 - u|²,    u = ρ exp(iψ) conj(m)
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, i0e, i1e, logsumexp

from csisurvey.models.cited.music import DirectPath
from csisurvey.models.features import known_mean
from csisurvey.models.grid import Grid
from csisurvey.models.posterior import normalise
from csisurvey.models.propagation import HEIGHT_M
from csisurvey.models.radiomap.field import NEGLIGIBLE, TINY, floors_of
from csisurvey.models.radiomap.observations import averager
from csisurvey.models.record import Axes, Record
from csisurvey.survey.windows import Samples, at_most

AXES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
SPACINGS = np.arange(5, 26) / 20  # a row that was made for 2.4 GHz has 1.1 wavelengths at 5 GHz
USUAL_SPACING, OTHER_SPACING_NATS = 0.5, 4.0  # a few points fit some other spacing better by chance
SPOT_CONCENTRATION = 2.0  # κ of the von Mises error of one spot's ψ, about 45°: more trusts a few points further
MOST_SPOTS = 200  # that an axis is learned from: more are surer of it, and slower
MOST_CONCENTRATION = 0.95  # so that no row decides a fix alone
SHARED_SPREAD, OWN_SPREAD = 1.0, 0.5  # of the normal priors on the logit of ρ: the shared terms, and each row's own
LEAST_SHOWN = 0.25  # ρ |m| below which a bearing is too rough to be worth giving
STANDARD_ERRORS = 3.0  # of agreement, from which bearings count in full: fewer trusts chance more


@dataclass(frozen=True)
class Bearings(Record):
    prefix = "bearings."

    spacing: float
    axis: Annotated[np.ndarray, Axes("row")]  # radians; the likeliest, as is the offset
    offset: Annotated[np.ndarray, Axes("row")]
    expected: Annotated[np.ndarray, Axes("row", "cell")]  # m; zero off the node's floor
    intercept: Annotated[np.ndarray, Axes("row")]  # logit ρ = intercept + slope × score
    slope: float

    @staticmethod
    def fit(samples: Samples, paths: DirectPath, nodes: np.ndarray, grid: Grid, spacing: float) -> Bearings:
        """Learn from `paths` [window, row] of rows at `nodes` [row, 3]. A `spacing` of 0 is learned too."""
        measured = _phasors(paths.turn)
        at_spots = (averager(samples.spot) @ measured).astype(np.complex64)
        floors = floors_of(nodes)
        spots = [np.flatnonzero(samples.spot_floor == floor) for floor in floors]
        spots = [own[at_most(len(own), MOST_SPOTS)] for own in spots]
        steps = [samples.spot_xy[own] - node[:2] for own, node in zip(spots, nodes, strict=True)]
        spacing = spacing or _likeliest_spacing(steps, [at_spots[own, row] for row, own in enumerate(spots)])
        axis, offset = np.zeros((2, len(nodes)))
        expected, left_out = np.zeros((len(nodes), len(grid)), np.complex64), np.zeros_like(at_spots)
        for row, own in enumerate(spots):
            turns = _turns(steps[row], AXES[:, None], spacing).T  # [spot, axis]
            terms = at_spots[own, row, None] * turns.conj()
            sums = terms.sum(axis=0)
            best = np.abs(sums).argmax()
            axis[row], offset[row] = AXES[best], np.angle(sums[best])
            weights, cells = _axis_weights(sums), grid.floor == floors[row]
            likely = np.abs(weights) > NEGLIGIBLE
            expected[row, cells] = weights[likely] @ _turns(
                grid.xy[cells] - nodes[row, :2], AXES[likely, None], spacing
            )
            # Some axis fits even phases that mean nothing, so ρ is learned from what each spot's fellows expect of it.
            left_out[own, row] = (_axis_weights(sums - terms) * turns).sum(axis=1)
        errors = measured * left_out[samples.spot].conj()
        intercept, slope = _fit_concentration(errors, paths.score, samples.spot_count / len(samples))
        expected *= _trust(at_spots * left_out.conj())
        return Bearings(spacing, axis, offset, expected, intercept, slope)

    def log_likelihood(self, paths: DirectPath) -> np.ndarray:
        """Return [window, cell] for `paths` [window, row]."""
        weighted = (self._concentration(paths) * _phasors(paths.turn)).astype(np.complex64)
        total = np.zeros((len(weighted), self.expected.shape[1]), np.float32)
        for own, expected in zip(weighted.T, self.expected, strict=True):
            u = own[:, None] * expected.conj()
            square = np.square(u.real) + np.square(u.imag)
            total += np.log((1 - square) / (1 + square - 2 * u.real))
        return total

    def angles(self, paths: DirectPath, cells: np.ndarray, towards: np.ndarray) -> np.ndarray:
        """Return θ in radians, [window, row], or NaN where it is too rough.

        A row cannot tell its two sides apart, nor whole turns of ψ. Of the bearings that fit, this is the nearest to
        `towards` [window, row], which are those of the fixes' `cells` [window].
        """
        reach = 2 * np.pi * self.spacing
        from_axis = towards - self.axis
        usual = reach * np.cos(from_axis)
        turn = usual + np.angle(_phasors(paths.turn - self.offset - usual))
        angles = self.axis + np.copysign(np.arccos(np.clip(turn / reach, -1, 1)), np.sin(from_axis))
        return np.where(self._concentration(paths) * np.abs(self.expected[:, cells].T) >= LEAST_SHOWN, angles, np.nan)

    def _concentration(self, paths: DirectPath) -> np.ndarray:
        return np.nan_to_num(MOST_CONCENTRATION * expit(self.intercept + self.slope * paths.score))


def _phasors(angles: np.ndarray) -> np.ndarray:
    """Return exp(i × angle), and zero for NaN."""
    return np.where(np.isnan(angles), 0, np.exp(1j * np.nan_to_num(angles)))


def _turns(offset_xy: np.ndarray, axis: np.ndarray, spacing: np.ndarray | float) -> np.ndarray:
    """Return exp(iψ) without the offset, for steps [n, 2] from a node. Close to it, the path comes from above."""
    direction = offset_xy / np.hypot(np.linalg.norm(offset_xy, axis=1, keepdims=True), HEIGHT_M)
    cosine = direction[:, 0] * np.cos(axis) + direction[:, 1] * np.sin(axis)
    turn = (2 * np.pi * spacing * cosine).astype(np.float32)
    return np.cos(turn) + 1j * np.sin(turn)


def _log_evidence(sums: np.ndarray) -> np.ndarray:
    """Return log I₀(κ |S|), the likelihood of an axis with the offset integrated out.

    S = Σ exp(i (measured ψ - ψ without offset)) over the spots.
    """
    size = SPOT_CONCENTRATION * np.abs(sums)
    return np.log(i0e(size)) + size


def _axis_weights(sums: np.ndarray) -> np.ndarray:
    """Return each axis's posterior chance times its mean exp(i × offset), given S [..., axis]."""
    size = SPOT_CONCENTRATION * np.abs(sums)
    return normalise(_log_evidence(sums)) * np.exp(1j * np.angle(sums)) * i1e(size) / i0e(size)


def _likeliest_spacing(steps: list[np.ndarray], measured: list[np.ndarray]) -> float:
    """Choose among SPACINGS, given each row's steps to its spots [spot, 2] and its exp(iψ) there [spot]."""
    evidence = np.where(SPACINGS == USUAL_SPACING, 0, -OTHER_SPACING_NATS)
    for own_steps, own in zip(steps, measured, strict=True):
        sums = _turns(own_steps, AXES[:, None], SPACINGS[:, None, None]).conj() @ own
        evidence += logsumexp(_log_evidence(sums), axis=1)
    return float(SPACINGS[evidence.argmax()])


def _trust(errors: np.ndarray) -> float:
    """Say from 0 to 1 how far left-out spots agree with their rows beyond chance. A receiver that turns does not."""
    standard_error = np.sqrt(np.square(np.abs(errors)).sum() / 2) + TINY  # of Σ Re(errors), were their phases random
    return float(np.clip(errors.real.sum() / standard_error / STANDARD_ERRORS, 0, 1) ** 2)


def _fit_concentration(errors: np.ndarray, score: np.ndarray, weight: float) -> tuple[np.ndarray, float]:
    """Return the likeliest intercepts and slope, given exp(iψ) conj(m) [window, row] and what one window is worth."""
    centre = np.nan_to_num(known_mean(score, (0, 1)))
    scale = np.sqrt(np.nan_to_num(known_mean(np.square(score - centre), (0, 1))) + 1)
    standard, square = np.nan_to_num((score - centre) / scale), np.square(np.abs(errors))
    spreads = np.r_[SHARED_SPREAD, SHARED_SPREAD, np.full(errors.shape[1], OWN_SPREAD)]

    def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
        """Return -log posterior and its gradient, for the shared intercept, the slope, and each row's own."""
        share = expit(terms[0] + terms[1] * standard + terms[2:])
        rho = MOST_CONCENTRATION * share
        above, below = 1 - rho**2 * square, 1 + rho**2 * square - 2 * rho * errors.real
        by_logit = -2 * (rho * square / above + (rho * square - errors.real) / below) * rho * (1 - share)
        gradient = np.r_[by_logit.sum(), (by_logit * standard).sum(), by_logit.sum(axis=0)]
        value = 0.5 * np.square(terms / spreads).sum() - weight * np.log(above / below).sum()
        return value, terms / spreads**2 - weight * gradient

    terms = minimize(loss, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x
    return terms[0] + terms[2:] - terms[1] * centre / scale, float(terms[1] / scale)
