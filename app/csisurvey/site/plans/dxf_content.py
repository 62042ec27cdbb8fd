"""The lines and labels that CAD shows of a DXF's model space. Files that it refers to are not read.

ezdxf's drawing front end expands and clips blocks, decides what is visible, and lays out text.

Whatever is invisible, clipped, or on a layer that is off or frozen is left out. So are hatches, dimensions and images.
"""

import io
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import ezdxf.path
import numpy as np
from ezdxf import recover
from ezdxf.addons import acadctb
from ezdxf.addons.drawing import config
from ezdxf.addons.drawing.frontend import UniversalFrontend
from ezdxf.addons.drawing.pipeline import RenderPipeline2d
from ezdxf.addons.drawing.properties import BackendProperties, Properties, RenderContext
from ezdxf.addons.drawing.recorder import Recorder
from ezdxf.document import Drawing as Document
from ezdxf.entities import DXFGraphic, Insert
from ezdxf.math import Matrix44, Vec2
from ezdxf.npshapes import NumpyPath2d

from csisurvey.errors import SurveyError
from csisurvey.site.plans.drawing import read_file

LARGEST_DXF = 50 << 20
MOST_ENTITIES, DEEPEST_BLOCKS = 200_000, 16
ARC_SEGMENTS = 12  # by default an arc is one Bézier curve for each quarter turn, which strays by 0.03% of the radius
CURVE_TOLERANCE = 1e-5  # as a share of the drawing's longer side: 1 mm in 100 m. Less gives more vertices
CLIPPED_CURVE_TOLERANCE = 0.002  # in the drawing's unit, which is a metre at most

# ezdxf trusts what it has read, so a damaged file fails in many ways.
_DAMAGE = (ezdxf.DXFError, ArithmeticError, AttributeError, ValueError, LookupError, TypeError, StopIteration)
_CURVES = frozenset(("LINE", "LWPOLYLINE", "POLYLINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "SOLID", "TRACE"))
_SHOWN = _CURVES | {"INSERT", "MLINE", "TEXT", "MTEXT", "ATTRIB"}


@dataclass(frozen=True)
class Label:
    """One line of text, or one word of a paragraph that mixes formats."""

    text: str
    corners: np.ndarray  # [corner, xy]: the baseline's start and end, then the end and start at the height of capitals
    width_in_heights: float


@dataclass(frozen=True)
class Content:
    layers: dict[str, list[np.ndarray]]  # lines, each [vertex, xy]
    labels: list[Label]
    unit_code: int  # the header's $INSUNITS


def read_content(path: Path) -> Content:
    data = read_file(path, LARGEST_DXF)
    try:
        binary = data.startswith(b"AutoCAD Binary DXF")
        document = ezdxf.readfile(path) if binary else recover.read(io.BytesIO(data))[0]
        if _count_entities(document.modelspace(), 0, {}) > MOST_ENTITIES:
            raise SurveyError(f"{path.name} has more than {MOST_ENTITIES:,} entities. Export only the floor you need.")
        lines = _LineCollector()
        labels = _LabelCollector(lines)
        _PlanFrontend(document, labels).draw_entities(document.modelspace())
        return Content(lines.flattened(), labels.labels, document.units)
    except _DAMAGE as error:
        raise SurveyError(f"{path.name} is damaged or not a DXF file.") from error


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
            total += max(entity.mcount, 1) * (1 + len(entity.attribs) + counts_by_block[entity.dxf.name])
    return total


class _PlanFrontend(UniversalFrontend):
    def __init__(self, document: Document, pipeline: RenderPipeline2d) -> None:
        context = RenderContext(document, ctb=acadctb.new_ctb())  # or it would open the plot style file named there
        settings = config.Configuration(
            line_policy=config.LinePolicy.SOLID,
            proxy_graphic_policy=config.ProxyGraphicPolicy.IGNORE,
            max_flattening_distance=CLIPPED_CURVE_TOLERANCE,
        )
        super().__init__(context, pipeline, settings)
        self._frozen = {layer.dxf.name.casefold() for layer in document.layers if layer.is_frozen()}

    def override_properties(self, entity: DXFGraphic, properties: Properties) -> None:
        # Freezing a block reference's layer hides the whole block. Turning it off hides only what is on layer 0.
        hidden_block = isinstance(entity, Insert) and (
            properties.layer.casefold() in self._frozen or not entity.block()
        )
        if hidden_block or entity.dxftype() not in _SHOWN:
            properties.is_visible = False

    def draw_curve_entity(self, entity: DXFGraphic, properties: Properties) -> None:
        """Draw a bare line: of a polyline with a width, its middle, and of a filled shape, its outline."""
        try:
            outline = ezdxf.path.make_path(entity, segments=ARC_SEGMENTS)
        except TypeError:  # a 3D mesh
            return
        self.pipeline.draw_path(outline, properties)

    draw_polyline_entity = draw_solid_entity = draw_curve_entity


class _LabelCollector(RenderPipeline2d):
    """Keeps text as text, where ezdxf would turn each letter into curves, and passes everything else on."""

    def __init__(self, lines: Recorder) -> None:
        super().__init__(lines)
        self.labels: list[Label] = []

    def draw_text(
        self, text: str, transform: Matrix44, properties: Properties, cap_height: float, dxftype: str = "TEXT"
    ) -> None:
        if not text.strip() or cap_height <= 0:
            return
        font = properties.font or self.default_font_face
        end = self.text_engine.get_text_line_width(text.rstrip(), font, cap_height)
        start = end - self.text_engine.get_text_line_width(text.strip(), font, cap_height)
        corners = Vec2.list(
            transform.transform_vertices([(start, 0), (end, 0), (end, cap_height), (start, cap_height)])
        )
        if end > start and self.clipping_portal.clip_point(corners[0].lerp(corners[2])) is not None:
            self.labels.append(Label(text.strip(), _array(corners), (end - start) / cap_height))


class _LineCollector(Recorder):
    """Keeps the lines of curves, by layer, and not the frames of text boxes and clipped blocks."""

    def __init__(self) -> None:
        super().__init__()
        self._in_curve = False
        self._paths: list[tuple[str, NumpyPath2d]] = []

    def enter_entity(self, entity: DXFGraphic, properties: Properties) -> None:
        self._in_curve = entity.dxftype() in _CURVES

    def exit_entity(self, entity: DXFGraphic) -> None:
        self._in_curve = False

    def draw_line(self, start: Vec2, end: Vec2, properties: BackendProperties) -> None:
        self.draw_path(NumpyPath2d.from_vertices([start, end]), properties)

    def draw_path(self, path: NumpyPath2d, properties: BackendProperties) -> None:
        if self._in_curve and np.isfinite(path.np_vertices()).all():
            self._paths += [(properties.layer, part) for part in path.sub_paths()]

    def flattened(self) -> dict[str, list[np.ndarray]]:
        if not self._paths:
            return {}
        longer_side = np.ptp(np.concatenate([path.np_vertices() for _, path in self._paths]), axis=0).max()
        layers = defaultdict(list)
        spellings: dict[str, str] = {}  # to CAD, letter case does not tell layers apart
        for layer, path in self._paths:
            line = _array(path.flattening(CURVE_TOLERANCE * longer_side, 1)) if path.has_curves else path.np_vertices()
            layers[spellings.setdefault(layer.casefold(), layer)].append(line)
        return dict(layers)


def _array(vertices: Iterable[Vec2]) -> np.ndarray:
    return np.array([(vertex.x, vertex.y) for vertex in vertices])
