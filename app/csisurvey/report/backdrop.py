"""A floor's plan as pixels, without Qt."""

import io
import warnings

import numpy as np
import resvg_py
from PIL import Image

from csisurvey.errors import SurveyError
from csisurvey.site.layout import Plan
from csisurvey.site.plans.svg import clean

LONGEST_SIDE = 1800


def plan_pixels(plan: Plan, data: bytes) -> np.ndarray:
    """Return [row, column, RGBA], no larger than a page needs."""
    try:
        if plan.format == "svg":
            # A stranger's project may hold any SVG, and the renderer would follow a link to any file.
            data = resvg_py.svg_to_bytes(clean(data)[0].decode(), sans_serif_family="DejaVu Sans")
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image: Image.Image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        if image.mode == "I;16":
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        elif image.mode in ("1", "P"):  # these shrink by dropping pixels, and so lose thin walls
            image = image.convert("L" if image.mode == "1" else "RGBA")
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        return np.asarray(image.convert("RGBA"))
    except (SurveyError, OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SurveyError(f"The plan {plan.name} cannot be drawn. {error}") from error
