"""A floor's plan as pixels, without Qt."""

import io
from xml.etree import ElementTree

import numpy as np
import resvg_py
from PIL import Image

from csisurvey.errors import SurveyError
from csisurvey.site.layout import Plan

LONGEST_SIDE = 1800


def plan_pixels(plan: Plan, data: bytes) -> np.ndarray:
    """Return [row, column, RGBA], no larger than a page needs."""
    try:
        with Image.open(io.BytesIO(_drawn(data) if plan.format == "svg" else data), formats=["PNG", "JPEG"]) as image:
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            return np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, RecursionError, ElementTree.ParseError, Image.DecompressionBombError) as error:
        raise SurveyError(f"The plan {plan.name} cannot be drawn: {error}.") from error


def _drawn(svg: bytes) -> bytes:
    root = ElementTree.fromstring(svg)
    # The renderer would follow a link to any file on this machine, and put it in the report.
    for element in root.iter():
        for name, value in list(element.attrib.items()):
            inside = ("data:image/png", "data:image/jpeg") if element.tag.lower().endswith("image") else ("#",)
            if name.endswith("href") and not value.startswith(inside):
                del element.attrib[name]
    text = ElementTree.tostring(root, "unicode")
    return bytes(
        resvg_py.svg_to_bytes(text, width=LONGEST_SIDE, height=LONGEST_SIDE, dpi=96, sans_serif_family="DejaVu Sans")
    )
