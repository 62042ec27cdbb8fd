"""Drawing a picture with axes. Lines stay lines and text stays text, so both are sharp at any zoom."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry

from csisurvey.report.document import INK, WARNING, Label, Picture, Raster
from csisurvey.report.text import rough_width

FRAME, GRID = "#aab3be", "#e4e8ed"
TICK_SPACING = 40, 24  # the least between two, across and down
KEY_LINE, KEY_GAP, BAR_LENGTH = 12, 9, 80
KEY_TEXT = 6.5  # the size to estimate widths by: a little under the true one, since words are narrower than digits
OUTLINES = {  # around the centre, at a radius of 1
    "circle": np.c_[np.cos(turn := np.linspace(0, 2 * np.pi, 13)), np.sin(turn)],
    "square": np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]),
    "diamond": np.array([(0, -1.2), (1.2, 0), (0, 1.2), (-1.2, 0), (0, -1.2)]),
    "triangle": np.array([(0, -1.2), (1.15, 0.8), (-1.15, 0.8), (0, -1.2)]),
    "line": np.array([(-1.4, 0), (1.4, 0)]),
}
SIDES = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1)])  # for a label, the best first
ANCHORS: dict[int, Literal["start", "middle", "end"]] = {-1: "end", 0: "middle", 1: "start"}  # by a label's side
MOST_HIDDEN = 0.3  # of a room, by its name
Box = tuple[float, float, float, float]  # left, top, width and height


class Mark(NamedTuple):
    meaning: str
    shape: Literal["circle", "square", "diamond", "triangle", "line"]
    fill: str
    edge: str = "white"


class Sheet:
    """Data is drawn in a `box`, which spans the values from `low` to `high`, y up. The key goes under it."""

    def __init__(self, width: float, box: Box, low: ArrayLike, high: ArrayLike) -> None:
        self.width, self.box = width, box
        self.low, self.high = np.asarray(low, float), np.asarray(high, float)
        self.rasters: list[Raster] = []
        self.labels: list[Label] = []
        self._inside: list[str] = []  # SVG elements that end at the box's edge
        self._outside: list[str] = []
        self._taken = np.empty((0, 4))  # left, top, right and bottom of each label and mark that must stay clear
        self._key: list[list[tuple[float, Callable[[float, float], None]]]] = []  # lines of entries, with their widths

    def to_points(self, xy: ArrayLike) -> np.ndarray:
        left, top, width, height = self.box
        share = (np.asarray(xy, float) - self.low) / (self.high - self.low)
        return np.array([left, top + height]) + share * [width, -height]

    def axes(self, x_format: str, y_format: str, grid: bool) -> None:
        left, top, width, height = self.box
        for axis, wording in enumerate((x_format, y_format)):
            locator = MaxNLocator(max(int(self.box[2 + axis] // TICK_SPACING[axis]), 2), steps=[1, 2, 5, 10])
            for value in locator.tick_values(self.low[axis], self.high[axis]):
                if not self.low[axis] <= value <= self.high[axis]:
                    continue
                text, at = wording.format(round(value, 6) + 0), float(self.to_points((value, value))[axis])  # -0 is 0
                if axis == 0:
                    self.labels.append(Label(text, at, top + height + 8, 6.5, "middle"))
                    tick, across = [(at, top + height), (at, top + height + 2)], [(at, top), (at, top + height)]
                else:
                    self.labels.append(Label(text, left - 4, at, 6.5, "end"))
                    tick, across = [(left - 2, at), (left, at)], [(left, at), (left + width, at)]
                self._outside.append(_path([tick], FRAME, 0.5))
                if grid:
                    self._inside.append(_path([across], GRID, 0.5))
        self._outside.append(_rectangle(self.box, f'fill="none" stroke="{FRAME}" stroke-width="0.6"'))

    def lines(self, lines: Iterable[ArrayLike], colour: str, width: float, fill: str = "none", dash: int = 0) -> None:
        self._inside.append(_path(map(self.to_points, lines), colour, width, fill, dash))

    def arrows(self, starts: np.ndarray, ends: np.ndarray, colour: str, width: float) -> None:
        starts, ends = (self.to_points(xy) @ [1, 1j] for xy in (starts, ends))
        back = (starts - ends) / np.maximum(abs(starts - ends) / (4 * width), 1)  # along the shaft, as long as a head
        barbs = [ends + back * np.exp(1j * angle) for angle in (-0.45, 0.45)]
        corners = np.stack([starts, ends, barbs[0], ends, barbs[1]], axis=1)
        self._inside.append(_path(np.stack([corners.real, corners.imag], axis=-1), colour, width))

    def marks(self, xy: ArrayLike, mark: Mark, radius: float, keep_clear: bool = False) -> None:
        centres = self.to_points(np.reshape(xy, (-1, 2)))
        self._inside.append(_marks(centres, mark, radius))
        if keep_clear:
            self._taken = np.vstack([self._taken, np.c_[centres - radius, centres + radius]])

    def label_near(self, text: str, xy: ArrayLike, size: float, gap: float, needed: bool, **style: Any) -> None:
        """Put text `gap` away from a position, where it covers least. One that is not `needed` covers nothing."""
        half = _half_size(text, size)
        self._label(text, size, self.to_points(xy) + SIDES * (half + gap), SIDES[:, 0], needed, style)

    def label_inside(self, text: str, area: BaseGeometry) -> None:
        """Name an area, unless the name would hide much of it, or cover another label."""
        area = shapely.transform(area, self.to_points)
        size = float(np.clip((area.bounds[2] - area.bounds[0]) / (rough_width(text, 1) + 1), 5, 7))
        half = _half_size(text, size)
        if 4 * half.prod() < MOST_HIDDEN * area.area:
            centres = area.representative_point().coords[0] + np.outer([0, -1, 1, -2, 2, -3, 3], [0, half[1]])
            centres = centres[shapely.intersects_xy(area, *centres.T)]
            self._label(text, size, centres, np.zeros(len(centres), int), False, {"colour": INK})

    def _label(
        self, text: str, size: float, centres: np.ndarray, sides: np.ndarray, needed: bool, style: dict[str, Any]
    ) -> None:
        """Choose among `centres` [choice, 2]. `sides` is -1 for those left of what is named, 1 for right, or 0."""
        half, low = _half_size(text, size), np.array(self.box[:2])
        centres = np.clip(centres, low + half, low + self.box[2:] - half)
        corners = centres[:, None] - half, centres[:, None] + half
        overlap = np.minimum(corners[1], self._taken[:, 2:]) - np.maximum(corners[0], self._taken[:, :2])
        covered = overlap.clip(0).prod(axis=2).sum(axis=1).round(1)  # [choice]
        if needed or (covered == 0).any():
            best = covered.argmin()
            x, y = centres[best].tolist()
            self._taken = np.vstack([self._taken, np.r_[centres[best] - half, centres[best] + half]])
            # The width is only an estimate, so the end that faces the position is the one that is fixed.
            side = int(sides[best])
            anchor = ANCHORS[side]
            self.labels.append(Label(text, x - side * float(half[0] - 1), y, size, anchor, on_map=True, **style))

    def key(self, mark: Mark) -> None:
        def draw(x: float, y: float) -> None:
            self._outside.append(_marks(np.array([(x + 4, y)]), mark, 3))
            self.labels.append(Label(mark.meaning, x + 11, y, colour=INK))

        self._add_to_key(11 + rough_width(mark.meaning, KEY_TEXT), draw)

    def colour_bar(self, title: str, colours: Sequence[str], low: str, high: str) -> None:
        lead = rough_width(f"{title}   {low}", KEY_TEXT) + 3

        def draw(x: float, y: float) -> None:
            for number, colour in enumerate(colours):  # each lies over the rest of the bar, which leaves no seams
                start = number * BAR_LENGTH / len(colours)
                self._outside.append(_rectangle((x + lead + start, y - 3.5, BAR_LENGTH - start, 7), f'fill="{colour}"'))
            self.labels += [
                Label(title, x, y, colour=INK),
                Label(low, x + lead - 3, y, anchor="end"),
                Label(high, x + lead + BAR_LENGTH + 3, y),
            ]

        self._add_to_key(lead + BAR_LENGTH + 3 + rough_width(high, KEY_TEXT), draw)

    def picture(self, caption: str, simulated: bool) -> Picture:
        left, top, width, height = self.box
        if simulated:  # a picture is often copied out of its report
            self.labels.append(Label("Simulated data", left + width, top - 5, 6.5, "end", WARNING, bold=True))
        y = top + height + 9
        for line in self._key:
            x, y = (self.width + KEY_GAP - sum(room for room, _ in line)) / 2, y + KEY_LINE
            for room, draw in line:
                draw(x, y)
                x += room
        frame = f'x="{left}" y="{top}" width="{width}" height="{height}" viewBox="{left} {top} {width} {height}"'
        drawing = f"<svg {frame}>{''.join(self._inside)}</svg>{''.join(self._outside)}"
        return Picture(self.width, y + KEY_LINE / 2, self.rasters, drawing, self.labels, caption)

    def _add_to_key(self, width: float, draw: Callable[[float, float], None]) -> None:
        if not self._key or sum(room for room, _ in self._key[-1]) + width > self.width:
            self._key.append([])
        self._key[-1].append((width + KEY_GAP, draw))


def _half_size(text: str, size: float) -> np.ndarray:
    return np.array([rough_width(text, size) / 2 + 1, 0.65 * size])


def _marks(centres: np.ndarray, mark: Mark, radius: float) -> str:
    outlines = centres[:, None] + radius * OUTLINES[mark.shape]
    if mark.shape == "line":
        return _path(outlines, mark.fill, 1.4)
    return _path(outlines, mark.edge, min(radius / 4, 0.6), mark.fill)


def _path(lines: Iterable[ArrayLike], colour: str, width: float, fill: str = "none", dash: int = 0) -> str:
    moves = "".join("M" + " ".join(map(str, np.asarray(line).round(2).ravel().tolist())) for line in lines)
    style = f'fill="{fill}" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dash or "none"}"'
    return f'<path d="{moves}" {style} stroke-linejoin="round" stroke-linecap="round"/>' if moves else ""


def _rectangle(box: Box, style: str) -> str:
    left, top, width, height = box
    return f'<rect x="{left:.2f}" y="{top:.2f}" width="{width:.2f}" height="{height:.2f}" {style}/>'
