"""Which of a survey's captures were made with the same hardware, and how each such group differs from the first.

Groups are added one at a time, for as long as that makes the survey much smoother over space.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from csisurvey.models.features import pairs_of
from csisurvey.survey.places import ON_A_WALK
from csisurvey.tracking.calibration.gains import fit_gains, restart_evidence
from csisurvey.tracking.calibration.offsets import POWER, SHAPE, Layout
from csisurvey.tracking.calibration.phases import PhaseGrid
from csisurvey.tracking.calibration.runs import Runs
from csisurvey.tracking.calibration.smoothness import Points, Smoothness, SmoothnessMeter

# Of evidence for another group: less finds smaller changes, and takes more steps behind walls for changes.
# The unchanged surveys of benchmarks/calibration.py reach less than half of it.
LEAST_GAIN_NATS = 20.0
LEAST_GROUP_POINTS = 3  # one or two odd points are more often an odd spot, or a misplaced click
RESTART_CHANCE = 0.5  # that a receiver was restarted between two groups
MOST_GROUPS = 8
MOST_ROUNDS = 10  # of fitting the offsets and regrouping the captures, for each proposal
SETTLED_NATS = 1.0  # a round that gains less is the last


class Grouping(NamedTuple):
    group: np.ndarray  # [capture]
    decibels: np.ndarray  # [group, term] as in `Offsets`; zero for the first group
    phases: np.ndarray  # [group, node, antenna]


class _Scored(NamedTuple):
    grouping: Grouping
    smoothness: Smoothness  # of the survey once it is corrected
    complexity: float  # what the freedom to choose the groups and their offsets costs, in nats

    def gain_over(self, other: _Scored) -> float:
        return self.smoothness.gain_over(other.smoothness) - self.complexity + other.complexity


class GroupSearch:
    def __init__(self, points: Points, meter: SmoothnessMeter, layout: Layout, folds: np.ndarray) -> None:
        self._points = points
        self._layout = layout
        self._folds = folds
        self._meter = meter
        self._phase_grid = PhaseGrid(layout, folds)
        self._ways_to_move = _ways_to_move(points.place)
        # Turns terms into the points' features, [feature, term].
        self._effects = np.r_[layout.link_terms[:, POWER], layout.link_terms[0, SHAPE]]

    def best(self) -> Grouping:
        layout, smoothness = self._layout, self._meter.measure(self._points)
        no_offsets = np.zeros((1, self._effects.shape[1])), np.zeros((1, len(layout.nodes), layout.antennas))
        best = _Scored(Grouping(np.zeros(smoothness.slope.shape[1], int), *no_offsets), smoothness, 0)
        for _ in range(MOST_GROUPS - 1):
            before = best
            for members in _proposals(before.smoothness, before.grouping.group):
                tried = self._with_group(before, members)
                if tried.gain_over(best) > LEAST_GAIN_NATS and self._is_substantial(tried.grouping):
                    best = tried
            if best is before:
                break
        return best.grouping

    def _is_substantial(self, grouping: Grouping) -> bool:
        sizes = np.bincount(grouping.group[self._points.capture])
        return bool(sizes[sizes > 0].min() >= LEAST_GROUP_POINTS)

    def _with_group(self, before: _Scored, members: np.ndarray) -> _Scored:
        """Give some captures [capture] a group of their own, and settle the offsets and the members of all."""
        group, decibels, phases = before.grouping
        inside, outside = (np.bincount(group[side], minlength=len(decibels)) for side in (members, ~members))
        source = np.minimum(inside, outside).argmax()  # the group that they split most evenly
        group = np.where(members & (group == source), len(decibels), group)
        grouping = Grouping(group, np.r_[decibels, decibels[[source]]], np.r_[phases, phases[[source]]])
        smoothness = before.smoothness
        for _ in range(MOST_ROUNDS):
            start = smoothness
            grouping, complexity = self._refitted(grouping, smoothness)
            smoothness = self._measure(grouping)
            for move in (self._move_captures, self._move_a_run):
                regrouped = move(grouping, smoothness)
                if (regrouped != grouping.group).any():
                    grouping = grouping._replace(group=regrouped)
                    smoothness = self._measure(grouping)
            scored = _Scored(grouping, smoothness, complexity + _grouping_nats(grouping.group))
            # Stop once it has settled, or if another round as good would still leave it behind.
            if smoothness.gain_over(start) < max(SETTLED_NATS, -scored.gain_over(before)):
                break
        return scored

    def _measure(self, grouping: Grouping) -> Smoothness:
        features, turns = self._effect_of(grouping.decibels, grouping.phases)
        return self._meter.measure(self._points.corrected(features[grouping.group], turns[grouping.group]))

    def _effect_of(self, decibels: np.ndarray, phases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what offsets add to the features in dB, [..., feature], and to the angles, [..., link × pair]."""
        first, second = pairs_of(self._layout.antennas)
        by_link = phases[..., self._layout.node_of_link, :] * self._folds[:, None]
        return decibels @ self._effects.T, (by_link[..., first] - by_link[..., second]).reshape(*phases.shape[:-2], -1)

    def _refitted(self, grouping: Grouping, smoothness: Smoothness) -> tuple[Grouping, float]:
        """Fit each group's offsets in turn, newest first. Also return what their freedom costs, in nats."""
        decibels, phases = grouping.decibels.copy(), grouping.phases.copy()
        links, nodes = len(self._folds), len(self._layout.nodes)
        slope = smoothness.slope.copy()
        phasors = np.ones(smoothness.coupling.shape, np.complex64)  # the corrections made since it was measured
        complexity = 0.0
        for group in range(len(decibels) - 1, 0, -1):
            members = (grouping.group == group).astype(np.float32)
            features, turns = self._effect_of(decibels[group], phases[group])
            curvature = smoothness.curvature.times(members)
            information = (self._effects.T * (curvature @ members)) @ self._effects
            linear = (slope @ members) @ self._effects + information @ decibels[group]
            gain_fit = fit_gains(information, linear, np.zeros(len(linear)), np.zeros(len(linear)))
            fitted = decibels[group] = gain_fit.decibels
            complexity += linear @ fitted - fitted @ information @ fitted / 2 - gain_fit.log_evidence

            # Turning the members back by ψ in all gives Re(agreement × exp(-iψ)), plus a constant.
            across = np.vecdot(phasors * (1 - members), smoothness.coupling.times(members))
            agreement = (-2 * across * np.exp(1j * turns)).reshape(links, -1)
            log = self._phase_grid.linear_log_likelihood(np.c_[agreement.real, agreement.imag])
            phase_fit = self._phase_grid.fit(log, np.zeros(nodes, int), RESTART_CHANCE)
            phases[group] = phase_fit.phases
            complexity += log[np.arange(nodes), phase_fit.posterior.argmax(axis=1)].sum() - phase_fit.log_evidence

            new_features, new_turns = self._effect_of(decibels[group], phases[group])
            slope -= curvature * (new_features - features)[:, None]
            phasors[:, members > 0] = np.exp(-1j * (new_turns - turns))[:, None]
        return Grouping(grouping.group, decibels, phases), complexity

    def _move_captures(self, grouping: Grouping, smoothness: Smoothness) -> np.ndarray:
        """Move each capture in turn to the group that suits it best, allowing for its neighbours in time.

        Visits to one place are too alike to leave a group one at a time, so they are also tried together.
        """
        group = grouping.group.copy()
        features, turns = self._effect_of(grouping.decibels, grouping.phases)
        slope = smoothness.slope.copy()
        curvature, coupling = smoothness.curvature, smoothness.coupling
        phasors = np.ones(coupling.shape, np.complex64)
        coupled = coupling.times(phasors)
        switch_nats = _switch_nats(group)
        for label, blocks in self._ways_to_move:
            own_curvature, own_coupling = curvature.within(label), coupling.within(label, phasors)
            for number, block in blocks.items():
                own = group[block[0]]
                if (group[block] != own).any():
                    continue
                shifts, rotations = features - features[own], np.exp(-1j * (turns - turns[own]))
                with_others = np.vecdot(coupled[:, block], phasors[:, block]) - own_coupling[:, number]
                gain = shifts @ slope[:, block].sum(axis=1) - shifts**2 @ own_curvature[:, number] / 2
                gain -= 2 * (rotations @ with_others).real
                beside = [each for each in (*block - 1, *block + 1) if 0 <= each < len(group) and each not in block]
                best = (gain + switch_nats * np.bincount(group[beside], minlength=len(gain))).argmax()
                if best != own:
                    group[block] = best
                    slope -= curvature.times(label == number) * shifts[best][:, None]
                    change = phasors * (rotations[best][:, None] - 1) * (label == number)
                    coupled += coupling.times(change)
                    phasors += change
        return group

    def _move_a_run(self, grouping: Grouping, smoothness: Smoothness) -> np.ndarray:
        """Move the run of captures that gains most by joining another group, if any does."""
        group = grouping.group.copy()
        runs = Runs(smoothness, group)
        own, others = group[runs.start], np.arange(len(grouping.decibels))[:, None]
        features, turns = self._effect_of(grouping.decibels, grouping.phases)
        shifts, angles = features[:, None] - features[own], turns[:, None] - turns[own]  # [group, run, feature]
        gain = (shifts * runs.slope.T - shifts**2 * runs.curvature.T / 2).sum(axis=-1)
        gain += ((np.exp(-1j * angles) - 1) * runs.agreement.T).real.sum(axis=-1)
        padded = np.r_[-1, group, -1]
        for beside in (padded[runs.start], padded[runs.stop + 1]):
            gain += _switch_nats(group) * np.subtract(others == beside, own == beside, dtype=int)
        best, run = np.unravel_index(gain.argmax(), gain.shape)
        if gain[best, run] > SETTLED_NATS:
            group[runs.start[run] : runs.stop[run]] = best
        return group


