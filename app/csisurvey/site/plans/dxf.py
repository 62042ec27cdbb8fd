"""CAD drawings: a picture of the visible layers, and walls from the chosen ones."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal
from xml.sax.saxutils import escape

import ezdxf.path
import numpy as np
import shapely
from ezdxf import recover
from ezdxf.document import Drawing as Document
from ezdxf.entities import DXFGraphic, Insert, MLine, MText, Text
from ezdxf.math import Vec2

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import Drawing, read_file
from csisurvey.site.plans.svg import LONGER_SIDE, SVG
from csisurvey.site.plans.transforms import LARGEST_SIDE_M

UNITS = {"millimetres": 0.001, "centimetres": 0.01, "metres": 1.0, "inches": 0.0254, "feet": 0.3048}
_UNIT_CODES = {1: "inches", 2: "feet", 4: "millimetres", 5: "centimetres", 6: "metres"}
LARGEST_DXF = 50 << 20
MOST_ENTITIES, DEEPEST_BLOCKS, MOST_WALLS = 200_000, 16, 5000
FARTHEST_ORIGIN_M = 1000.0
MARGIN = 0.03  # round the picture, as a share of its longer side
WALL_TOLERANCE_M = 0.01

_CURVES = frozenset(("LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID", "TRACE"))
_WALL_NAMES = re.compile(r"wall|wand|wände|mur[soi]?\b|pared|墙", re.IGNORECASE)
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Dxf:
    """The model space of a DXF file, in its own units. Files that it refers to are not read."""

    kind: Literal["dxf"] = "dxf"

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.layers: dict[str, list[np.ndarray]] = defaultdict(list)  # lines, each [vertex, xy]
        self._labels: list[tuple[Vec2, float, float, str]] = []  # position, height, degrees, text
        data = read_file(path, LARGEST_DXF)
        try:
            document = _load(path, data)
            self._hidden = {
                layer.dxf.name.casefold() for layer in document.layers if layer.is_off() or layer.is_frozen()
            }
            if _count_entities(document.modelspace(), 0, {}) > MOST_ENTITIES:
                raise SurveyError(
                    f"{path.name} has more than {MOST_ENTITIES:,} entities. Export only the floor you need."
                )
            self._collect(document.modelspace(), "0")
        except (ezdxf.DXFError, ArithmeticError, ValueError, LookupError, TypeError, StopIteration) as error:
            raise SurveyError(f"{path.name} is damaged or not a DXF file.") from error
        self.unit = _UNIT_CODES.get(document.units)  # None where the file does not say
        vertices = np.concatenate([np.empty((0, 2)), *(line for lines in self.layers.values() for line in lines)])
        if not len(vertices) or not np.ptp(vertices, axis=0).any():
            raise SurveyError(f"{path.name} has no lines on any visible layer of its model space.")
        self._low = vertices.min(axis=0)
        self.extent = np.ptp(vertices, axis=0)

    def likely_walls(self) -> list[str]:
        return [layer for layer in self.layers if _WALL_NAMES.search(layer)]

    def drawing(self, unit: str, wall_layers: Collection[str]) -> Drawing:
        """Keep the file's origin, unless it is far away, as on a national grid: then use the lower left corner."""
        metres = UNITS[unit]
        longest = float(self.extent.max())
        if longest * metres > LARGEST_SIDE_M:
            raise SurveyError(
                f"In {unit}, {self.name} would be {longest * metres / 1000:,.0f} km across. Check the unit."
            )
        origin = self._low if np.abs(self._low).max() * metres > FARTHEST_ORIGIN_M else np.zeros(2)
        pixel = longest * (1 + 2 * MARGIN) / LONGER_SIDE
        corner = self._low + np.array([-MARGIN * longest, self.extent[1] + MARGIN * longest])
        size = tuple(((self.extent + 2 * MARGIN * longest) / pixel).tolist())
        left, top = ((corner - origin) * metres).tolist()
        to_metres = (pixel * metres, 0.0, 0.0, -pixel * metres, left, top)
        lines = [shapely.LineString((line - origin) * metres) for layer in wall_layers for line in self.layers[layer]]
        merged = shapely.line_merge(shapely.set_precision(shapely.MultiLineString(lines), 0.001))
        walls = [
            wall for wall in shapely.get_parts(merged.simplify(WALL_TOLERANCE_M)) if wall.length > WALL_TOLERANCE_M
        ]
        if len(walls) > MOST_WALLS:
            raise SurveyError(f"Those layers hold {len(walls):,} walls, and the limit is {MOST_WALLS:,}. Choose fewer.")
        picture = self._picture(corner, pixel, size, wall_layers)
        return Drawing(self.name, picture, "svg", size, to_metres, tuple(tuple(wall.coords) for wall in walls))

    def _picture(self, corner: np.ndarray, pixel: float, size: tuple[float, ...], bold: Collection[str]) -> bytes:
        parts = [f'<svg xmlns="{SVG}" width="{size[0]}" height="{size[1]}" viewBox="0 0 {size[0]} {size[1]}">']
        parts.append(f'<rect width="{size[0]}" height="{size[1]}" fill="#fff"/>')
        for layer in sorted(self.layers, key=lambda layer: layer in bold):
            colour, width = ("#39434f", 2.5) if layer in bold else ("#8893a0", 1.2)
            parts.append(f'<g fill="none" stroke="{colour}" stroke-width="{width}">')
            for line in self.layers[layer]:
                points = " ".join(f"{x:.2f},{y:.2f}" for x, y in ((line - corner) / (pixel, -pixel)).tolist())
                parts.append(f'<polyline points="{points}"/>')
            parts.append("</g>")
        parts.append('<g font-family="sans-serif" font-size="14" fill="#66717e">')
        for at, height, degrees, text in self._labels:
            x, y = ((at.x, at.y) - corner) / (pixel, -pixel)
            where = f"translate({x:.2f} {y:.2f}) rotate({-degrees:.1f}) scale({height / pixel / 10:.4f})"
            parts.append(f'<text transform="{where}">{escape(_NOT_XML.sub(" ", text))}</text>')
        return "\n".join([*parts, "</g></svg>"]).encode()

    def _collect(self, entities: Iterable[DXFGraphic], inherited: str) -> None:
        for entity in entities:
            layer = entity.dxf.layer if entity.dxf.is_supported("layer") else "0"
            layer = inherited if layer == "0" else layer  # in a block, layer 0 means the layer of its reference
            if layer.casefold() in self._hidden:
                continue
            if isinstance(entity, Insert):
                copies = entity.multi_insert() if entity.mcount > 1 else [entity]
                for copy in copies:
                    self._collect(copy.virtual_entities() if copy.block() else [], layer)
            elif isinstance(entity, MLine):
                self._collect(entity.virtual_entities(), layer)
            elif isinstance(entity, Text):
                self._labels.append(
                    (entity.dxf.insert.vec2, entity.dxf.height, entity.dxf.rotation, entity.plain_text())
                )
            elif isinstance(entity, MText):
                text = str(entity.plain_text())
                self._labels.append((entity.dxf.insert.vec2, entity.dxf.char_height, entity.get_rotation(), text))
            elif entity.dxftype() in _CURVES:
                line = _flatten(entity)
                if len(line) > 1:
                    self.layers[layer].append(line)


def _load(path: Path, data: bytes) -> Document:
    return ezdxf.readfile(path) if data.startswith(b"AutoCAD Binary DXF") else recover.read(io.BytesIO(data))[0]


def _count_entities(entities: Iterable[DXFGraphic], depth: int, counts_by_block: dict[str, int]) -> int:
    """Count entities as if every block reference were expanded, without expanding any."""
    if depth > DEEPEST_BLOCKS:
        return MOST_ENTITIES + 1
    total = 0
    for entity in entities:
        total += 1
        if isinstance(entity, Insert):
            if entity.dxf.name not in counts_by_block:
                counts_by_block[entity.dxf.name] = _count_entities(entity.block() or [], depth + 1, counts_by_block)
            total += max(entity.mcount, 1) * (1 + counts_by_block[entity.dxf.name])
    return total


def _flatten(entity: DXFGraphic) -> np.ndarray:
    try:
        outline = ezdxf.path.make_path(entity)
    except TypeError:  # a 3D mesh
        return np.empty((0, 2))
    vertices = outline.approximate(8) if outline.has_curves else outline.control_vertices()
    line = np.array([(vertex.x, vertex.y) for vertex in vertices]).reshape(-1, 2)
    return line[np.isfinite(line).all(axis=1)]
