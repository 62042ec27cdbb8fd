"""Small plans, in the formats that they arrive in."""

import ezdxf
import numpy as np
from PIL import Image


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
