"""A floor's plan as pixels, without Qt."""

import io
import warnings

import numpy as np
from PIL import Image

from csisurvey.errors import SurveyError
from csisurvey.site.layout import Plan
from csisurvey.site.plans.raster import shrunk
from csisurvey.site.plans.rendering import render_page

LONGEST_SIDE = 1800


def plan_pixels(plan: Plan, data: bytes, longest_side: int = LONGEST_SIDE) -> np.ndarray:
    """Return [row, column, RGBA], no larger than a page needs."""
    try:
        if plan.format == "svg":
            data = render_page(data, longest_side)
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        return np.asarray(shrunk(image, longest_side).convert("RGBA"))
    except (SurveyError, OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SurveyError(f"The plan {plan.name} cannot be drawn. {error}") from error