def _ways_to_move(place: np.ndarray) -> list[tuple[np.ndarray, dict[int, np.ndarray]]]:
    """Return a label for each capture, and by label the captures that move as one: first alone, and then by place."""
    alone = np.arange(len(place))
    by_place = np.unique(np.where(place == ON_A_WALK, place.max() + 1 + alone, place), return_inverse=True)[1]
    revisited = {int(label): np.flatnonzero(by_place == label) for label in np.flatnonzero(np.bincount(by_place) > 1)}
    return [(alone, dict(enumerate(alone[:, None]))), *([(by_place, revisited)] if revisited else [])]


def _proposals(smoothness: Smoothness, group: np.ndarray) -> Iterator[np.ndarray]:
    """Yield sets of captures, [capture], that may share a change."""
    runs = Runs(smoothness, group)
    by_decibels = np.logaddexp(restart_evidence(runs.curvature, runs.slope), 0).sum(axis=0)
    by_phases = (np.abs(runs.agreement) - runs.agreement.real).sum(axis=0)
    for best in {by_decibels.argmax(), (by_decibels + by_phases).argmax()}:
        yield np.isin(np.arange(len(group)), range(runs.start[best], runs.stop[best]))
    # Two devices may also take turns. Then the captures' residuals fall into two clusters along their main axis.
    residuals = smoothness.slope / np.sqrt(np.maximum(smoothness.curvature.within(np.arange(len(group))), 1e-12))
    side = np.linalg.svd(residuals, full_matrices=False)[2][0] > 0
    yield side if side.mean() <= 0.5 else ~side


def _switch_nats(group: np.ndarray) -> float:
    """Return the log odds against a switch of hardware between two captures, at the rate that a grouping shows."""
    switches = int(np.count_nonzero(np.diff(group))) or 1
    return float(np.log(max(len(group) / switches - 1, 1)))


def _grouping_nats(group: np.ndarray) -> float:
    """Return -log of a grouping's prior chance: where the hardware switched, and to which group."""
    from scipy.special import gammaln

    gaps, switches = len(group) - 1, np.count_nonzero(np.diff(group))
    where = gammaln(gaps + 1) - gammaln(switches + 1) - gammaln(gaps - switches + 1)
    return float(where + switches * np.log(max(len(np.unique(group)) - 1, 1)))
