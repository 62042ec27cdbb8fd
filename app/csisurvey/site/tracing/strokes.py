"""The straight strokes on a sheet, and the pairs of them that run side by side, as a hollow wall's two faces do.

The sheet is turned so that one of its main directions lies across, and whatever is short in that direction is wiped
off: text, curves, crossing lines. Each column of what is left is a few cross-sections, which are chained into strokes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage, sparse

from csisurvey.site.tracing.sheet import Sheet

SHORTEST_M = 0.4  # shorter would keep more of the piers between doors, and more letters
THICKEST_M = 0.7
COLUMN_PX = 3  # pixels averaged along a stroke, which quietens noise
EDGE_M = 0.4  # ink counts if it is half as dark as any in this window, which drops the hatching inside a wall
MOST_DIRECTIONS = 6
LEAST_DIRECTION = 0.01  # of the strongest direction's edges: enough for one slanting wall in a large building
STEEPEST = math.tan(math.radians(24))  # over half the 45° between directions, so curves are followed all round
SAME_PEN = 1.6  # weights within this ratio are of one pen
SAME_PAIR = 2.5  # looser, since furniture drawn against one face of a wall adds to its weight
BEND_PX = 2.5  # a chain that strays further from a straight line is cut in two
PAIR_SPACING_M = (0.06, 0.5)
HATCHED_SHARE = 0.6  # of a stroke's length that lies among evenly spaced lines, above which it is one of them
MOST_ALREADY_PAIRED = 0.3  # of a pair's length: with more, one of its lines is the face of a longer wall
HATCH_LINES = 5  # so many evenly spaced lines are hatching or stairs; a window has up to four


@dataclass(frozen=True)
class Stroke:
    start: complex
    end: complex
    width: float  # in metres; for a pair, over both lines
    weight: float  # width × darkness, which blur does not change; for a pair, that of one line
    darkness: float
    paired: float = 0.0  # the share of its length along which it is one of a pair

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    @property
    def direction(self) -> complex:
        return (self.end - self.start) / self.length


class _Sections(NamedTuple):
    """Cross-sections of strokes, sorted by column and then downwards. Lengths are in metres."""

    column: np.ndarray
    centre: np.ndarray
    width: np.ndarray
    weight: np.ndarray
    darkness: np.ndarray


def find_strokes(sheet: Sheet) -> Iterator[tuple[list[Stroke], list[Stroke]]]:
    """Yield the single strokes and the pairs, for one direction after another."""
    picture = Image.fromarray((sheet.ink * 255).astype(np.uint8))
    for direction in _directions(picture):
        turned, corner = _turned(picture, direction)
        sections = _cross_sections(turned, sheet)
        yield _Chains(sections, sheet.pixel_m, corner * sheet.pixel_m, direction).strokes()


def _directions(picture: Image.Image) -> list[complex]:
    """Return the directions in which most edges run, as unit numbers, with one at least every 45°."""
    ink = np.asarray(picture.reduce(2), np.float32)
    across, down = (ndimage.gaussian_filter(ink, 1, order=order) for order in ((0, 1), (1, 0)))
    # Squaring a gradient doubles its angle, so that a line's two edges agree. Their local mean is the structure tensor.
    tensor = ndimage.uniform_filter(-((across + 1j * down) ** 2), 9)[::2, ::2].ravel()
    degrees = np.degrees(np.angle(tensor)) / 2 % 180
    votes = np.bincount(np.rint(degrees * 4).astype(int) % 720, np.abs(tensor), 720)  # in quarters of a degree
    votes = ndimage.gaussian_filter1d(votes, 2, mode="wrap")
    # A peak is the most votes within 5° either way, and its rise is over twice the median within 10°.
    rise = votes - 2 * ndimage.median_filter(votes, 81, mode="wrap")
    peaks = np.flatnonzero(votes == ndimage.maximum_filter1d(votes, 41, mode="wrap"))
    peaks = peaks[rise[peaks] > LEAST_DIRECTION * rise.max()]
    found = np.exp(1j * np.radians(peaks[np.argsort(-rise[peaks])][:MOST_DIRECTIONS] / 4))
    square_and_diagonal = np.outer(found[:1], np.exp(1j * np.radians([45, 90, 135]))).ravel()
    lacking = [each for each in square_and_diagonal if np.abs((each / found).imag).min() > np.sin(np.radians(5))]
    return [*found.tolist(), *lacking]


def _turned(picture: Image.Image, direction: complex) -> tuple[np.ndarray, complex]:
    """Return the ink with a direction lying across, [row, column], and its top left corner in turned pixels."""
    corners = np.array([0, picture.width, 1j * picture.height, complex(*picture.size)]) / direction
    corner = complex(corners.real.min(), corners.imag.min())
    size = math.ceil(np.ptp(corners.real)), math.ceil(np.ptp(corners.imag))
    origin = corner * direction
    matrix = direction.real, -direction.imag, origin.real, direction.imag, direction.real, origin.imag
    turned = picture.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    return np.asarray(turned.reduce((COLUMN_PX, 1))), corner


def _cross_sections(turned: np.ndarray, sheet: Sheet) -> _Sections:
    shortest = max(round(SHORTEST_M / sheet.pixel_m / COLUMN_PX), 3)
    long = np.pad(ndimage.grey_opening(turned, (1, shortest), mode="constant").T, ((0, 0), (1, 1)))  # [column, row]
    darkest = ndimage.maximum_filter1d(long, max(round(EDGE_M / sheet.pixel_m), 5) | 1)
    inked = (long > darkest // 2) & (long > 255 * sheet.faintest_line)
    top, bottom = (np.flatnonzero(np.diff(inked.ravel())) + 1).reshape(-1, 2).T
    column, row = np.divmod(top, long.shape[1])
    bounds = np.column_stack([top, bottom]).ravel()
    inside = np.add.reduceat(long.ravel(), bounds, dtype=np.float32)[::2] / 255
    above, below = long.ravel()[top - 1] / 255, long.ravel()[bottom] / 255
    darkness = inside / (bottom - top)
    centre = row - 1 + (bottom - top + (below - above) / darkness) / 2  # the rows just outside place it within a pixel
    in_metres = [values * sheet.pixel_m for values in (centre, bottom - top, inside + above + below)]
    thin = (bottom - top) * sheet.pixel_m <= THICKEST_M
    return _Sections(*(values[thin] for values in (column, *in_metres, darkness)))


def same_pen(one: np.ndarray, other: np.ndarray, ratio: float = SAME_PEN) -> np.ndarray:
    return np.maximum(one, other) < ratio * np.minimum(one, other)


def _groups(labels: np.ndarray, fewest: int) -> list[np.ndarray]:
    """Return the indices of each label that has enough of them, the commonest first."""
    order = np.argsort(labels, kind="stable")
    _, first, count = np.unique(labels[order], return_index=True, return_counts=True)
    return [order[first[at] : first[at] + count[at]] for at in np.argsort(-count) if count[at] >= fewest]


class _Chains:
    """One direction's cross-sections, each labelled with the stroke that it belongs to."""

    def __init__(self, sections: _Sections, pixel_m: float, corner: complex, direction: complex) -> None:
        self._sections, self._corner, self._direction = sections, corner, direction
        self._pixel_m, self._column_m = pixel_m, pixel_m * COLUMN_PX
        self._fewest = max(round(0.7 * SHORTEST_M / self._column_m), 3)  # a stroke's blurred ends break off

    def strokes(self) -> tuple[list[Stroke], list[Stroke]]:
        centre, width = self._sections.centre, self._sections.width
        if len(centre) < HATCH_LINES:
            return [], []
        label = self._labels()
        hatching = (np.bincount(label, self._evenly_spaced()) > HATCHED_SHARE * np.bincount(label))[label]
        paired = np.zeros(len(label), bool)
        pairs = []
        for upper, lower in self._pairs(label, hatching):
            if np.mean(paired[upper] | paired[lower]) < MOST_ALREADY_PAIRED:
                paired[upper] = paired[lower] = paired[(upper + lower) // 2] = True
                spanned = centre[lower] - centre[upper] + width[upper]
                pairs += self._fitted(upper, (centre[upper] + centre[lower]) / 2, spanned, paired[upper])
        chains = [own for own in _groups(label, self._fewest) if not hatching[own[0]]]
        return [each for own in chains for each in self._fitted(own, centre[own], width[own], paired[own])], pairs

    def _labels(self) -> np.ndarray:
        """Chain each cross-section to one in the next column with much the same centre and weight."""
        column, centre, width, weight, _ = self._sections
        stride = centre.max() + 2 * THICKEST_M
        place = column * stride + centre
        straight_on = place + stride  # the same centre in the next column
        after = np.searchsorted(place, straight_on).clip(1, len(place) - 1)
        nearest = np.where(straight_on - place[after - 1] < place[after] - place - stride, after - 1, after)
        in_line = np.abs(place[nearest] - place - stride) < np.maximum(1.2 * self._pixel_m, width / 8)
        linked = np.flatnonzero(in_line & same_pen(weight, weight[nearest]))
        links = sparse.coo_array((np.ones(len(linked)), (linked, nearest[linked])), (len(place), len(place)))
        return sparse.csgraph.connected_components(links, directed=False)[1]

    def _evenly_spaced(self) -> np.ndarray:
        """Mark the cross-sections that lie in a row of HATCH_LINES close and like ones."""
        column, centre, _, weight, _ = self._sections
        alike = (np.diff(column) == 0) & same_pen(weight[1:], weight[:-1])
        gaps = np.lib.stride_tricks.sliding_window_view(np.where(alike, np.diff(centre), 1e3), HATCH_LINES - 1)
        widest = gaps.max(axis=1)
        even = (widest < PAIR_SPACING_M[1]) & (widest < 1.2 * gaps.min(axis=1) + self._pixel_m)
        return np.convolve(even, np.ones(HATCH_LINES)) > 0

    def _pairs(self, label: np.ndarray, hatching: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the cross-sections of two like strokes where they run side by side, the longest stretch first.

        One line may lie between them, as a window's pane or a grid's axis does.
        """
        column, centre, _, weight, _ = self._sections
        upper = np.r_[np.arange(len(label) - 1), np.arange(len(label) - 2)]
        lower = np.r_[np.arange(1, len(label)), np.arange(2, len(label))]
        spacing = centre[lower] - centre[upper]
        near = (column[upper] == column[lower]) & (spacing > PAIR_SPACING_M[0]) & (spacing < PAIR_SPACING_M[1])
        fits = near & ~hatching[upper] & ~hatching[lower]
        upper, lower = upper[fits], lower[fits]
        for own in _groups(label[upper].astype(np.int64) * len(label) + label[lower], self._fewest):
            if same_pen(np.median(weight[upper[own]]), np.median(weight[lower[own]]), SAME_PAIR):
                yield upper[own], lower[own]

    def _fitted(self, own: np.ndarray, centre: np.ndarray, width: np.ndarray, paired: np.ndarray) -> list[Stroke]:
        """Fit straight strokes to a chain of cross-sections, leaving out what runs in another direction."""
        if len(own) < self._fewest:
            return []
        x = (self._sections.column[own] + 0.5) * self._column_m
        along = x - x.mean()
        slope = np.sum(along * centre) / np.sum(along**2)
        if np.abs(centre - centre.mean() - slope * along).max() > BEND_PX * self._pixel_m:
            off_chord = np.abs(centre - np.interp(x, x[[0, -1]], centre[[0, -1]]))
            bend = max(int(off_chord.argmax()), 1)
            parts = slice(bend), slice(bend, None)
            return [each for at in parts for each in self._fitted(own[at], centre[at], width[at], paired[at])]
        if abs(slope) > STEEPEST:
            return []
        if abs(slope) * np.ptp(x) < BEND_PX * self._pixel_m:
            slope = 0  # it is noise, and the direction is better known
        ends = np.array([along.min(), along.max()]) + np.array([-0.5, 0.5]) * self._column_m
        start, end = (self._corner + x.mean() + ends + 1j * (centre.mean() + slope * ends)) * self._direction
        typical = np.median([width, self._sections.weight[own], self._sections.darkness[own]], axis=1).tolist()
        return [Stroke(complex(start), complex(end), typical[0], typical[1], typical[2], float(paired.mean()))]
