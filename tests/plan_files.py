"""Small plans, in the formats that they arrive in."""

from pathlib import Path

import ezdxf
import numpy as np
from PIL import Image

from csisurvey.report.backdrop import plan_pixels
from csisurvey.site.plans import transforms

CASES = Path(__file__).parent / "fixtures" / "plans"
# Whether each spot on a page of 200 × 100 is dark.
DRAWN_SVGS = {
    "svg_stroke_mm.svg": {(60, 10): True, (60, 11): True, (60, 13): False, (60, 35): False},
    "svg_nested.svg": {(105, 55): True, (195, 95): True, (95, 55): False, (5, 3): False},
    "svg_clip.svg": {(95, 45): True, (105, 45): False, (95, 55): False},
    "svg_symbol.svg": {(105, 5): True, (195, 45): True, (95, 5): False, (195, 55): False},
}


def greys(drawing):
    """A drawing as the report shows it."""
    shown = Image.fromarray(plan_pixels(drawing, drawing.data))
    return np.asarray(Image.alpha_composite(Image.new("RGBA", shown.size, "white"), shown).convert("L"))


def ink(drawing):
    """The metres of each dark pixel."""
    shown = greys(drawing)
    pixels = np.argwhere(shown < 200)[:, ::-1] + 0.5
    return transforms.apply(drawing.to_metres, pixels * drawing.size / shown.shape[::-1])


def footprint(drawing):
    corners = transforms.corners(drawing)
    return (*corners.min(axis=0), *corners.max(axis=0))


def marked(mode="RGB"):
    """A white picture with a black top left corner."""
    image = Image.new("RGB", (80, 40), "white")
    image.paste("black", (0, 0, 16, 16))
    return image.convert(mode)


def cad(path, offset=0, fmt="asc"):
    document = ezdxf.new(units=4)
    document.layers.add("Old walls").off()
    space = document.modelspace()
    corners = np.array([(0, 0), (8000, 0), (8000, 5000), (0, 5000)]) + offset
    space.add_lwpolyline(corners.tolist(), close=True, dxfattribs={"layer": "A-WALL"})
    document.blocks.new("partition").add_line((0, 0), (3000, 0))
    space.add_blockref("partition", (4000 + offset, offset), {"layer": "A-WALL", "rotation": 90})
    space.add_circle((2000 + offset, 2000 + offset), 500, {"layer": "Furniture"})
    space.add_line((0, 0), (90_000, 0), {"layer": "Old walls"})
    space.add_text("R&D <lab>", height=200).set_placement((1000 + offset, 4000 + offset))
    document.saveas(path, fmt=fmt)
    return path
