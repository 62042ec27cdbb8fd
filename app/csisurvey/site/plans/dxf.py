"""CAD drawings: a picture of the visible layers, and walls from the chosen ones."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from xml.sax.saxutils import escape

import numpy as np
import shapely

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing
from csisurvey.site.plans.lengths import FOOT_M, INCH_M
from csisurvey.site.plans.svg import LONGER_SIDE, SVG
from csisurvey.site.plans.transforms import LARGEST_SIDE_M

if TYPE_CHECKING:
    from csisurvey.site.plans.dxf_content import Label

METRIC_UNITS = {"millimetres": 0.001, "centimetres": 0.01, "metres": 1.0}
UNITS = METRIC_UNITS | {"inches": INCH_M, "feet": FOOT_M}
_UNIT_CODES = {1: "inches", 2: "feet", 4: "millimetres", 5: "centimetres", 6: "metres"}
# From one room to a campus. A header that puts a drawing outside these is more likely left over from a template.
SMALLEST_LIKELY_M, USUAL_SIDE_M, LARGEST_LIKELY_M = 2.0, 30.0, 1000.0
MOST_WALLS = 5000
FARTHEST_ORIGIN_M = 1000.0
MARGIN = 0.03  # round the picture, as a share of its longer side
WALL_TOLERANCE_M = 0.005  # with the rounding of curves and to millimetres, it keeps a wall within 1 cm
SHORTEST_WALL_M = 0.01
FONT_SIZE, CAP_HEIGHT = 14, 10  # of the picture's lettering, before each label is scaled

_WALL_NAMES = re.compile(r"wall|wand|wände|mur[soi]?\b|pared|墙", re.IGNORECASE)
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Dxf:
    """The model space of a DXF file, in its own units.

    It is made in a worker, and does there all that needs neither the unit nor the choice of layers.
    """

    kind: Literal["dxf"] = "dxf"

    def __init__(self, path: Path) -> None:
        from csisurvey.site.plans.dxf_content import read_content  # the window need not import ezdxf

        self.name = path.name
        content = read_content(path)
        self.layers = content.layers
        vertices = np.concatenate([np.empty((0, 2)), *(line for lines in self.layers.values() for line in lines)])
        if not len(vertices) or not np.ptp(vertices, axis=0).any():
            raise SurveyError(f"{path.name} has no lines on any visible layer of its model space.")
        self._low, high = vertices.min(axis=0), vertices.max(axis=0)
        self.extent = high - self._low  # of the lines
        reach = self.extent.max()  # a stray note farther out than this would shrink the building to a speck
        labels = [
            label
            for label in content.labels
            if (label.corners >= self._low - reach).all() and (label.corners <= high + reach).all()
        ]
        shown = np.vstack([self._low, high, *(label.corners for label in labels)])
        low, high = shown.min(axis=0), shown.max(axis=0)
        longest = float((high - low).max())
        self._pixel = longest * (1 + 2 * MARGIN) / LONGER_SIDE
        self._corner = np.array([low[0] - MARGIN * longest, high[1] + MARGIN * longest])
        self._size = tuple(((high - low + 2 * MARGIN * longest) / self._pixel).tolist())
        self._polylines = {
            layer: "\n".join(_polyline(self._in_pixels(line)) for line in lines) for layer, lines in self.layers.items()
        }
        self._texts = [_text_element(label, self._in_pixels(label.corners)) for label in labels]
        self._stated_unit = _UNIT_CODES.get(content.unit_code)
        self.unit = _proposed_unit(self._stated_unit, float(self.extent.max()))  # None where the user must say

    def unit_note(self) -> str:
        """Say where the proposed unit comes from."""
        if self._stated_unit is None:
            return "The file does not say what unit it is in."
        stated = f"The file says that it is in {self._stated_unit}"
        if self.unit == self._stated_unit:
            return f"{stated}."
        across = f"{self.extent.max() * UNITS[self._stated_unit]:,.3f}".rstrip("0").rstrip(".")
        return f"{stated}, but then it would be {across} m across. It is more likely in {self.unit}: check the size."

    def likely_walls(self) -> list[str]:
        return [layer for layer in self.layers if _WALL_NAMES.search(layer)]

    def drawing(self, unit: str, wall_layers: Collection[str]) -> Drawing:
        """Keep the file's origin, unless it is far away, as on a national grid: then use the lower left corner."""
        metres = UNITS[unit]
        if (across := self.extent.max() * metres) > LARGEST_SIDE_M:
            raise SurveyError(f"In {unit}, {self.name} would be {across / 1000:,.0f} km across. Check the unit.")
        origin = self._low if np.abs(self._low).max() * metres > FARTHEST_ORIGIN_M else np.zeros(2)
        left, top = ((self._corner - origin) * metres).tolist()
        to_metres = (self._pixel * metres, 0.0, 0.0, -self._pixel * metres, left, top)
        lines = [shapely.LineString((line - origin) * metres) for layer in wall_layers for line in self.layers[layer]]
        merged = shapely.line_merge(shapely.set_precision(shapely.MultiLineString(lines), 0.001))
        walls = [wall for wall in shapely.get_parts(merged.simplify(WALL_TOLERANCE_M)) if wall.length > SHORTEST_WALL_M]
        if len(walls) > MOST_WALLS:
            raise SurveyError(f"Those layers hold {len(walls):,} walls, and the limit is {MOST_WALLS:,}. Choose fewer.")
        picture = self._picture(wall_layers)
        return Drawing(self.name, picture, "svg", self._size, to_metres, tuple(tuple(wall.coords) for wall in walls))

    def _in_pixels(self, xy: np.ndarray) -> np.ndarray:
        return (xy - self._corner) / (self._pixel, -self._pixel)

    def _picture(self, bold: Collection[str]) -> bytes:
        size = self._size
        parts = [f'<svg xmlns="{SVG}" width="{size[0]}" height="{size[1]}" viewBox="0 0 {size[0]} {size[1]}">']
        parts.append(f'<rect width="{size[0]}" height="{size[1]}" fill="#fff"/>')
        for layer in sorted(self.layers, key=lambda layer: layer in bold):
            colour, width = ("#39434f", 2.5) if layer in bold else ("#8893a0", 1.2)
            parts += [f'<g fill="none" stroke="{colour}" stroke-width="{width}">', self._polylines[layer], "</g>"]
        parts.append(f'<g font-family="sans-serif" font-size="{FONT_SIZE}" fill="#66717e">')
        return "\n".join([*parts, *self._texts, "</g></svg>"]).encode()


def _proposed_unit(stated: str | None, longest: float) -> str | None:
    """Believe the header, unless no building has the size that it gives, and another unit gives a likely one."""
    likely = [unit for unit in UNITS if SMALLEST_LIKELY_M <= longest * UNITS[unit] <= LARGEST_LIKELY_M]
    if stated is None or stated in likely:
        return stated
    if stated in METRIC_UNITS:
        likely = [unit for unit in likely if unit in METRIC_UNITS]
    return min(likely, key=lambda unit: abs(np.log(longest * UNITS[unit] / USUAL_SIDE_M)), default=stated)


def _polyline(pixels: np.ndarray) -> str:
    points = " ".join(f"{x:.2f},{y:.2f}" for x, y in pixels.tolist())
    return f'<polyline points="{points}"/>'


def _text_element(label: "Label", corners: np.ndarray) -> str:
    """Fit a label to its corners on the picture, so that it takes the same room in whichever font draws it."""
    start, end, _, top = corners
    length = CAP_HEIGHT * label.width_in_heights
    matrix = " ".join(f"{number:.6g}" for number in (*(end - start) / length, *(start - top) / CAP_HEIGHT, *start))
    text = escape(_NOT_XML.sub(" ", label.text))
    return f'<text transform="matrix({matrix})" textLength="{length:.2f}" lengthAdjust="spacingAndGlyphs">{text}</text>'
